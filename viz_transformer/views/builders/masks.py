"""Builds the pictures of an attention mask, and of a head's scores and weights under it."""

from dataclasses import replace
from typing import Literal

import numpy as np

from viz_transformer.models.experiments.masking import Mask
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Trace
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import BinaryScale, Scale
from viz_transformer.views.specs.matrix import Matrix

Form = Literal["boolean", "additive"]


def mask_matrix(
    mask: Mask, rows: Axis, columns: Axis, title: Text, form: Form = "boolean"
) -> Matrix:
    values, scale = mask.astype(np.float32), BinaryScale(Message("masks.one_attends"))
    if form == "additive":
        values = np.where(mask, np.float32(0), -np.inf)
        scale = BinaryScale(Message("masks.added"), -1, 0)
    hatched = mask if form == "additive" else None
    return Matrix(
        title=title,
        values=values,
        rows=rows,
        columns=columns,
        scale=scale,
        mask=hatched,
        decimals=0,
    )


def density_note(mask: Mask) -> Message:
    return Message("masks.share", kept=int(mask.sum()), pairs=mask.size, share=mask.mean())


def weights_matrix(trace: Trace, stack: str, layer: int, head: int, title: Text) -> Matrix:
    selection = Selection(stack=stack, layer=layer, head=head)
    matrix = StackView.of(trace, selection).matrix(selection)
    subtitle = Message("masks.place", model=trace.model, layer=layer, head=head)
    notes = list(matrix.notes)
    if not trace.stack(stack).mask[layer].any(axis=-1).all():
        notes.append(Message("masks.empty_row"))
    return replace(matrix, title=title, subtitle=subtitle, notes=notes)


def scores_matrix(trace: Trace, stack: str, layer: int, head: int, weights: Matrix) -> Matrix:
    """What the mask is applied to: Q Kᵀ, scaled, with any position bias."""
    scores = trace.internals[stack, layer, "scaled"][head]
    if (bias := trace.internals.get((stack, layer, "bias"))) is not None:
        scores = scores + bias[head]
    scale = Scale.around_zero(scores, Message("masks.score"))
    title = Message("masks.scores")
    return replace(weights, title=title, values=scores, mask=None, scale=scale, decimals=1)
