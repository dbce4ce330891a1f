"""Attention over an image (`Overlay`) and over audio (`Timeline`)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from viz_transformer.strings import Message, Text
from viz_transformer.trace import Box, Floats, Photo
from viz_transformer.views.specs.base import Axis, Picture, Region
from viz_transformer.views.specs.colours import MARK, Levels, Scale
from viz_transformer.views.specs.matrix import Matrix


@dataclass(frozen=True)
class Detection:
    """An object that a detector found."""

    label: str
    box: Box
    query: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Overlay(Picture):
    """One query's weights as tinted patches on an image, beside the plain one if there is room."""

    kind = "overlay"
    derived = ("levels", "marked_patch", "removed", "blank", "mark_colour", "plain_heading")
    mark_colour = MARK
    plain_heading = Message("overlay.as_seen")
    backdrop: Photo
    values: Floats  # (row, column); NaN if the head is removed
    scale: Scale
    heading: Text  # whose weights these are
    query: int
    patch_queries: Sequence[int] = ()  # row by row, where a patch can be the query
    detections: Sequence[Detection] = ()
    alone: bool = False  # without the plain image, as when several stand side by side

    @cached_property
    def levels(self) -> Levels:
        return self.scale.levels(self.values)

    @property
    def marked_patch(self) -> tuple[int, int] | None:
        if self.query not in self.patch_queries:
            return None
        return divmod(self.patch_queries.index(self.query), self.values.shape[1])

    def as_matrix(self) -> Matrix:
        rows, columns = (Axis.numbered(count, "") for count in self.values.shape)
        return Matrix(
            title=self.title,
            subtitle=self.subtitle,
            notes=[self.heading, *self.notes],
            values=self.values,
            rows=rows,
            columns=columns,
            scale=self.scale,
        )

    @property
    def removed(self) -> bool:
        return bool(np.isnan(self.values).all())

    blank = removed  # as for a matrix: there is nothing to show, so no colour bar


@dataclass(frozen=True, kw_only=True, eq=False)
class Timeline(Matrix):
    """A matrix whose columns are audio frames, under their spectrogram."""

    kind = "timeline"
    spectrogram: Levels  # (band, column): the loudness, with the highest band first
    # (row, 2): when each row is strongest, and its weight there. That is the full height of the
    # row's bars, also in a crop that leaves the peak out.
    peaks: Floats
    step: float  # seconds a column
    start: float = 0.0  # when the first column begins
    row_start: float | None = None  # the same for the rows, if they are audio frames too

    def crop(self, part: Region) -> Self:
        cropped = super().crop(part)
        if cropped is self:
            return self
        row_start = None if self.row_start is None else self.row_start + part.row * self.step
        return replace(
            cropped,
            spectrogram=self.spectrogram[:, part.column :][:, : part.columns],
            peaks=self.peaks[part.row :][: part.rows],
            start=self.start + part.column * self.step,
            row_start=row_start,
        )
