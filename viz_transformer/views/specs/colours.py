"""From numbers to colours. Every painter takes its colours from here, so they all agree."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from viz_transformer.strings import Text

Ramp = Literal["sequential", "diverging", "glow"]
Theme = Literal["light", "dark"]
Levels = NDArray[np.uint8]

TOP_LEVEL = 254
MASKED = 255  # not a colour: painters hatch these cells

# Equal steps of OKLab lightness, which begin near the page's own background.
STOPS: dict[tuple[Ramp, Theme], str] = {
    ("sequential", "light"): "f3f8fa b4e4e9 79cce0 4daed9 358dd0 286bc5 2749b1 262b8e 1f175e",
    ("sequential", "dark"): "1c222e 283461 284c90 186da8 0190af 1bb3af 63d1a0 b8e689 fcf79e",
    ("diverging", "light"): "0b4c92 3975be 72a0da b3cae9 f4f5f7 e6beb0 d2876d b15533 842b02",
    ("diverging", "dark"): "9dc7fe 639be1 3f70ad 314968 232425 633c2e a3563b db7a58 ffac8e",
}
# Over a photo, whatever the theme: little weight leaves a patch in the dark, and much lights it up.
GLOW = "0a0a2a 2d1160 5f187f 982d80 d3436e f8765c fea55a fdd24c fcfd8e"
STOPS |= {("glow", "light"): GLOW, ("glow", "dark"): GLOW}
TINT = 0.62  # how much of a patch's colour is its weight's; the rest is the photo, in grey

# For curves. They differ in lightness too, for colour-blind readers and greyscale print.
SERIES = ("#2f6fde", "#e8811a", "#1a9e77", "#c2418f", "#7a5bd6", "#a58a00", "#3aaed8", "#7b8494")


@cache
def palette(ramp: Ramp, theme: Theme) -> NDArray[np.uint8]:
    """(level, rgb)"""
    stops = np.array([list(bytes.fromhex(stop)) for stop in STOPS[ramp, theme].split()])
    at, known = np.linspace(0, 1, TOP_LEVEL + 1), np.linspace(0, 1, len(stops))
    channels = [np.interp(at, known, channel) for channel in stops.T]
    return np.stack(channels, axis=1).round().astype(np.uint8)


def palettes() -> dict[str, dict[str, list[list[int]]]]:
    """ramp → theme → level → rgb, for the browser."""
    return {
        ramp: {theme: palette(ramp, theme).tolist() for theme in get_args(Theme)}
        for ramp in get_args(Ramp)
    }


@dataclass(frozen=True)
class Scale:
    """What the colour bar shows."""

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

    def fractions(self, values: ArrayLike) -> NDArray[np.float32]:
        """How far along the bar each value lies."""
        share = ((np.asarray(values, np.float32) - self.low) / (self.high - self.low)).clip(0, 1)
        return np.sqrt(share) if self.square_root else share

    def levels(self, values: ArrayLike, mask: ArrayLike | None = None) -> Levels:
        """Indices into the palette. MASKED where `mask` is false or the value is not finite."""
        shown = np.isfinite(values) if mask is None else np.isfinite(values) & np.asarray(mask)
        return np.where(shown, self.fractions(values) * TOP_LEVEL + 0.5, MASKED).astype(np.uint8)

    def ticks(self) -> list[tuple[float, str]]:
        """(fraction of the bar, label)"""
        shares = np.array([0, 0.05, 0.25, 0.5, 1] if self.square_root else [0, 0.25, 0.5, 0.75, 1])
        values = self.low + shares * (self.high - self.low)
        style = ".0f" if max(abs(self.low), abs(self.high)) >= 20 else ".2g"
        labels = [number(value, style) for value in values]
        ticks = list(zip(self.fractions(values).tolist(), labels, strict=True))
        return ticks[::2] if 0 < self.high < 0.04 else ticks  # five like 0.0018 would touch

    def wire(self) -> dict[str, object]:
        return {"label": self.label, "ramp": self.ramp, "ticks": self.ticks()}


def number(value: float, style: str) -> str:
    """With a true minus sign."""
    return format(value, f"z{style}").replace("-", "−").replace("inf", "∞")
