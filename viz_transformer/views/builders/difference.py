"""How two traces differ: in one head, or in every head, as before and after training."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from viz_transformer.analysis.difference import matching_positions, total_variation
from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.trace import Floats
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.captions import head_title
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.specs.base import Matrix, Overview, Provenance, Thumbnail
from viz_transformer.views.specs.colours import MASKED, Scale
from viz_transformer.views.specs.pooling import shrink

LEAST_REACH = 0.1  # of a difference's scale, so that a change of 0.001 does not look dramatic
MOST_CAPTIONS = 36  # more heads leave no room for a number under each


def difference(first: StackView, second: StackView, a: Matrix, b: Matrix) -> Matrix:
    """b − a, between the tokens that the two have in common."""
    if a.removed or b.removed:
        raise InputError("picture.no_difference")
    rows_a, rows_b = matching_positions(first.stack.queries, second.stack.queries)
    columns_a, columns_b = matching_positions(first.stack.keys, second.stack.keys)
    if not rows_a or not columns_a:
        raise InputError("errors.nothing_in_common")
    in_a, in_b = np.ix_(rows_a, columns_a), np.ix_(rows_b, columns_b)
    values = b.values[in_b] - a.values[in_a]
    notes = list(dict.fromkeys([*first.notes, *second.notes]))
    if not values.shape == a.values.shape == b.values.shape:
        notes.append(Message("picture.shared_tokens_only"))
    sides = first.subtitle
    if second.subtitle != sides:
        sides = Message("picture.sides", a=sides, b=second.subtitle)
    assert a.mask is not None and b.mask is not None
    return Matrix(
        title=Message("picture.difference"),
        subtitle=Message("picture.subtitle", stack=a.title, model=sides),
        source=a.source,
        notes=notes,
        values=values,
        mask=a.mask[in_a] | b.mask[in_b],
        rows=a.rows.take(rows_a),
        columns=a.columns.take(columns_a),
        scale=Scale.around_zero(
            [np.abs(values).max(), LEAST_REACH], Message("picture.weight_change")
        ),
    )


@dataclass(frozen=True, eq=False)
class StackChange:
    before: StackView
    after: StackView
    values: Floats  # (layer, head, query, key): after − before, on the tokens that both have
    mask: np.ndarray  # (layer, query, key)

    @classmethod
    def of(cls, before: StackView, after: StackView) -> Self:
        old, new = before.stack, after.stack
        rows = matching_positions(old.queries, new.queries)
        columns = matching_positions(old.keys, new.keys)
        if not rows[0] or not columns[0]:
            raise InputError("errors.nothing_in_common")

        def shared(array: np.ndarray, side: int) -> np.ndarray:
            return array.take(rows[side], axis=-2).take(columns[side], axis=-1)

        values = shared(new.weights, 1) - shared(old.weights, 0)
        for place in before.removed | after.removed:  # a head that is gone has not moved
            values[place] = 0
        return cls(before, after, values, shared(old.mask, 0) | shared(new.mask, 1))

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    @cached_property
    def moved(self) -> Floats:
        """(layer, head)"""
        return total_variation(self.values)

    @cached_property
    def scale(self) -> Scale:
        """One for all heads, so that a head that barely moved looks like it."""
        return Scale.around_zero(self.values, Message("picture.weight_change"))

    def matrix(self, selection: Selection) -> Matrix:
        a, b = self.before.matrix(selection), self.after.matrix(selection)
        if a.removed or b.removed:
            return b if b.removed else a
        return replace(difference(self.before, self.after, a, b), scale=self.scale)

    def thumbnail(self, layer: int, head: int) -> Thumbnail:
        name, captioned = head_title(Selection(None, layer, head)), self.moved.size <= MOST_CAPTIONS
        if (layer, head) in self.before.removed | self.after.removed:
            return Thumbnail(Message("picture.removed", title=name), "–" * captioned, removed=True)
        return Thumbnail(name, f"{self.moved[layer, head]:.0%}" * captioned)

    def overview(self, selection: Selection) -> tuple[Overview, list[tuple[int, int]]]:
        """The picture, and the (layer, head) of each thumbnail."""
        layers, heads = self.moved.shape
        side = self.after.thumbnail_side
        levels = self.scale.levels(
            shrink(self.values, side, True), shrink(self.mask, side)[:, None]
        )
        places = [(layer, head) for layer in range(layers) for head in range(heads)]
        for place in self.before.removed | self.after.removed:
            levels[place] = MASKED
        thumbnails = [self.thumbnail(*place) for place in places]
        chosen = (selection.layer, selection.head)
        picture = Overview(
            levels=levels.reshape(len(places), *levels.shape[2:]),
            source=Provenance(self.after.model, self.after.name),
            thumbnails=thumbnails,
            per_row=heads,
            scale=self.scale,
            row_labels=[*map(str, range(layers))],
            column_labels=[*map(str, range(heads))],
            row_title=Message("picture.layer_axis"),
            column_title=Message("picture.head_axis"),
            selected=next((i for i, place in enumerate(places) if place == chosen), None),
        )
        return picture, places
