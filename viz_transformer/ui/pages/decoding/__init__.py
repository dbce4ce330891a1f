"""The Decoding page: greedy and beam search side by side, their tree, and one step in detail."""

from collections.abc import Iterator

from viz_transformer.models.base import Model as Model
from viz_transformer.paths import short_name
from viz_transformer.strings import Message
from viz_transformer.ui.components.bar import reset_except
from viz_transformer.ui.components.blocks import Block, Button, Group, Paragraph
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.decoding.controls import controls_card
from viz_transformer.ui.pages.decoding.examples import TRANSLATION_MODEL
from viz_transformer.ui.pages.decoding.node import node_card
from viz_transformer.ui.pages.decoding.outputs import beams_card, outputs_card
from viz_transformer.ui.pages.decoding.state import TREE_POSITION, read_state
from viz_transformer.ui.pages.decoding.steps import step_card, tree_card


def render(context: RequestContext) -> Iterator[Block]:
    model = context.model()
    if not model.task.generates:
        yield no_decoder_card(context)
        return
    yield controls_card(context, model)
    page = read_state(context, model)
    yield outputs_card(page)
    if page.result.tree.depth:
        yield tree_card(page)
    if page.result.tree.depth and not page.running:
        yield Group("details columns", [step_card(page), node_card(page)])
        yield beams_card(page)


def no_decoder_card(context: RequestContext) -> Block:
    why = Paragraph(Message("decoding.cannot_write", model=short_name(context.model_name)))
    change = {**reset_except(context, "page", "upload"), "model": TRANSLATION_MODEL}
    switch = Button(Message("decoding.switch", model=TRANSLATION_MODEL), change, style="primary")
    return Group("card", [why, switch])


PAGE = Page(
    render,
    tied_to_text=(*TREE_POSITION, "prefix", "forced", "reference"),
    tied_to_model=("max_new_tokens",),
    takes_media=True,
)
