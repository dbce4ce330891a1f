"""The large picture of one head, alone or compared, with its options."""

import weakref

from viz_transformer.strings import Message
from viz_transformer.ui.components.bar import pair_field, shows_pair
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Choice,
    Figure,
    Fold,
    Frame,
    Group,
    Paragraph,
    Toggle,
)
from viz_transformer.ui.pages.attention.compare import compare_menu, comparison
from viz_transformer.ui.pages.attention.state import CLEAR_MARKS, AttentionState
from viz_transformer.views.builders.media.image import ImageStackView
from viz_transformer.views.export.bertviz import BertVizView, bertviz_page


def detail_card(page: AttentionState) -> Block:
    views, label = page.shown.views, Message("attention.view")
    menus = [options_menu(page), compare_menu(page)]
    toolbar = [
        Choice("view", label, page.selection.view, views, show_label=False)
        if len(views) > 1
        else None,
        unmark_button(page),
        Group("row end", menus if page.context.media_kind else [*menus, bertviz_menu(page)]),
    ]
    body = comparison(page) if page.options.comparing else head_figure(page)
    return Group("card", [Group("row", toolbar), body])


def unmark_button(page: AttentionState) -> Block | None:
    shown, selection = page.shown, page.selection
    if not any(page.context.parameters.get(name) for name in CLEAR_MARKS):
        return None
    label = Message("attention.unmark")
    if isinstance(shown, ImageStackView) and selection.view != "matrix":
        if shown.name == "cross" and selection.key is None:
            return None  # its boxes are the way back
        label = Message("overlay.back_to", query=shown.query_name(shown.first_query))
    return Button(label, CLEAR_MARKS, style="quiet")


def head_figure(page: AttentionState) -> Block:
    picture, caption = page.shown.picture(page.selection), page.shown.caption(page.selection)
    return Figure("attention", picture, caption, style="fill", picks=("query", "key"))


def options_menu(page: AttentionState) -> Block:
    chosen = page.selection
    hides = {which: Message(f"attention.hide_{which}") for which in ("none", "special", "first")}
    restart = {"layer": None, "head": None, "norms": None}  # rollout has layers, and no heads
    blocks: list[Block] = [Toggle("boost", Message("attention.boost"), bool(chosen.boost))]
    if page.model.has_value_norms:
        also = dict.fromkeys(["rollout", "layer", "head"] * chosen.rollout)
        blocks.append(Toggle("norms", Message("attention.norms"), chosen.norms, also=also))
    if page.is_text:
        blocks.append(Toggle("words", Message("attention.words"), chosen.words, also=CLEAR_MARKS))
        blocks.append(
            Choice("hide", Message("attention.hide"), chosen.hide, hides, also=CLEAR_MARKS)
        )
    extra: list[Block] = []
    if page.is_text and chosen.hide != "none":
        extra.append(Toggle("renormalise", Message("attention.renormalise"), chosen.renormalise))
    if chosen.stack != "cross":
        extra.append(Toggle("rollout", Message("attention.rollout"), chosen.rollout, also=restart))
    if page.model.info.takes_pair and not shows_pair(page.context):
        extra.append(pair_field(page.context, CLEAR_MARKS))
    return Fold(
        Message("attention.options"), [*blocks, *extra], popup=True, style="options-menu end"
    )


def bertviz_menu(page: AttentionState) -> Block:
    items: list[Block] = [
        Button(Message(f"attention.bertviz_{view}"), {"bertviz": view}, "bertviz", style="item")
        for view in ("head", "model")
    ]
    hint = Paragraph(Message("attention.about_bertviz"), "hint")
    if page.trace.removed:
        items.append(Paragraph(Message("attention.bertviz_removed"), "hint"))
    return Fold(Message("attention.bertviz"), [*items, hint], popup=True, style="bertviz-menu end")


def bertviz_card(page: AttentionState, view: BertVizView) -> Block:
    """BertViz fetches scripts from the internet, so a link alone does not open it: a click must."""
    context, title = page.context, Message(f"attention.bertviz_{view}")
    consent = (weakref.ref(page.trace), context.visitor, view, context.language)

    def draw() -> bytes:
        unreachable = Message("attention.bertviz_unreachable").render(context.language)
        return bertviz_page(page.trace, view, unreachable).encode()

    if context.action == "bertviz":
        context.server.derived.get_or_compute(consent, draw)
    html = context.server.derived.get(consent)
    close = Button(Message("attention.close"), {"bertviz": None}, style="end")
    body = (
        Frame(title, context.server.blobs.put(html))
        if html
        else Button(Message("attention.bertviz"), action="bertviz", style="primary")
    )
    return Group("bertviz card", [Group("row", [Paragraph(title, "heading"), close]), body])
