"""The Positions page: how a Transformer is told the order of its tokens, and why it must be."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from viz_transformer.strings import Message
from viz_transformer.ui import bar
from viz_transformer.ui.blocks import Block
from viz_transformer.ui.experiments import part_tabs
from viz_transformer.ui.pages.positions import schemes, shuffle
from viz_transformer.ui.visit import Visit

SHOWS_TEXT = SHOWS_MODEL = False  # the bar stands under the tabs, in the parts that it changes
TIED_TO_MODEL = ("chosen",)

PARTS = {
    "encoding": schemes.encoding,
    "similarity": schemes.similarity,
    "compare": schemes.compare,
    "model": schemes.loaded_model,
    "shuffle": shuffle.render,
}


@dataclass(frozen=True)
class Part:
    view: Literal["encoding", "similarity", "compare", "model", "shuffle"] = "encoding"


def render(visit: Visit) -> Iterator[Block]:
    view = visit.read(Part).view
    yield part_tabs(view, {name: Message(f"positions.part_{name}") for name in PARTS}, ["chosen"])
    if view == "shuffle":
        visit.examples = (*shuffle.own_examples(visit), *visit.examples)
        yield bar.input_bar(visit, ())
    elif view == "model":
        yield bar.model_bar(visit)
    yield from PARTS[view](visit)
