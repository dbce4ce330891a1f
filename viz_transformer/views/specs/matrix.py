"""A matrix with labelled rows and columns, such as one head's attention weights."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from viz_transformer.strings import Message
from viz_transformer.views.specs.base import Axis, Picture, Region
from viz_transformer.views.specs.colours import Levels, Scale

View = Literal["heatmap", "lines", "text"]

MIN_LINE_WEIGHT = 0.01  # as a share of the scale: fainter lines would only blur the others


@dataclass(frozen=True, kw_only=True, eq=False)
class Matrix(Picture):
    """Shown as a heatmap, as lines between two token columns, or as one row's shaded text."""

    kind = "matrix"
    values: NDArray[Any]  # (row, column)
    rows: Axis
    columns: Axis
    scale: Scale
    mask: NDArray[np.bool_] | None = None  # false, like an infinite value, is drawn hatched
    removed: bool = False  # what is hatched was pruned away, and not masked
    view: View = "heatmap"
    row: int | None = None  # the marked row and column, as indices into `values`
    column: int | None = None
    decimals: int = 2  # of the values written in cells that are large enough

    def levels(self) -> Levels:
        return self.scale.levels(self.values, self.mask)

    def crop(self, part: Region) -> Self:
        rows = range(len(self.rows.labels))[part.row :][: part.rows]
        columns = range(len(self.columns.labels))[part.column :][: part.columns]
        if not rows or not columns:
            return self
        cells = np.ix_(rows, columns)
        ends = {
            name: f"{axis.position(kept[0])}–{axis.position(kept[-1])}"
            for name, axis, kept in (("rows", self.rows, rows), ("columns", self.columns, columns))
        }
        return replace(
            self,
            values=self.values[cells],
            mask=None if self.mask is None else self.mask[cells],
            rows=self.rows.take(rows),
            columns=self.columns.take(columns),
            row=index_in(rows, self.row),
            column=index_in(columns, self.column),
            notes=[*self.notes, Message("picture.part", **ends)],
        )

    def focus(self) -> tuple[int, int] | None:
        """The cell that zooming centres on: the marked one, or the strongest of a marked line."""

        def strongest(line: NDArray[Any]) -> int:
            return int(np.where(np.isfinite(line), np.abs(line), 0).argmax())

        row, column = self.row, self.column
        if row is None:
            return None if column is None else (strongest(self.values[:, column]), column)
        return row, strongest(self.values[row]) if column is None else column

    def faintest_line(self) -> int:
        """The lowest level that is drawn as a line."""
        return int(self.scale.levels(MIN_LINE_WEIGHT * self.scale.high))


@dataclass(frozen=True, kw_only=True, eq=False)
class Grid(Matrix):
    """A matrix with numbered axes, such as positions × dimensions, and ticks at round numbers."""

    kind = "grid"
    named_rows: bool = False  # the exception: its rows are tokens

    @property
    def origin(self) -> tuple[int, int]:
        """The numbers of the first row and the first column."""
        return 0 if self.named_rows else int(self.rows.labels[0]), int(self.columns.labels[0])


def index_in(kept: range, index: int | None) -> int | None:
    return kept.index(index) if index is not None and index in kept else None
