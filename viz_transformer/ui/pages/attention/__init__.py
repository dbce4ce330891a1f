"""The Attention page: the model's answer, every head as a thumbnail, and one head large."""

from collections.abc import Iterator

from viz_transformer.ui.components.blocks import Block, Group
from viz_transformer.ui.context import NotDownloaded, RequestContext
from viz_transformer.ui.pages.attention.answer import answer_card
from viz_transformer.ui.pages.attention.compare import on_shared_head, stop_comparing
from viz_transformer.ui.pages.attention.detail import bertviz_card, detail_card
from viz_transformer.ui.pages.attention.heads import best_first, head_order, heads_card
from viz_transformer.ui.pages.attention.share import offer_to_share
from viz_transformer.ui.pages.attention.state import pin_head, read_page

TIED_TO_TEXT = ("query", "key", "bertviz")
TIED_TO_TARGET = ("query", "key")
TIED_TO_MODEL = ("off", "sort", "click", "rollout", "hide", "text_b", "model_b", "marked")
TAKES_MEDIA = True


def render(context: RequestContext) -> Iterator[Block]:
    page = read_page(context)
    order = head_order(page)
    page = on_shared_head(best_first(page, order))
    pin_head(page)
    yield answer_card(page)
    style = "viewer comparing" if page.options.comparing else "viewer"
    try:
        yield Group(style, [heads_card(page, order), detail_card(page)])
    except NotDownloaded:  # model B: the offer to fetch it takes the place of the Compare menu
        yield Group("row", [stop_comparing()])
        raise
    context.drawn = len(page.shown.stack.keys)
    offer_to_share(page)
    if page.options.bertviz:
        yield bertviz_card(page, page.options.bertviz)
