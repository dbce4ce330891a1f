"""The same head for a second text or model (B), beside the first (A) and their difference."""

import weakref
from dataclasses import dataclass, replace

import numpy as np

from viz_transformer.analysis.difference import (
    counterpart,
    matching_positions,
    total_variation,
)
from viz_transformer.analysis.heads import is_text
from viz_transformer.errors import InputError
from viz_transformer.paths import short_name
from viz_transformer.strings import Message
from viz_transformer.trace import Floats, Trace
from viz_transformer.ui.components.answer import answer_blocks
from viz_transformer.ui.components.bar import model_menu
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Change,
    Chip,
    Chips,
    Figure,
    Fold,
    Group,
    Paragraph,
    TextField,
)
from viz_transformer.ui.context import NotDownloaded
from viz_transformer.ui.pages.attention.state import CLEAR_MARKS, AttentionState
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.captions import token_label
from viz_transformer.views.builders.difference import difference
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.builders.token_positions import TokenPositions
from viz_transformer.views.specs.base import Picture
from viz_transformer.views.specs.matrix import Matrix

MAX_LISTED = 12  # of the tokens that only one side has, in a figure's note


@dataclass(frozen=True)
class SideB:
    trace: Trace
    shown: StackView


def side_b(page: AttentionState, intact: bool = False) -> SideB:
    context, options = page.context, page.options
    model = context.model(options.model_b)
    if model.info.inputs not in (context.inputs, context.inputs[:1]):
        raise InputError("overlay.other_input", model=short_name(model.info.name))
    takes_target = not options.text_b and model.info.task == page.model.info.task
    trace = context.trace(
        model,
        options.text_b if "text" in model.info.inputs else "",
        target=options.target if takes_target else None,
        ablate=() if options.model_b or intact else page.trace.ablated,
        norms=page.selection.norms,
    )
    # So that an encoder's head can stand beside a decoder's.
    stack = page.shown.name if page.shown.name in trace.stacks else None
    selection = replace(page.selection, stack=stack, norms=page.selection.norms and not intact)
    return SideB(trace, context.stack_view(trace, selection))


def head_changes(page: AttentionState) -> Floats | None:
    """(layer, head): total variation distance, the share of attention that moved from A to B.

    It is −∞ where B lacks the head.
    """
    if not (page.options.comparing and page.is_text):
        return None
    try:
        a, b = page.shown_intact, side_b(page, intact=True).shown
        return page.context.cached(b, ("moved", weakref.ref(a)), lambda: head_distances(a, b))
    except (InputError, NotDownloaded):
        return None  # the comparison will say why


def head_distances(a: StackView, b: StackView) -> Floats:
    old, new = a.stack, b.stack
    rows, columns = (
        matching_positions(old.queries, new.queries),
        matching_positions(old.keys, new.keys),
    )
    if not rows[0] or not columns[0]:
        raise InputError("errors.nothing_in_common")
    in_a, in_b = (np.ix_(rows[side], columns[side]) for side in (0, 1))
    moved = np.full(old.weights.shape[:2], -np.inf, np.float32)
    for head in (
        set(np.ndindex(moved.shape)).intersection(np.ndindex(new.weights.shape[:2])) - b.removed
    ):
        moved[head] = total_variation(new.weights[head][in_b] - old.weights[head][in_a])
    return moved


def with_shared_head(page: AttentionState) -> AttentionState:
    """Where the app chooses the head, it takes the nearest that B has too."""
    changes = None if page.head_is_chosen else head_changes(page)
    if changes is None or not np.isfinite(changes).any():
        return page
    last = np.argwhere(np.isfinite(changes)).max(axis=0).tolist()
    layer, head = (
        min(index, most) if isinstance(index, int) else index
        for index, most in zip((page.selection.layer, page.selection.head), last, strict=True)
    )
    return replace(page, selection=replace(page.selection, layer=layer, head=head))


def compare_menu(page: AttentionState) -> Block:
    context, options = page.context, page.options
    # A comparison opens on the head that changed most, and then keeps its head.
    reset = {} if options.comparing else dict.fromkeys(["layer", "head", "sort"])
    also = {**reset, **CLEAR_MARKS, "marked": None}
    is_typed = context.inputs[0] == "text"
    same = Message("attention.same_as_a")

    def select(name: str) -> Change:
        return {**also, "layer": None, "head": None, "model_b": name or None}

    models = model_menu(
        context,
        "model_b",
        options.model_b or "",
        select,
        lambda inputs: inputs in (context.inputs, context.inputs[:1]),
    )
    as_a = Button(same, select(""), style="item" if options.model_b else "item selected")
    blocks = [
        Paragraph(Message(f"{'attention' if is_typed else 'overlay'}.about_compare"), "hint"),
        TextField("text_b", Message("attention.text_b"), options.text_b, same, also=also)
        if is_typed
        else None,
        stop_comparing() if options.comparing else None,
        Paragraph(Message("attention.model_b"), "heading"),
        as_a,
        *models,
    ]
    return Fold(Message("attention.compare"), blocks, popup=True, style="compare-menu end")


def stop_comparing() -> Block:
    reset = dict.fromkeys(["text_b", "model_b", "marked", *CLEAR_MARKS])
    return Button(Message("attention.stop_comparing"), reset)


def comparison(page: AttentionState) -> Block:
    try:
        other = side_b(page)
        both_text = page.is_text and is_text(other.trace, other.shown.name)
        selections = aligned_marks(page, other) if both_text else unmarked(page)
        a, b = page.shown.picture(selections[0]), other.shown.picture(selections[1])
    except InputError as error:
        problem = Paragraph(Message("attention.side_b", title=error.message), "error")
        return Group("problem column", [problem, stop_comparing()])
    answer = Group("row", [Paragraph("B", "heading"), *answer_blocks(other.trace)])
    # Two models cut an image in different ways, so their patches cannot be subtracted.
    if not (both_text and isinstance(a, Matrix) and isinstance(b, Matrix)):
        sides = [
            Figure(name, titled(name, each), style="fill") for name, each in (("a", a), ("b", b))
        ]
        return Group("column grow-down", [answer, Group("compared", sides)])
    own = unmatched_positions(page.shown, other.shown), unmatched_positions(other.shown, page.shown)
    figures = [
        side_figure("a", a, selections[0], page.shown, own[0]),
        side_figure("b", b, selections[1], other.shown, own[1]),
        difference_figure(page, other, selections[0], a, b),
    ]
    texts = [
        Group("row", [Paragraph(name, "heading"), token_chips(shown, positions)])
        for name, shown, positions in zip("AB", (page.shown, other.shown), own, strict=True)
        if any(own)
    ]
    return Group("column grow-down", [answer, Group("sides", texts), Group("compared", figures)])


def unmarked(page: AttentionState) -> tuple[Selection, Selection]:
    a = replace(page.selection, query=None, key=None)
    # Until the user picks a head, two image models each show their own clearest one.
    return a, a if page.head_is_chosen or page.is_text else replace(a, layer=None, head=None)


def aligned_marks(page: AttentionState, other: SideB) -> tuple[Selection, Selection]:
    """The address counts the tokens of the side that was clicked, and the other side follows."""
    asked, is_b = page.asked, page.options.marked == "b"
    clicked, following = (other.shown, page.shown) if is_b else (page.shown, other.shown)
    first = replace(page.selection, query=asked.query, key=asked.key)
    matrix = clicked.matrix(first)
    if matrix.row is not None:  # the Sentence view always shows a row
        first = replace(first, query=matrix.rows.position(matrix.row))
    second = replace(
        first,
        query=aligned_position(first.query, clicked.rows, following.rows),
        key=aligned_position(first.key, clicked.columns, following.columns),
    )
    return (second, first) if is_b else (first, second)


def aligned_position(
    position: int | None, first: TokenPositions, second: TokenPositions
) -> int | None:
    if position is None:
        return None
    found = counterpart(first.tokens, second.tokens, position)
    return found if any(found in positions for positions in second.shown) else None


def unmatched_positions(shown: StackView, other: StackView) -> list[int]:
    """The columns that the other side lacks."""
    shared, _ = matching_positions(shown.stack.keys, other.stack.keys)
    return sorted(set(range(len(shown.stack.keys))).difference(shared))


def token_chips(shown: StackView, own: list[int]) -> Block:
    tokens = enumerate(shown.stack.keys)
    return Chips([Chip(token_label(token), style="marked" * (i in own)) for i, token in tokens])


def titled(side: str, picture: Picture) -> Picture:
    return replace(picture, title=Message(f"attention.side_{side}", title=picture.title))


def clickable(figure: Figure, side: str, selection: Selection) -> Figure:
    """A click on one label leaves the other mark where it is, so that one is renumbered too."""
    marks = {
        "marked": side if side == "b" else None,
        "query": selection.query,
        "key": selection.key,
    }
    return replace(figure, picks=("query", "key"), clicks=[marks])


def side_figure(
    side: str, matrix: Matrix, selection: Selection, shown: StackView, own: list[int]
) -> Block:
    if own:
        labels = [token_label(shown.stack.keys[index]) for index in own]
        tokens = " ".join(labels[:MAX_LISTED]) + " …" * (len(own) > MAX_LISTED)
        note = Message("attention.only_in", side=side.upper(), tokens=tokens)
        matrix = replace(matrix, notes=[note, *matrix.notes])
    return clickable(Figure(side, titled(side, matrix), style="fill"), side, selection)


def difference_figure(
    page: AttentionState, other: SideB, selection: Selection, a: Matrix, b: Matrix
) -> Block:
    try:
        change = difference(page.shown, other.shown, a, b)
    except InputError as error:
        return Paragraph(error.message, "notice")
    if other.trace.text != page.trace.text:
        texts = Message("picture.sides", a=quoted(page.trace.text), b=quoted(other.trace.text))
        change = replace(change, notes=[texts, *change.notes])
    row, column = (
        next((i for i in range(len(axis.labels)) if axis.position(i) == position), None)
        for axis, position in ((change.rows, selection.query), (change.columns, selection.key))
    )
    caption = Message("attention.read_difference")
    figure = Figure("difference", replace(change, row=row, column=column), caption, "fill")
    return clickable(figure, "a", selection)


def quoted(text: str, most: int = 80) -> str:
    return f"“{text[:most]}{'…' * (len(text) > most)}”"
