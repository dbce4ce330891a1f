"""What a picture shows, as data. The browser and the file writer both paint from these."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self
from unicodedata import bidirectional

import numpy as np
from numpy.typing import NDArray

from viz_transformer.paths import short_name
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Photo
from viz_transformer.views.specs.colours import SERIES, TINT, Levels, Scale
from viz_transformer.views.specs.pooling import shrink
from viz_transformer.views.specs.serialization import Jpeg, OnDemand

View = Literal["heatmap", "lines", "text"]
Preset = Literal["fit", "slide", "column", "grey"]  # of a saved figure

PREVIEW_SIDE = 1024  # a larger matrix is sent shrunk first, and in full when it is pointed at
FAINTEST_LINE = 0.01  # as a share of the scale: fainter lines would only blur the others


class Provenance(NamedTuple):
    """Where in which model a picture was taken. Its files are named after this."""

    model: str = ""
    stack: str | None = None
    layer: int | str | None = None
    head: int | str | None = None

    def file_name(self, figure: str, suffix: str) -> str:
        """Such as zh-en_cross_layer2_head1_attention.png, which every system can store."""
        numbered = [
            f"{name}{'' if isinstance(index, int) else '-'}{index}"
            for name, index in (("layer", self.layer), ("head", self.head))
            if index is not None
        ]
        parts = [short_name(self.model)[:60], self.stack, *numbered, figure]
        return re.sub(r"[^\w.@-]+", "-", "_".join(filter(None, parts))).lstrip(".-") + f".{suffix}"


@dataclass(frozen=True, kw_only=True, eq=False)
class Picture:
    """static/<kind>.js paints it in the browser, and figures/<kind>.py to a file."""

    kind: ClassVar[str]
    title: Text = ""
    subtitle: Text = ""
    model: str = ""  # for a saved figure, where the subtitle leaves it to the page to name it
    source: Provenance | None = None  # by default, only the model that its page ran
    notes: Sequence[Text] = ()  # stated on the picture itself, so that a screenshot carries them

    def wire(self) -> dict[str, object]:
        """What the browser's painter gets."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"source": None}


@dataclass(frozen=True)
class Axis:
    labels: Sequence[str]
    title: Text = ""
    # The number that names each label in an address, if hiding or merging has made it differ
    # from the label's index.
    positions: Sequence[int] | None = None

    def position(self, index: int) -> int:
        return index if self.positions is None else self.positions[index]

    def take(self, indices: Sequence[int]) -> Self:
        labels, positions = [self.labels[i] for i in indices], [*map(self.position, indices)]
        return replace(self, labels=labels, positions=positions)

    @property
    def right_to_left(self) -> bool:
        """Whether the labels, set as a sentence, begin at the right."""
        kinds = [set(map(bidirectional, label)) for label in self.labels if label[:1] not in "[<"]
        return sum(bool(kind & {"R", "AL"}) - ("L" in kind) for kind in kinds) > 0


@dataclass(frozen=True, eq=False)
class Backdrop:
    """A photo that lies under a grid of weights."""

    photo: Photo

    @cached_property
    def jpeg(self) -> Jpeg:
        return Jpeg.of(self.photo.pixels)

    def wire(self) -> dict[str, object]:
        return {"image": self.jpeg, "covered": self.photo.covered, "tint": TINT}


@dataclass(frozen=True)
class Region:
    """Of a matrix: its first row and column, and how many of each."""

    row: int
    column: int
    rows: int
    columns: int


def place_in(kept: range, index: int | None) -> int | None:
    return kept.index(index) if index is not None and index in kept else None


@dataclass(frozen=True, kw_only=True, eq=False)
class Matrix(Picture):
    """Numbers between two lists of labels: as a heatmap, as lines, or as one row's shaded text."""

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

    def cut(self, part: Region) -> Self:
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
            row=place_in(rows, self.row),
            column=place_in(columns, self.column),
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
        return int(self.scale.levels(FAINTEST_LINE * self.scale.high))

    def wire(self) -> dict[str, object]:
        levels = preview = self.levels()
        if max(levels.shape) > PREVIEW_SIDE:
            mask = None if self.mask is None else shrink(self.mask, PREVIEW_SIDE)
            signed = self.scale.ramp == "diverging"
            preview = self.scale.levels(shrink(self.values, PREVIEW_SIDE, signed), mask)
        return super().wire() | {
            "mask": None,
            "preview": preview,
            "levels": OnDemand(levels),
            "values": OnDemand(self.values.astype(np.float32, copy=False)),
            "faintest_line": self.faintest_line(),
            "right_to_left": [self.rows.right_to_left, self.columns.right_to_left],
            "focus": self.focus(),
            "blank": self.removed and not (self.mask is not None and self.mask.any()),
            "any_masked": self.mask is not None and not self.mask.all(),
        }


@dataclass(frozen=True)
class Thumbnail:
    name: Text  # read out, and shown on hover
    caption: str = ""
    badge: str = ""
    off: bool = False
    removed: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Overview(Picture):
    """Many small heatmaps on one scale, row by row."""

    kind = "overview"
    levels: Levels  # (thumbnail, height, width)
    thumbnails: Sequence[Thumbnail | None]  # None leaves a place empty
    per_row: int
    scale: Scale
    row_labels: Sequence[Text] = ()
    column_labels: Sequence[Text] = ()
    row_title: Text = ""
    column_title: Text = ""
    selected: int | None = None
    legend: Sequence[tuple[str, Text]] = ()  # what each badge means
    backdrop: Backdrop | None = None  # under every thumbnail


@dataclass(frozen=True)
class Curve:
    name: Text
    x: Sequence[float]
    y: Sequence[float]
    dashed: bool = False
    markers: bool = False
    colour: int | None = None  # an index into SERIES; by default the curve's own place


@dataclass(frozen=True, kw_only=True, eq=False)
class Curves(Picture):
    kind = "curves"
    curves: Sequence[Curve]
    x_title: Text = ""
    y_title: Text = ""
    log_x: bool = False
    log_y: bool = False
    y_range: tuple[float, float] | None = None  # of a linear axis; by default it fits the curves
    x_ticks: Sequence[float] = ()  # by default at round numbers

    def colours(self) -> list[str]:
        chosen = [
            i if curve.colour is None else curve.colour for i, curve in enumerate(self.curves)
        ]
        return [SERIES[index % len(SERIES)] for index in chosen]

    def wire(self) -> dict[str, object]:
        return super().wire() | {"colours": self.colours()}
