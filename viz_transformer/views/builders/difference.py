"""Builds the difference between two traces: of one head, or of every head after training."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from viz_transformer.analysis.difference import matching_positions, total_variation
from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.trace import Floats, Stack
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.captions import head_title
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.pooling import max_pool
from viz_transformer.views.specs.base import Provenance
from viz_transformer.views.specs.colours import MASKED, Scale
from viz_transformer.views.specs.matrix import Matrix
from viz_transformer.views.specs.overview import Overview, Thumbnail

MIN_RANGE = 0.1  # of the colour scale, so that a change of 0.001 does not look dramatic
MAX_CAPTIONS = 36  # more heads leave no room for a number under each


def shared_tokens(a: Stack, b: Stack) -> list[tuple[list[int], list[int]]]:
    """For the queries and then the keys: the positions, in a and in b, of the tokens in both."""
    axes = [matching_positions(a.queries, b.queries), matching_positions(a.keys, b.keys)]
    if not all(in_a for in_a, _ in axes):
        raise InputError("errors.nothing_in_common")
    return axes


def difference(first: StackView, second: StackView, a: Matrix, b: Matrix) -> Matrix:
    """b − a, between the tokens that the two have in common."""
    if a.removed or b.removed:
        raise InputError("picture.no_difference")
    (rows_a, rows_b), (columns_a, columns_b) = shared_tokens(first.stack, second.stack)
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
            [np.abs(values).max(), MIN_RANGE], Message("picture.weight_change")
        ),
    )


@dataclass(frozen=True, eq=False)
class StackChange:
    """Every head of one stack, before and after."""

    before: StackView
    after: StackView
    values: Floats  # (layer, head, query, key): after − before, on the tokens that both have
    mask: np.ndarray  # (layer, query, key)

    @classmethod
    def of(cls, before: StackView, after: StackView) -> Self:
        old, new = before.stack, after.stack
        rows, columns = shared_tokens(old, new)

        def shared(array: np.ndarray, side: int) -> np.ndarray:
            return array.take(rows[side], axis=-2).take(columns[side], axis=-1)

        values = shared(new.weights, 1) - shared(old.weights, 0)
        for place in before.removed | after.removed:  # a pruned head counts as unchanged
            values[place] = 0
        return cls(before, after, values, shared(old.mask, 0) | shared(new.mask, 1))

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    @cached_property
    def distances(self) -> Floats:
        """(layer, head): the total variation distance, or the share of the weight that moved."""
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
        name = head_title(Selection(None, layer, head))
        captioned = self.distances.size <= MAX_CAPTIONS
        if (layer, head) in self.before.removed | self.after.removed:
            return Thumbnail(Message("picture.removed", title=name), "–" * captioned, removed=True)
        return Thumbnail(name, f"{self.distances[layer, head]:.0%}" * captioned)

    def overview(self, selection: Selection) -> tuple[Overview, list[tuple[int, int]]]:
        """The picture, and the (layer, head) of each thumbnail."""
        layers, heads = self.distances.shape
        side = self.after.thumbnail_side
        levels = self.scale.levels(
            max_pool(self.values, side, True), max_pool(self.mask, side)[:, None]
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
