"""The Masks page: which keys a query may look at, and what happens when that changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from viz_transformer.strings import Message
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import Block
from viz_transformer.ui.components.experiments import closed_model, part_tabs
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.masks import batch, future, libraries, padding, paint, patterns

SHOWS_TEXT = SHOWS_MODEL = False  # the bar stands under the tabs, in the parts that it changes
TIED_TO_TEXT = ("sentence", "strokes", "edit", "word")
TIED_TO_MODEL = ("others",)

PARTS = {
    "batch": batch.render,
    "patterns": patterns.render,
    "paint": paint.render,
    "padding": padding.render,
    "future": future.render,
    "libraries": libraries.render,
}
WITHOUT_MODEL = ("patterns", "libraries")


@dataclass(frozen=True)
class MasksParams:
    view: Literal["batch", "patterns", "paint", "padding", "future", "libraries"] = "batch"


def render(context: RequestContext) -> Iterator[Block]:
    view = context.read(MasksParams).view
    yield part_tabs(view, {name: Message(f"masks.part_{name}") for name in PARTS})
    if view not in WITHOUT_MODEL:
        yield bar.input_bar(context, TIED_TO_TEXT)
        if context.text_model().info.weights_only:
            yield closed_model(context, context.text_model())
            return
    yield from PARTS[view](context)
