"""A line chart."""

from collections.abc import Sequence
from dataclasses import dataclass

from viz_transformer.strings import Text
from viz_transformer.views.specs.base import Picture
from viz_transformer.views.specs.colours import SERIES


@dataclass(frozen=True)
class Curve:
    name: Text
    x: Sequence[float]
    y: Sequence[float]
    dashed: bool = False
    markers: bool = False
    highlighted: bool = False  # wide and pale, so that it shows where others coincide with it
    colour: int | None = None  # an index into SERIES; by default the curve's own index


@dataclass(frozen=True, kw_only=True, eq=False)
class Curves(Picture):
    kind = "curves"
    derived = ("colours",)
    curves: Sequence[Curve]
    x_title: Text = ""
    y_title: Text = ""
    log_x: bool = False
    log_y: bool = False
    y_range: tuple[float, float] | None = None  # bottom and top; by default it fits the curves
    x_ticks: Sequence[float] = ()  # by default at round numbers
    y_ticks: Sequence[float] = ()
    x_labels: Sequence[Text] = ()  # of `x_ticks`, in place of their numbers

    @property
    def colours(self) -> list[str]:
        chosen = [
            i if curve.colour is None else curve.colour for i, curve in enumerate(self.curves)
        ]
        return [SERIES[index % len(SERIES)] for index in chosen]
