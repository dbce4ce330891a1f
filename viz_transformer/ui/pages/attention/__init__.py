"""The Attention page: the model's answer, every head as a thumbnail, and one head large."""

from collections.abc import Iterator

from viz_transformer.ui.components.blocks import Block, Group
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.context import NotDownloaded, RequestContext
from viz_transformer.ui.pages.attention.answer import answer_card
from viz_transformer.ui.pages.attention.compare import stop_comparing, with_shared_head
from viz_transformer.ui.pages.attention.detail import bertviz_card, detail_card
from viz_transformer.ui.pages.attention.heads import head_ranking, heads_card, with_top_head
from viz_transformer.ui.pages.attention.share import add_share_items
from viz_transformer.ui.pages.attention.state import pin_head, read_state


def render(context: RequestContext) -> Iterator[Block]:
    page = read_state(context)
    order = head_ranking(page)
    page = with_shared_head(with_top_head(page, order))
    pin_head(page)
    yield answer_card(page)
    style = "viewer comparing" if page.options.comparing else "viewer"
    try:
        yield Group(style, [heads_card(page, order), detail_card(page)])
    except NotDownloaded:  # model B: the offer to fetch it takes the place of the Compare menu
        yield Group("row", [stop_comparing()])
        raise
    context.drawn = len(page.shown.stack.keys)
    add_share_items(page)
    if page.options.bertviz:
        yield bertviz_card(page, page.options.bertviz)


PAGE = Page(
    render,
    tied_to_text=("query", "key", "bertviz"),
    tied_to_target=("query", "key"),
    tied_to_model=(
        "off",
        "sort",
        "click",
        "rollout",
        "norms",
        "hide",
        "text_b",
        "model_b",
        "marked",
    ),
    takes_media=True,
)
