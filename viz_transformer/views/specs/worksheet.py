"""A printable worksheet: sections of small matrices, filled in or left empty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from viz_transformer.strings import Text
from viz_transformer.views.specs.base import Picture


@dataclass(frozen=True, eq=False)
class WorksheetGrid:
    name: Text
    values: NDArray[Any]  # NaN leaves a cell empty
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()


@dataclass(frozen=True)
class Section:
    heading: Text
    grids: Sequence[WorksheetGrid]


@dataclass(frozen=True, kw_only=True, eq=False)
class Worksheet(Picture):
    """Painted only to a file."""

    kind = "worksheet"
    sections: Sequence[Section]
