"""The user paints a mask, and the model runs with it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from viz_transformer.errors import InputError
from viz_transformer.models.experiments.masking import Mask, Repainting
from viz_transformer.models.text import TextModel
from viz_transformer.nn import FilteredHook
from viz_transformer.strings import Message
from viz_transformer.trace import Trace
from viz_transformer.ui.components.blocks import Block, Button, Choice, Figure, Group, Toggle
from viz_transformer.ui.components.experiments import answer_row
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.masks.patterns import PATTERNS, PatternShape
from viz_transformer.ui.pages.masks.state import bar_trace, read_head
from viz_transformer.views.builders.captions import stack_name
from viz_transformer.views.builders.masks import density_note, mask_matrix, weights_matrix

MAX_STROKES = 500
STROKE = re.compile(r"(\d{1,4})\.(\d{1,4})(?:-(\d{1,4})\.(\d{1,4}))?")


@dataclass(frozen=True)
class PaintParams:
    stack: str | None = None
    start: Literal["own", "open", "prefix", "window", "global", "block"] = "own"
    causal: bool = False  # a pattern also masks later tokens, as it always does in a decoder
    strokes: str = ""  # 2.0-2.5_3.3 is a box from row 2, column 0 to row 2, column 5, then a cell


@dataclass(frozen=True, eq=False)
class PaintResult:
    trace: Trace  # with the tokens of the unpainted run, so that it lines up with the mask
    free: Trace  # with whatever the model now generates

    @property
    def nbytes(self) -> int:
        return self.trace.nbytes + self.free.nbytes


def with_strokes(start: Mask, strokes: str) -> Mask:
    """Each box takes the opposite of the cell where it began, so one gesture draws and erases."""
    mask, listed = start.copy(), strokes.split("_") if strokes else []
    if len(listed) > MAX_STROKES:
        raise InputError("masks.too_many_strokes", "strokes", limit=MAX_STROKES)
    for stroke in listed:
        found = STROKE.fullmatch(stroke)
        corners = np.array([int(n) for n in found.groups() if n]).reshape(-1, 2) if found else None
        if corners is None or (corners >= mask.shape).any():
            rows, columns = mask.shape
            raise InputError(
                "masks.bad_stroke", "strokes", stroke=stroke[:20], rows=rows, columns=columns
            )
        (top, left), (bottom, right) = corners.min(axis=0), corners.max(axis=0)
        mask[top : bottom + 1, left : right + 1] = not mask[tuple(corners[0])]
    return mask


def run_painted(
    model: TextModel, intact: Trace, stack: str, own: Mask, painted: Mask
) -> PaintResult:
    def run(target: tuple[int, ...] | None) -> Trace:
        observers = [FilteredHook({"scores", "mask"}, Repainting(stack, own, painted))]
        return model.trace(intact.text, pair=intact.pair, target=target, observers=observers)

    free = run(None)
    if not model.task.is_seq2seq:
        return PaintResult(free, free)
    predicted = intact.stack("cross").predicted
    forced = free if free.stack("cross").predicted == predicted else None
    return PaintResult(forced or run(tuple(token.id for token in predicted)), free)


def render(context: RequestContext) -> Iterator[Block]:
    options, shape = context.read(PaintParams), context.read(PatternShape)
    model = context.text_model()
    intact = bar_trace(context, model)
    stack = options.stack or intact.stacks[0]
    layer, head, menus = read_head(context, model, stack)
    own: Mask = intact.stack(stack).mask.max(axis=0)  # what any layer allows
    start = "own" if stack == "cross" and options.start in PATTERNS else options.start
    yield Group(
        "dials row",
        [*choices(intact, stack, start, shape, options.causal), *menus, *undo_buttons(options)],
    )

    if start in PATTERNS:
        blank = shape.mask(start, len(own), options.causal or stack == "decoder")
    else:
        blank = own if start == "own" else np.ones_like(own)
    painted = with_strokes(blank, options.strokes)
    key = ("painted", stack, np.packbits(painted).tobytes())
    result = usual = PaintResult(intact, intact)
    if (painted != own).any():
        result = context.cached(
            intact, key, lambda: run_painted(model, intact, stack, own, painted)
        )
    answers = [
        answer_row(Message("masks.own_answer"), usual.free),
        answer_row(Message("masks.painted_answer"), result.free),
    ]
    if any(answers):
        yield Group("answer card", [Group("columns", answers)])

    before = weights_matrix(intact, stack, layer, head, Message("masks.weights_before"))
    after = weights_matrix(result.trace, stack, layer, head, Message("masks.weights_after"))
    canvas = mask_matrix(painted, before.rows, before.columns, Message("masks.your_mask"))
    canvas = replace(canvas, subtitle=density_note(painted))
    is_forced = model.task.is_seq2seq and stack != "encoder"
    figures = [
        Figure("painted", canvas, Message("masks.read_paint"), "fill", drags="strokes"),
        Figure(
            "after",
            after,
            Message("masks.read_forced" if is_forced else "masks.read_after"),
            "fill",
        ),
        Figure("before", before, Message("masks.read_before"), "fill"),
    ]
    yield Group("panels three", [Group("card", [figure]) for figure in figures])


def choices(
    trace: Trace, stack: str, start: str, shape: PatternShape, causal: bool
) -> list[Block | None]:
    stacks = {name: stack_name(name) for name in trace.stacks}
    starts = {name: Message(f"masks.start_{name}") for name in ("own", "open")}
    if stack != "cross":  # the patterns are for self-attention
        starts |= {name: Message(f"masks.pattern_{name}") for name in PATTERNS}
    reset, length = {"strokes": None}, len(trace.stack(stack).keys)
    label = Message("attention.stack")
    return [
        Choice("stack", label, stack, stacks, "segments", False, also=reset)
        if len(stacks) > 1
        else None,
        Choice("start", Message("masks.start"), start, starts, "menu", also=reset),
        shape.slider("window", length) if start == "global" else None,
        shape.slider(start, length) if start in PATTERNS else None,
        Toggle("causal", Message("masks.causal"), causal, also=reset)
        if start in PATTERNS and start != "prefix" and stack != "decoder"
        else None,
    ]


def undo_buttons(options: PaintParams) -> list[Block]:
    earlier, untouched = options.strokes.rpartition("_")[0] or None, not options.strokes
    return [
        Button(Message("masks.undo"), {"strokes": earlier}, style="end", disabled=untouched),
        Button(Message("masks.clear"), {"strokes": None}, disabled=untouched),
    ]
