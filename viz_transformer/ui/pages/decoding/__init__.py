"""The Decoding page: greedy and beam search side by side, their tree, and one step in detail."""

from collections.abc import Iterator

from viz_transformer.models.base import Model as Model
from viz_transformer.paths import short_name
from viz_transformer.strings import Message
from viz_transformer.ui.components.bar import keeping
from viz_transformer.ui.components.blocks import Block, Button, Group, Paragraph
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.decoding.controls import controls_card
from viz_transformer.ui.pages.decoding.examples import TRANSLATOR
from viz_transformer.ui.pages.decoding.node import node_card
from viz_transformer.ui.pages.decoding.outputs import beams_card, outputs_card
from viz_transformer.ui.pages.decoding.state import PLACE, read_page
from viz_transformer.ui.pages.decoding.steps import step_card, tree_card

TIED_TO_TEXT = (*PLACE, "prefix", "forced", "reference")
TIED_TO_MODEL = ("max_new_tokens",)
TAKES_MEDIA = True


def render(context: RequestContext) -> Iterator[Block]:
    model = context.model()
    if not model.task.generates:
        yield cannot_write(context)
        return
    yield controls_card(context, model)
    page = read_page(context, model)
    yield outputs_card(page)
    if page.result.tree.depth:
        yield tree_card(page)
    if page.result.tree.depth and not page.running:
        yield Group("details columns", [step_card(page), node_card(page)])
        yield beams_card(page)


def cannot_write(context: RequestContext) -> Block:
    why = Paragraph(Message("decoding.cannot_write", model=short_name(context.model_name)))
    change = {**keeping(context, "page", "upload"), "model": TRANSLATOR}
    switch = Button(Message("decoding.switch", model=TRANSLATOR), change, style="primary")
    return Group("card", [why, switch])
