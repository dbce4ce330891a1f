"""The large picture of one head, alone or compared, with its options."""

import weakref
from dataclasses import replace

from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text
from viz_transformer.ui.bar import pair_field, short_name, shows_pair
from viz_transformer.ui.blocks import (
    Block,
    Button,
    Choice,
    Figure,
    Fold,
    Frame,
    Group,
    Paragraph,
    TextField,
    Toggle,
)
from viz_transformer.ui.pages.attention.answer import answer_blocks
from viz_transformer.ui.pages.attention.state import UNMARK, Page, shown_stack
from viz_transformer.views.attention import difference
from viz_transformer.views.bertviz import BertVizView, bertviz_page


def detail_card(page: Page) -> Block:
    selection = page.selection
    views = {view: Message(f"attention.view_{view}") for view in ("heatmap", "lines", "text")}
    unmark = Button(Message("attention.unmark"), UNMARK, style="quiet")
    toolbar = [
        Choice("view", Message("attention.view"), selection.view, views, show_label=False),
        unmark if (selection.query, selection.key) != (None, None) else None,
        Group("row end", [options_menu(page), compare_menu(page), bertviz_menu()]),
    ]
    body = comparison(page) if page.options.comparing else head_figure(page)
    return Group("card", [Group("row", toolbar), body])


def head_figure(page: Page) -> Block:
    picture, caption = page.shown.matrix(page.selection), page.shown.caption(page.selection)
    return Figure("attention", picture, caption, style="fill", picks=("query", "key"))


def options_menu(page: Page) -> Block:
    chosen = page.selection
    hides = {which: Message(f"attention.hide_{which}") for which in ("none", "special", "first")}
    restart = {"layer": None, "head": None}
    blocks = [
        Toggle("boost", Message("attention.boost"), chosen.boost),
        Toggle("words", Message("attention.words"), chosen.words, also=UNMARK),
        Choice("hide", Message("attention.hide"), chosen.hide, hides, also=UNMARK),
    ]
    extra: list[Block] = []
    if chosen.hide != "none":
        extra.append(Toggle("renormalise", Message("attention.renormalise"), chosen.renormalise))
    if chosen.stack != "cross":
        extra.append(Toggle("rollout", Message("attention.rollout"), chosen.rollout, also=restart))
    if page.model.info.takes_pair and not shows_pair(page.visit):
        extra.append(pair_field(page.visit, UNMARK))
    return Fold(
        Message("attention.options"), [*blocks, *extra], popup=True, style="options-menu end"
    )


def compare_menu(page: Page) -> Block:
    options = page.options
    same = Message("attention.same_as_a")
    models: dict[str, Text] = {"": same} | {e.name: short_name(e.name) for e in page.visit.entries}
    label = Message("attention.model_b")
    blocks = [
        Paragraph(Message("attention.about_compare"), "hint"),
        TextField("text_b", Message("attention.text_b"), options.text_b, same),
        TextField("model_b", label, options.model_b, same)
        if page.visit.is_owner
        else Choice("model_b", label, options.model_b or "", models, "menu"),
        stop_comparing() if options.comparing else None,
    ]
    return Fold(Message("attention.compare"), blocks, popup=True, style="compare-menu end")


def stop_comparing() -> Block:
    return Button(Message("attention.stop_comparing"), {"text_b": None, "model_b": None})


def comparison(page: Page) -> Block:
    visit, options = page.visit, page.options
    selection = replace(page.selection, query=None, key=None)
    try:
        other = visit.trace(
            visit.model(options.model_b),
            options.text_b,
            target=None if options.text_b else options.target,
            ablate=() if options.model_b else page.trace.ablated,
        )
        # So that an encoder's head can stand beside a decoder's.
        stack = selection.stack if selection.stack in other.stacks else None
        shown = shown_stack(visit, other, replace(selection, stack=stack))
        a, b = page.shown.matrix(selection), shown.matrix(selection)
    except InputError as error:
        return Paragraph(Message("attention.side_b", title=error.message), "error")
    blocks: list[Block] = [
        Figure("a", replace(a, title=Message("attention.side_a", title=a.title)), style="fill"),
        Figure("b", replace(b, title=Message("attention.side_b", title=b.title)), style="fill"),
    ]
    try:
        change = difference(page.shown, shown, a, b)
        if other.text != page.trace.text:
            texts = Message("picture.sides", a=quoted(page.trace.text), b=quoted(other.text))
            change = replace(change, notes=[texts, *change.notes])
        blocks.append(Figure("difference", change, Message("attention.read_difference")))
    except InputError as error:
        blocks.append(Paragraph(error.message, "notice"))
    answer = Group("row", [Paragraph("B", "heading"), *answer_blocks(other)])
    return Group("column grow-down", [answer, Group("compared", blocks)])


def quoted(text: str, most: int = 80) -> str:
    return f"“{text[:most]}{'…' * (len(text) > most)}”"


def bertviz_menu() -> Block:
    items: list[Block] = [
        Button(Message(f"attention.bertviz_{view}"), {"bertviz": view}, "bertviz", style="item")
        for view in ("head", "model")
    ]
    hint = Paragraph(Message("attention.about_bertviz"), "hint")
    return Fold(Message("attention.bertviz"), [*items, hint], popup=True, style="bertviz-menu end")


def bertviz_card(page: Page, view: BertVizView) -> Block:
    """BertViz fetches scripts from the internet, so a link alone does not open it: a click must."""
    visit, title = page.visit, Message(f"attention.bertviz_{view}")
    consent = (weakref.ref(page.trace), visit.visitor, view, visit.language)

    def draw() -> bytes:
        unreachable = Message("attention.bertviz_unreachable").render(visit.language)
        return bertviz_page(page.trace, view, unreachable).encode()

    if visit.action == "bertviz":
        visit.server.derived.remember(consent, draw)
    html = visit.server.derived.get(consent)
    close = Button(Message("attention.close"), {"bertviz": None}, style="end")
    body = (
        Frame(title, visit.server.blobs.keep(html))
        if html
        else Button(Message("attention.bertviz"), action="bertviz", style="primary")
    )
    return Group("bertviz card", [Group("row", [Paragraph(title, "heading"), close]), body])
