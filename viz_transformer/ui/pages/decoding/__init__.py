"""The Decoding page: greedy and beam search side by side, their tree, and one step in detail."""

from collections.abc import Iterator

from viz_transformer.models.generation import Generator
from viz_transformer.strings import Message
from viz_transformer.ui.bar import keeping, short_name
from viz_transformer.ui.blocks import Block, Button, Group, Paragraph
from viz_transformer.ui.pages.decoding.controls import controls_card
from viz_transformer.ui.pages.decoding.examples import TRANSLATOR
from viz_transformer.ui.pages.decoding.node import node_card
from viz_transformer.ui.pages.decoding.outputs import beams_card, outputs_card
from viz_transformer.ui.pages.decoding.state import PLACE, read_page
from viz_transformer.ui.pages.decoding.steps import step_card, tree_card
from viz_transformer.ui.visit import Visit

TIED_TO_TEXT = (*PLACE, "prefix", "forced", "reference")
TIED_TO_MODEL = ("max_new_tokens",)
TAKES_MEDIA = True


def render(visit: Visit) -> Iterator[Block]:
    model = visit.model()
    if not isinstance(model, Generator):
        yield cannot_write(visit)
        return
    yield controls_card(visit, model)
    page = read_page(visit, model)
    yield outputs_card(page)
    if page.result.tree.depth:
        yield tree_card(page)
    if page.result.tree.depth and not page.running:
        yield Group("details columns", [step_card(page), node_card(page)])
        yield beams_card(page)


def cannot_write(visit: Visit) -> Block:
    why = Paragraph(Message("decoding.cannot_write", model=short_name(visit.model_name)))
    change = {**keeping(visit, "page", "upload"), "model": TRANSLATOR}
    switch = Button(Message("decoding.switch", model=TRANSLATOR), change, style="primary")
    return Group("card", [why, switch])
