"""The Masks page: which keys a query may attend to, and what happens when that changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from viz_transformer.strings import Message
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import Block
from viz_transformer.ui.components.experiments import part_tabs, weights_only_card
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.masks import batch, causal, libraries, padding, paint, patterns

TABS = {
    "batch": batch.render,
    "patterns": patterns.render,
    "paint": paint.render,
    "padding": padding.render,
    "future": causal.render,
    "libraries": libraries.render,
}
WITHOUT_MODEL = ("patterns", "libraries")


@dataclass(frozen=True)
class MasksParams:
    view: Literal["batch", "patterns", "paint", "padding", "future", "libraries"] = "batch"


def render(context: RequestContext) -> Iterator[Block]:
    view = context.read(MasksParams).view
    yield part_tabs(view, {name: Message(f"masks.part_{name}") for name in TABS})
    if view not in WITHOUT_MODEL:
        yield bar.input_bar(context, PAGE.tied_to_text)
        if context.text_model().info.weights_only:
            yield weights_only_card(context, context.text_model())
            return
    yield from TABS[view](context)


PAGE = Page(
    render,
    bar=None,  # the bar stands under the tabs, in those that it changes
    tied_to_text=("sentence", "strokes", "edit", "word"),
    tied_to_model=("others",),
)
