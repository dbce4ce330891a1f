"""The large picture of one head, alone or compared, with its options."""

import weakref
from dataclasses import replace

from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Trace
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
from viz_transformer.views.attention import ShownStack
from viz_transformer.views.bertviz import BertVizView, bertviz_page
from viz_transformer.views.change import difference
from viz_transformer.views.media.photo import ShownPhoto
from viz_transformer.views.pictures import Matrix


def detail_card(page: Page) -> Block:
    views, label = page.shown.views, Message("attention.view")
    menus = [options_menu(page), compare_menu(page)]
    toolbar = [
        Choice("view", label, page.selection.view, views, show_label=False)
        if len(views) > 1
        else None,
        unmark_button(page),
        Group("row end", menus if page.visit.media_kind else [*menus, bertviz_menu(page)]),
    ]
    body = comparison(page) if page.options.comparing else head_figure(page)
    return Group("card", [Group("row", toolbar), body])


def unmark_button(page: Page) -> Block | None:
    shown, selection = page.shown, page.selection
    if (selection.query, selection.key) == (None, None):
        return None
    label = Message("attention.unmark")
    if isinstance(shown, ShownPhoto) and selection.view != "matrix":
        if shown.name == "cross" and selection.key is None:
            return None  # its boxes are the way back
        label = Message("overlay.back_to", query=shown.query_name(shown.first_query))
    return Button(label, UNMARK, style="quiet")


def head_figure(page: Page) -> Block:
    picture, caption = page.shown.picture(page.selection), page.shown.caption(page.selection)
    return Figure("attention", picture, caption, style="fill", picks=("query", "key"))


def options_menu(page: Page) -> Block:
    chosen = page.selection
    hides = {which: Message(f"attention.hide_{which}") for which in ("none", "special", "first")}
    restart = {"layer": None, "head": None}
    blocks: list[Block] = [Toggle("boost", Message("attention.boost"), bool(chosen.boost))]
    if page.is_text:
        blocks.append(Toggle("words", Message("attention.words"), chosen.words, also=UNMARK))
        blocks.append(Choice("hide", Message("attention.hide"), chosen.hide, hides, also=UNMARK))
    extra: list[Block] = []
    if page.is_text and chosen.hide != "none":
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
    kind = page.visit.inputs[0]
    alike = [
        entry.name for entry in page.visit.entries if entry.inputs in (page.visit.inputs, (kind,))
    ]
    models: dict[str, Text] = {"": same} | {name: short_name(name) for name in alike}
    label = Message("attention.model_b")
    blocks = [
        Paragraph(
            Message("attention.about_compare" if kind == "text" else "overlay.about_compare"),
            "hint",
        ),
        TextField("text_b", Message("attention.text_b"), options.text_b, same)
        if kind == "text"
        else None,
        TextField("model_b", label, options.model_b, same)
        if page.visit.is_owner
        else Choice("model_b", label, options.model_b or "", models, "menu"),
        stop_comparing() if options.comparing else None,
    ]
    return Fold(Message("attention.compare"), blocks, popup=True, style="compare-menu end")


def stop_comparing() -> Block:
    return Button(Message("attention.stop_comparing"), {"text_b": None, "model_b": None})


def comparison(page: Page) -> Block:
    visit, selection = page.visit, replace(page.selection, query=None, key=None)
    try:
        other = other_trace(page)
        # So that an encoder's head can stand beside a decoder's.
        stack = selection.stack if selection.stack in other.stacks else None
        shown = shown_stack(visit, other, replace(selection, stack=stack))
        own = selection
        if visit.media_kind and not {"layer", "head"} & visit.parameters.keys():
            own = replace(selection, layer=None, head=None)  # each model's own clearest head
        a, b = page.shown.picture(selection), shown.picture(own)
    except InputError as error:
        problem = Paragraph(Message("attention.side_b", title=error.message), "error")
        return Group("problem column", [problem, stop_comparing()])
    blocks: list[Block] = [
        Figure("a", replace(a, title=Message("attention.side_a", title=a.title)), style="fill"),
        Figure("b", replace(b, title=Message("attention.side_b", title=b.title)), style="fill"),
    ]
    answer = Group("row", [Paragraph("B", "heading"), *answer_blocks(other)])
    # Two models cut a photo in different ways, so their patches cannot be subtracted.
    if page.is_text and isinstance(a, Matrix) and isinstance(b, Matrix):
        blocks.append(difference_figure(page, other, shown, a, b))
    return Group("column grow-down", [answer, Group("compared", blocks)])


def other_trace(page: Page) -> Trace:
    visit, options = page.visit, page.options
    model = visit.model(options.model_b)
    if model.info.inputs not in (visit.inputs, visit.inputs[:1]):
        raise InputError("overlay.other_input", model=short_name(model.info.name))
    same_task = model.info.task == page.model.info.task or not visit.media_kind
    return visit.trace(
        model,
        options.text_b if "text" in model.info.inputs else "",
        target=options.target if same_task and not options.text_b else None,
        ablate=() if options.model_b else page.trace.ablated,
    )


def difference_figure(page: Page, other: Trace, shown: ShownStack, a: Matrix, b: Matrix) -> Block:
    try:
        change = difference(page.shown, shown, a, b)
    except InputError as error:
        return Paragraph(error.message, "notice")
    if other.text != page.trace.text:
        texts = Message("picture.sides", a=quoted(page.trace.text), b=quoted(other.text))
        change = replace(change, notes=[texts, *change.notes])
    return Figure("difference", change, Message("attention.read_difference"))


def quoted(text: str, most: int = 80) -> str:
    return f"“{text[:most]}{'…' * (len(text) > most)}”"


def bertviz_menu(page: Page) -> Block:
    items: list[Block] = [
        Button(Message(f"attention.bertviz_{view}"), {"bertviz": view}, "bertviz", style="item")
        for view in ("head", "model")
    ]
    hint = Paragraph(Message("attention.about_bertviz"), "hint")
    if page.trace.removed:
        items.append(Paragraph(Message("attention.bertviz_removed"), "hint"))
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
