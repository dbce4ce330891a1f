"""Builds four pictures of a positional encoding: its table, its curves, pairs and offsets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viz_transformer.models.experiments.positions import PositionBiases, PositionVectors, Scheme
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats
from viz_transformer.views.builders.captions import clipping_notes
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.curves import Curve, Curves
from viz_transformer.views.specs.matrix import Grid

DEFAULT_CURVES = 4
LONG = 160  # positions; past this, the default curves would be too dense to follow
DOTTED_UP_TO = 40  # with so few points, each gets a marker


def curve(name: Text, first: int, y: Floats, dashed: bool = False) -> Curve:
    markers = not dashed and len(y) <= DOTTED_UP_TO
    return Curve(name, range(first, first + len(y)), y.tolist(), dashed, markers)


def mean_by_offset(square: Floats) -> Floats:
    """The mean of each diagonal, from the main one outwards."""
    return np.array([square.diagonal(offset).mean() for offset in range(len(square))])


@dataclass(frozen=True)
class VectorPictures:
    """For an encoding that is a vector for each position: sinusoidal, learned or rotary."""

    scheme: PositionVectors
    subtitle: Text

    @property
    def choices(self) -> int:
        return self.scheme.table.shape[1]

    def default_curves(self) -> list[int]:
        """A sine, its cosine and two slower waves; or the learned dimensions that move most."""
        if self.scheme.kind == "learned":
            return sorted(self.scheme.table.std(axis=0).argsort()[-DEFAULT_CURVES:].tolist())
        eighth = self.choices // 16 * 2
        fast = eighth if self.scheme.length <= LONG else 3 * eighth
        return sorted({fast, min(fast + 1, self.choices - 1), fast + eighth, fast + 2 * eighth})

    def table(self) -> Grid:
        table, label = self.scheme.table, Message("positions.value")
        scale, notes = Scale(label, -1, 1, "diverging"), []
        if self.scheme.kind in ("learned", "untrained"):
            scale = Scale.without_outliers(table, label)
            notes = clipping_notes(table, scale)
        return Grid(
            title=Message(f"positions.table_{self.scheme.kind}"),
            subtitle=self.subtitle,
            notes=notes,
            values=table,
            rows=Axis.numbered(len(table), Message("positions.position")),
            columns=Axis.numbered(self.choices, Message("positions.dimension")),
            scale=scale,
        )

    def waves(self, chosen: Sequence[int]) -> Curves:
        table = self.scheme.table
        return Curves(
            title=Message("positions.waves"),
            subtitle=self.subtitle,
            curves=[curve(Message("positions.dimension_n", n=n), 0, table[:, n]) for n in chosen],
            x_title=Message("positions.position"),
            y_title=Message("positions.value"),
        )

    def pairs(self) -> Grid:
        axis = Axis.numbered(self.scheme.length, Message("positions.position"))
        values, label = self.scheme.similarity(), Message("positions.cosine")
        low = min(0.8, math.floor(5 * float(values.min())) / 5)  # in fifths, for round ticks
        return Grid(
            title=Message("positions.similarity"),
            subtitle=self.subtitle,
            values=values,
            rows=axis,
            columns=axis,
            scale=Scale(label, -1, 1, "diverging") if low < 0 else Scale(label, low),
        )

    def offsets(self) -> Curves:
        similarity = self.scheme.similarity()
        starts = sorted({0, len(similarity) // 4, len(similarity) // 2})
        singles = [
            curve(Message("positions.from_n", n=n), 0, similarity[n, n:], True) for n in starts
        ]
        return Curves(
            title=Message("positions.by_offset"),
            subtitle=self.subtitle,
            curves=[curve(Message("positions.mean"), 0, mean_by_offset(similarity)), *singles],
            x_title=Message("positions.offset"),
            y_title=Message("positions.cosine"),
        )


@dataclass(frozen=True)
class BiasPictures:
    """For an encoding that is a bias on the attention scores, as in ALiBi and T5."""

    scheme: PositionBiases
    subtitle: Text
    head: int

    @property
    def choices(self) -> int:
        return len(self.scheme.by_offset)

    def default_curves(self) -> list[int]:
        return list(range(min(DEFAULT_CURVES, self.choices)))

    def table(self) -> Grid:
        biases = self.scheme.by_offset
        return Grid(
            title=Message(f"positions.table_{self.scheme.kind}"),
            subtitle=self.subtitle,
            values=biases,
            rows=Axis.numbered(self.choices, Message("positions.head")),
            columns=Axis.numbered(biases.shape[1], Message("positions.key_offset"), self.leftmost),
            scale=Scale.around_zero(biases, Message("positions.bias")),
        )

    @property
    def leftmost(self) -> int:
        return 1 - self.scheme.length

    def waves(self, chosen: Sequence[int]) -> Curves:
        lines = {Message("positions.head_n", n=n): self.scheme.by_offset[n] for n in chosen}
        return self.along_offsets(Message("positions.head_biases"), "positions.bias", lines)

    def pairs(self) -> Grid:
        values, length = self.scheme.matrix(self.head), self.scheme.length
        return Grid(
            title=Message("positions.bias_of_head", n=self.head),
            subtitle=self.subtitle,
            values=values,
            rows=Axis.numbered(length, Message("positions.query_position")),
            columns=Axis.numbered(length, Message("positions.key_position")),
            scale=Scale.around_zero(self.scheme.by_offset[self.head], Message("positions.bias")),
        )

    def offsets(self) -> Curves:
        if self.scheme.buckets is not None:
            title = Message("positions.buckets")
            return self.along_offsets(title, "positions.bucket", {title: self.scheme.buckets})
        title = Message("positions.bias_of_head", n=self.head)
        return self.along_offsets(
            title, "positions.bias", {title: self.scheme.by_offset[self.head]}
        )

    def along_offsets(self, title: Message, y_key: str, lines: dict[Message, Floats]) -> Curves:
        return Curves(
            title=title,
            subtitle=self.subtitle,
            curves=[curve(name, self.leftmost, y) for name, y in lines.items()],
            x_title=Message("positions.key_offset"),
            y_title=Message(y_key),
        )


Pictures = VectorPictures | BiasPictures


def pictures_of(scheme: Scheme, subtitle: Text, head: int = 0) -> Pictures:
    if isinstance(scheme, PositionVectors):
        return VectorPictures(scheme, subtitle)
    return BiasPictures(scheme, subtitle, head)
