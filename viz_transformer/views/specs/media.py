"""The pictures of attention over a photo and over a sound."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from viz_transformer.strings import Message, Text
from viz_transformer.trace import Box, Floats
from viz_transformer.views.specs.base import Backdrop, Matrix, Picture, Region
from viz_transformer.views.specs.colours import Levels, Scale
from viz_transformer.views.specs.grid import counted


@dataclass(frozen=True)
class Detection:
    """An object that a detector found."""

    label: str
    box: Box
    query: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Overlay(Picture):
    """One query's weights as tinted patches on a photo, beside the plain photo if there is room."""

    kind = "overlay"
    backdrop: Backdrop
    values: Floats  # (row, column); not a number where the head is removed
    scale: Scale
    heading: Text  # whose weights these are
    query: int
    patch_queries: Sequence[int] = ()  # row by row, where a patch can be the query
    found: Sequence[Detection] = ()

    @cached_property
    def levels(self) -> Levels:
        return self.scale.levels(self.values)

    @property
    def marked_patch(self) -> tuple[int, int] | None:
        if self.query not in self.patch_queries:
            return None
        return divmod(self.patch_queries.index(self.query), self.values.shape[1])

    def as_matrix(self) -> Matrix:
        rows, columns = (counted(count, "") for count in self.values.shape)
        return Matrix(
            title=self.title,
            subtitle=self.subtitle,
            notes=[self.heading, *self.notes],
            values=self.values,
            rows=rows,
            columns=columns,
            scale=self.scale,
        )

    def wire(self) -> dict[str, object]:
        return super().wire() | {
            "levels": self.levels,
            **dict.fromkeys(["removed", "blank"], bool(np.isnan(self.values).all())),
            "marked_patch": self.marked_patch,
            "plain_heading": Message("overlay.as_seen"),
        }


@dataclass(frozen=True, kw_only=True, eq=False)
class Timeline(Matrix):
    """A matrix whose columns are stretches of sound, under their spectrogram."""

    kind = "timeline"
    spectrogram: Levels  # (band, column): the loudness, with the highest band first
    # (row, 2): when each row is strongest, and its weight there. That is the full height of the
    # row's bars, also in a part that leaves the peak out.
    peaks: Floats
    step: float  # seconds a column
    start: float = 0.0  # when the first column begins
    row_start: float | None = None  # the same for the rows, if they are stretches of sound too

    def cut(self, part: Region) -> Self:
        cut = super().cut(part)
        if cut is self:
            return self
        row_start = None if self.row_start is None else self.row_start + part.row * self.step
        return replace(
            cut,
            spectrogram=self.spectrogram[:, part.column :][:, : part.columns],
            peaks=self.peaks[part.row :][: part.rows],
            start=self.start + part.column * self.step,
            row_start=row_start,
        )
