"""The steps inside one head of attention, from Q, K and V to the joined heads."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from viz_transformer.nn.attention import MultiHeadAttention, attention
from viz_transformer.nn.masks import causal_mask, padding_mask
from viz_transformer.strings import Message
from viz_transformer.trace import Floats
from viz_transformer.ui.components.blocks import Block, Figure, Group, Paragraph, Toggle
from viz_transformer.ui.components.code_listing import quote
from viz_transformer.ui.pages.steps.state import StepsState
from viz_transformer.ui.pages.steps.view import (
    Row,
    StepView,
    editor,
    figure,
    keys,
    numbered,
    pointable,
    queries,
    score_rows,
    shared_scale,
    times_weights,
)
from viz_transformer.ui.pages.steps.worked_example import worked_cell
from viz_transformer.views.specs.colours import BinaryScale, Scale

MANY_KEYS = 40  # with more, most weights are too small for a linear scale


def vectors(page: StepsState, name: str, **options: Any) -> Figure:
    rows = keys(page) if name in ("k", "v") else queries(page)
    return figure(page, name, page.of_head(name), rows, of_head=True, **options)


def square(page: StepsState, name: str, values: Floats, **options: Any) -> Figure:
    """A matrix of queries by keys."""
    columns = replace(keys(page), title=Message("steps.axis_key"))
    marks = {"row": page.options.query, "column": page.options.key}
    options = {**marks, "mask": np.isfinite(values), **options}
    return figure(page, name, values, score_rows(page), columns, of_head=True, **options)


def weights(page: StepsState) -> Floats:
    return page.trace.attention(page.step.stack)[page.layer, page.head]


def mask_of(page: StepsState) -> Any:
    return page.trace.stack(page.step.stack).mask[page.layer]


def weights_figure(
    page: StepsState, name: str = "weights", values: Floats | None = None, **options: Any
) -> Figure:
    values = weights(page) if values is None else values
    is_long = values.shape[1] > MANY_KEYS
    colours = Scale(Message("steps.square_root"), square_root=True) if is_long else Scale()
    return square(page, name, values, scale=colours, mask=mask_of(page), **options)


def marked_query(page: StepsState) -> int:
    count = len(weights(page))
    return page.marked("query", count, count - 1 if page.numbers else count // 2)


def qkv(page: StepsState) -> StepView:
    architecture = page.forward_pass.architectures.get(page.step.side)
    q, k, v = (vectors(page, name) for name in "qkv")
    row: Row = [q, k, v]
    about, source = "qkv", "X"
    if page.step.stack == "cross":
        about, source = "qkv_cross", "H"
        if (memory := page.trace.internals.get(("encoder", None, "output"))) is not None:
            row = [q, "", figure(page, "memory", memory, keys(page)), "→", k, v]
    elif architecture:
        about = "qkv_rotary" if architecture.positions == "rotary" else "qkv"
        row = [figure(page, "sublayer_input", page.of_layer("attention_input")), "→", *row]
    width = page.of_head("q").shape[1]
    below: list[Block] = []
    if architecture and architecture.qk_norm:
        below.append(Paragraph(Message("steps.qk_norm")))
    if architecture and (group := architecture.heads // architecture.key_value_heads) > 1:
        first = page.head // group * group
        below.append(Paragraph(Message("steps.grouped", first=first, last=first + group - 1)))
    if page.numbers:
        first = page.head * width
        hint = Message("blackboard.columns", head=page.head, first=first, last=first + width - 1)
        grids = [editor(page, name) for name in ("W_Q", "W_K", "W_V")]
        below.append(Group("editors", [Paragraph(hint, "hint"), *grids]))
    return StepView(
        about,
        rf"Q = X W_Q \quad K = {source} W_K \quad V = {source} W_V",
        row,
        [quote(MultiHeadAttention.forward, "self.w_q"), quote(MultiHeadAttention.keys_and_values)],
        below,
        {"width": width},
    )


def scores(page: StepsState) -> StepView:
    q, k, values = page.of_head("q"), page.of_head("k"), page.head_steps().scores
    query = marked_query(page)
    key = page.marked("key", len(k), int(weights(page)[query].argmax()))
    names = [f"q({queries(page).labels[query]})", f"k({keys(page).labels[key]})"]
    row: Row = [
        vectors(page, "q", row=query),
        "·",
        vectors(page, "k", row=key),
        "=",
        replace(pointable(square(page, "scores", values, row=query, column=key)), style="wide"),
    ]
    worked = worked_cell(page, (q[query], k[key]), names, numbered(q.shape[1]), values[query, key])
    formula = r"S = Q K^{\mathsf{T}} \quad S_{ij} = q_i \cdot k_j"
    return StepView("scores", formula, row, [quote(attention, '"scores"')], [worked])


def scaling_toggles(page: StepsState) -> list[Toggle]:
    """Each switches the other off."""
    unscaled, by_d_model = page.options.unscaled, page.options.by_d_model
    remove = Toggle("unscaled", Message("steps.unscale"), unscaled, also={"by_d_model": None})
    label = Message("steps.by_d_model")
    mistake = Toggle("by_d_model", label, by_d_model and not unscaled, also={"unscaled": None})
    return [remove, mistake] if page.forward_pass.config else [remove]


def scaling_switch(page: StepsState) -> Block | None:
    """With what it does to this head, for the very same queries and keys."""
    if page.own_scale == 1:
        return None
    factors = (page.own_scale, page.factor or 1)
    usual, other = (page.head_steps(factor).weights.max(-1).mean() for factor in factors)
    key = "steps.sharpness" if factors[1] == 1 else "steps.sharpness_by_d_model"
    return Group(
        "switch row", [*scaling_toggles(page), Paragraph(Message(key, on=usual, off=other))]
    )


def both_softmaxes(page: StepsState) -> Row:
    if not page.factor or page.own_scale == 1:
        return [weights_figure(page)]
    usual = page.head_steps(page.own_scale).weights
    return [
        weights_figure(page),
        "|",
        weights_figure(page, "weights_if_scaled", usual, as_run=False),
    ]


def scale(page: StepsState) -> StepView:
    steps, width = page.head_steps(), page.of_head("q").shape[1]
    colours = shared_scale(steps.scores)
    about, formula = "scale", rf"S′ = \frac{{S}}{{\sqrt{{d_k}}}} = \frac{{S}}{{\sqrt{{{width}}}}}"
    sign = f"÷ {1 / page.own_scale:.3g} ="
    if page.own_scale == 1:
        about, formula, sign = "scale_none", "S′ = S", "="
    elif not math.isclose(page.own_scale, width**-0.5, rel_tol=1e-4):
        about, formula = "scale_other", rf"S′ = \frac{{S}}{{{1 / page.own_scale:.3g}}}"
    scaled = square(page, "scaled", steps.scaled, scale=colours)
    row: Row = [square(page, "scores", steps.scores, scale=colours), sign, scaled]
    if page.factor and page.own_scale != 1:
        about, formula = "scale_off", "S′ = S"
        row = [square(page, "scaled", steps.scaled), "→", *both_softmaxes(page)]
        if not page.options.unscaled:
            about, formula = "scale_by_d_model", r"S′ = \frac{S}{\sqrt{d_{\text{model}}}}"
    values = {"width": width, "before": steps.scores.std(), "after": steps.scaled.std()}
    quotes = [] if about in ("scale_none", "scale_other") else [quote(attention, '"scale')]
    return StepView(about, formula, row, quotes, [scaling_switch(page)], values)


def before_mask(page: StepsState) -> tuple[str, Floats]:
    scaled = page.head_steps().scaled
    if any(step.name == "bias" for step in page.box.steps):
        return "biased", scaled + page.of_head("bias")
    return "scaled", scaled


def bias(page: StepsState) -> StepView:
    parts = {"scaled": page.head_steps().scaled, "bias": page.of_head("bias")}
    parts["biased"] = before_mask(page)[1]
    colours = shared_scale(*parts.values())
    scaled, added, total = (square(page, *part, scale=colours) for part in parts.items())
    row: Row = [scaled, "+", added, "=", total]
    return StepView("bias", r"S′ \leftarrow S′ + B", row, [quote(attention, '"bias"')])


def mask(page: StepsState) -> StepView:
    allowed, (name, before) = mask_of(page), before_mask(page)
    colours, plain = shared_scale(before), BinaryScale("", -1, 1, "diverging")
    row: Row = [
        square(page, name, before, scale=colours),
        "+",
        square(page, "mask", np.where(allowed, 0, -np.inf), scale=plain),
        "=",
        square(page, "masked", page.head_steps().masked, scale=colours),
    ]
    looks_back = page.step.stack == "decoder" and not np.triu(allowed, 1).any()
    about = "mask_look_ahead" if looks_back else "mask_open" if allowed.all() else "mask_other"
    maker = quote(causal_mask if looks_back else padding_mask)
    formula = r"S″ = S′ + M \quad M_{ij} \in \{0, {-\infty}\}"
    return StepView(about, formula, row, [maker, quote(attention, '"masked"')])


def softmax(page: StepsState) -> StepView:
    quotes = [quote(attention, '"weights"')]
    if not page.forward_pass.scales:
        return StepView("weights_only", r"A = \text{softmax}(S)", [weights_figure(page)], quotes)
    row: Row = [square(page, "masked", page.head_steps().masked), "→", *both_softmaxes(page)]
    formula = r"A_{ij} = \frac{\exp \, S″_{ij}}{\sum_m \exp \, S″_{im}}"
    return StepView("softmax", formula, row, quotes, [scaling_switch(page)])


def values(page: StepsState) -> StepView:
    v, result, query = page.of_head("v"), page.of_head("heads"), marked_query(page)
    column = page.marked("column", v.shape[1], int(np.abs(result[query]).argmax()))
    row: Row = [
        weights_figure(page, row=query, column=None),
        "×",
        vectors(page, "v", column=column),
        "=",
        pointable(vectors(page, "heads", row=query, column=column), "column"),
    ]
    factors = (weights(page)[query], v[:, column])
    row.append(
        worked_cell(page, factors, ["A", "V"], keys(page), result[query, column], upright=True)
    )
    formula = r"Z = A V \quad z_i = \sum_j A_{ij} \, v_j"
    return StepView("values", formula, row, [quote(attention, '"heads"')])


def join(page: StepsState) -> StepView:
    count, width = len(page.heads), page.of_layer("heads").shape[2]
    own = bool(page.forward_pass.architectures)
    joined = page.of_layer("joined") if own else np.hstack(list(page.of_layer("heads")))
    row: Row = [vectors(page, "heads"), "⊂", figure(page, "joined", joined)]
    if own:
        result = figure(page, "attention_output", page.of_layer("attention_output"))
        row += [*times_weights(page, "W_O"), result]
    between = r", \dots, " if count > 2 else ", "
    listed = between.join(dict.fromkeys(f"Z_{{{page.heads[i]}}}" for i in (0, -1)))
    first = page.heads.index(page.head) * width
    return StepView(
        "join" if own else "join_only",
        rf"\text{{MultiHead}}(X) = [{listed}] \, W_O",
        row,
        [quote(MultiHeadAttention.forward, '"joined"', "self.w_o")],
        values={"heads": count, "head": page.head, "first": first, "last": first + width - 1},
    )
