"""Colour maps and colour scales. Every painter takes its colours from here, so they all agree."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from viz_transformer.strings import Text
from viz_transformer.views.text import format_number

Ramp = Literal["sequential", "diverging", "glow"]
Theme = Literal["light", "dark"]
Levels = NDArray[np.uint8]  # values quantised to indices into a palette

TOP_LEVEL = 254
MASKED = 255  # not a colour: painters hatch these cells
FAINT_LEVEL = 12  # the number in a cell below this level is dimmed
OUTLIERS = 0.01  # the share of values that `Scale.without_outliers` clips
LUMINANCE = (0.3, 0.59, 0.11)  # of red, green and blue

# Equal steps of OKLab lightness, which begin near the page's own background.
STOPS: dict[tuple[Ramp, Theme], str] = {
    ("sequential", "light"): "f3f8fa b4e4e9 79cce0 4daed9 358dd0 286bc5 2749b1 262b8e 1f175e",
    ("sequential", "dark"): "1c222e 283461 284c90 186da8 0190af 1bb3af 63d1a0 b8e689 fcf79e",
    ("diverging", "light"): "0b4c92 3975be 72a0da b3cae9 f4f5f7 e6beb0 d2876d b15533 842b02",
    ("diverging", "dark"): "9dc7fe 639be1 3f70ad 314968 232425 633c2e a3563b db7a58 ffac8e",
}
# For overlays on an image, in either theme: low weights are dark, and high ones bright.
GLOW = "0a0a2a 2d1160 5f187f 982d80 d3436e f8765c fea55a fdd24c fcfd8e"
STOPS |= {("glow", "light"): GLOW, ("glow", "dark"): GLOW}
TINT = 0.62  # how much of a patch's colour is its weight's; the rest is the image, in grey
MARK = "#35e0ff"  # outlines the query on an image; it is in no colour map

# For curves. They differ in lightness too, for colour-blind readers and greyscale print.
SERIES = ("#2f6fde", "#e8811a", "#1a9e77", "#c2418f", "#7a5bd6", "#a58a00", "#3aaed8", "#7b8494")


@cache
def palette(ramp: Ramp, theme: Theme) -> NDArray[np.uint8]:
    """(level, rgb)"""
    stops = np.array([list(bytes.fromhex(stop)) for stop in STOPS[ramp, theme].split()])
    at, known = np.linspace(0, 1, TOP_LEVEL + 1), np.linspace(0, 1, len(stops))
    channels = [np.interp(at, known, channel) for channel in stops.T]
    return np.stack(channels, axis=1).round().astype(np.uint8)


def is_dark(colours: NDArray[Any]) -> NDArray[np.bool_]:
    """(…, rgb) from 0 to 255 → whether text on each colour should be white."""
    return colours @ LUMINANCE < 135


def palettes() -> dict[str, Any]:
    """For the browser: ramp → theme → level → rgb, and "is_dark" → the same → bool."""

    def table(convert: Callable[[NDArray[np.uint8]], NDArray[Any]]) -> dict[str, Any]:
        return {
            ramp: {theme: convert(palette(ramp, theme)).tolist() for theme in get_args(Theme)}
            for ramp in get_args(Ramp)
        }

    return table(np.asarray) | {"is_dark": table(is_dark)}


@dataclass(frozen=True)
class Scale:
    """The mapping from values to colours, which the colour bar shows."""

    derived: ClassVar = ("ticks", "faint_level")
    label: Text = ""
    low: float = 0.0
    high: float = 1.0
    ramp: Ramp = "sequential"
    square_root: bool = False  # spreads out the small values, which long inputs are full of

    @classmethod
    def around_zero(cls, values: ArrayLike, label: Text = "") -> Self:
        """A diverging scale that just holds the finite `values`."""
        sizes = np.abs(values)
        reach = float(np.max(sizes, initial=0, where=np.isfinite(sizes))) or 1.0
        return cls(label, -reach, reach, "diverging")

    @classmethod
    def without_outliers(cls, values: ArrayLike, label: Text, least: float = 0.0) -> Self:
        """Like `around_zero`, but a few huge values, as trained models have, are clipped.

        They would otherwise wash out all the others.
        """
        reach = max(least, float(np.quantile(np.abs(values), 1 - OUTLIERS)))
        return cls.around_zero(float(f"{reach:.2g}"), label)

    def fractions(self, values: ArrayLike) -> NDArray[np.float32]:
        """How far along the bar each value lies."""
        share = ((np.asarray(values, np.float32) - self.low) / (self.high - self.low)).clip(0, 1)
        return np.sqrt(share) if self.square_root else share

    def levels(self, values: ArrayLike, mask: ArrayLike | None = None) -> Levels:
        """Indices into the palette. MASKED where `mask` is false or the value is not finite."""
        shown = np.isfinite(values) if mask is None else np.isfinite(values) & np.asarray(mask)
        return np.where(shown, self.fractions(values) * TOP_LEVEL + 0.5, MASKED).astype(np.uint8)

    @property
    def faint_level(self) -> int:
        """Numbers are dimmed below this level, unless the bar's low end is a strong negative."""
        return 0 if self.ramp == "diverging" else FAINT_LEVEL

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """(fraction of the bar, label)"""
        shares = np.array([0, 0.05, 0.25, 0.5, 1] if self.square_root else [0, 0.25, 0.5, 0.75, 1])
        values = self.low + shares * (self.high - self.low)
        style = ".0f" if max(abs(self.low), abs(self.high)) >= 20 else ".2g"
        labels = [format_number(value, style) for value in values]
        ticks = list(zip(self.fractions(values).tolist(), labels, strict=True))
        return ticks[::2] if 0 < self.high < 0.04 else ticks  # five like 0.0018 would touch


class BinaryScale(Scale):
    """For two values only. Its label explains them, since a bar would suggest others between."""

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return []
