"""The Positions page: positional encodings, and why a Transformer needs one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from viz_transformer.strings import Message
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import Block
from viz_transformer.ui.components.experiments import part_tabs
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.positions import schemes, shuffle

TABS = {
    "encoding": schemes.encoding,
    "similarity": schemes.similarity,
    "compare": schemes.compare,
    "model": schemes.loaded_model,
    "shuffle": shuffle.render,
}


@dataclass(frozen=True)
class PositionsParams:
    view: Literal["encoding", "similarity", "compare", "model", "shuffle"] = "encoding"


def render(context: RequestContext) -> Iterator[Block]:
    view = context.read(PositionsParams).view
    yield part_tabs(view, {name: Message(f"positions.part_{name}") for name in TABS}, ["chosen"])
    if view == "shuffle":
        context.examples = (*shuffle.order_examples(context), *context.examples)
        yield bar.input_bar(context, ())
    elif view == "model":
        yield bar.model_bar(context)
    yield from TABS[view](context)


PAGE = Page(
    render,
    bar=None,  # the bar stands under the tabs, in those that it changes
    tied_to_model=("chosen",),
)
