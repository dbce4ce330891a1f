"""The figure around a picture's axes: fonts, title, colour bar, notes and the size presets.

A painter asks for axes of the size that it needs and lets its labels spill over. The figure is
cropped to fit afterwards, so nothing is ever clipped.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import pylopdf_fonts_zh_cn
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from viz_transformer.strings import Language, Text, render
from viz_transformer.views.mpl.restyle import make_grey, scale_down
from viz_transformer.views.specs.base import Picture, Preset
from viz_transformer.views.specs.colours import Scale, palette
from viz_transformer.views.text import text_width

INK, MUTED, ACCENT, LINE, HATCHING = "#182033", "#5b6579", "#d4560a", "#dde2eb", "#c3c9d4"
FONTS = ("DejaVu Sans", "Noto Sans SC")  # both come with packages, so every machine has them
# For Korean, emoji, Devanagari and Thai, if installed. matplotlib cannot draw bitmap emoji.
SYSTEM_FONTS = (
    *("Malgun Gothic", "Segoe UI Emoji", "Nirmala UI", "Leelawadee UI"),  # Windows
    "Arial Unicode MS",  # macOS
    *("Noto Sans CJK JP", "Noto Emoji", "Noto Sans Devanagari", "Noto Sans Thai"),
)
POINTS = 72  # in an inch
MIN_NOTE_WIDTH = 6.0  # inches
MARGIN = 0.2


@dataclass(frozen=True)
class PresetSizes:
    """Lengths are in inches, before any scaling down."""

    width: float = 10.5  # of the picture itself, without its labels
    height: float = 10.5
    smallest_font: float = 7.0
    final_width: float | None = None  # the whole figure is scaled down to fit this
    aspect: float | None = None  # the whole figure is padded to this width ÷ height
    grey: bool = False


PRESETS: dict[Preset, PresetSizes] = {
    "fit": PresetSizes(),
    "slide": PresetSizes(width=10.5, height=5.2, smallest_font=8, aspect=16 / 9),
    "column": PresetSizes(width=4.2, height=6, smallest_font=9.5, final_width=3.4),
    "grey": PresetSizes(grey=True),
}


@cache
def families() -> list[str]:
    """A character is drawn in the first that has it."""
    font_manager.fontManager.addfont(pylopdf_fonts_zh_cn.sans_path())
    installed = font_manager.get_font_names()
    return [*FONTS, *(name for name in SYSTEM_FONTS if name in installed)]


@cache
def is_drawable(character: str) -> bool:
    fonts = (font_manager.get_font(font_manager.findfont(name)) for name in families())
    return character == "\n" or any(font.get_char_index(ord(character)) for font in fonts)


def style() -> Any:
    return {
        "font.family": families(),
        "font.size": 11,
        "text.parse_math": False,  # a token may be "$$"
        "text.usetex": False,
        "text.color": INK,
        "axes.edgecolor": HATCHING,
        "axes.labelcolor": MUTED,
        "xtick.color": INK,
        "ytick.color": INK,
        "hatch.color": HATCHING,
        "hatch.linewidth": 0.6,
    }


def wrapped(text: str, width: float) -> str:
    """Broken at spaces and between Chinese characters into lines of `width` text_width."""
    lines = [""]
    for piece in re.findall(r"[!-~]{1,30} *|.[，。；：）]*", text):
        if lines[-1] and text_width(lines[-1] + piece.rstrip()) * 0.92 > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


class Layout:
    def __init__(
        self, picture: Picture, language: Language, preset: PresetSizes = PRESETS["fit"]
    ) -> None:
        self.picture, self.language, self.preset = picture, language, preset
        self.notes = list(picture.notes)
        self.figure = Figure(facecolor="white")
        FigureCanvasAgg(self.figure)

    def render(self, text: Text) -> str:
        """In the figure's language. A character without a glyph is named, never an empty box."""
        characters = render(text, self.language)
        return "".join(c if is_drawable(c) else f"U+{ord(c):04X}" for c in characters)

    def axes(self, width: float, height: float) -> Axes:
        """The picture's own area, in inches."""
        self.figure.set_size_inches(width, height)
        return self.figure.add_axes((0, 0, 1, 1))

    def colour_bar(self, scale: Scale, below: bool = False) -> None:
        if not scale.ticks:
            self.notes.append(scale.label)
            return
        width, height = self.figure.get_size_inches()
        tall = min(max(height, 1.8), 3.5)
        place = ((self.used().x1 + 0.25) / width, 1 - tall / height, 0.16 / width, tall / height)
        if below:
            place = (0, (self.used().y0 - 0.34) / height, 3.2 / width, 0.14 / height)
        colours = ListedColormap(palette(scale.ramp, "light") / 255)
        axes, side = self.figure.add_axes(place), "horizontal" if below else "vertical"
        bar = self.figure.colorbar(ScalarMappable(cmap=colours), axes, orientation=side)
        fractions, labels = zip(*scale.ticks, strict=True)
        bar.set_ticks(fractions, labels=labels, fontsize=10)
        bar.set_label(self.render(scale.label))

    def used(self) -> Bbox:
        return self.figure.get_tightbbox()

    def write(self, x: float, y: float, text: str, **font: Any) -> None:
        """At a position in inches."""
        width, height = self.figure.get_size_inches()
        self.figure.text(x / width, y / height, text, **font)

    def finish(self) -> Bbox:
        """Add the title above and the notes below, and give the bounding box to save."""
        used, picture = self.used(), self.picture
        top = used.y1 + 0.15
        parts = filter(None, [picture.subtitle, picture.model])
        if subtitle := " · ".join(map(self.render, parts)):
            self.write(used.x0, top, subtitle, size=12, color=MUTED, va="bottom")
            top += 0.26
        self.write(used.x0, top, self.render(picture.title), size=16, va="bottom")
        notes = " ".join(map(self.render, self.notes))
        lines = wrapped(notes, max(used.width, MIN_NOTE_WIDTH) * POINTS / 10)
        self.write(used.x0, used.y0 - 0.15, lines, size=10, color=ACCENT, va="top")
        if self.preset.grey:
            make_grey(self.figure)
        return self.crop()

    def crop(self) -> Bbox:
        wanted = self.preset.final_width
        if wanted:
            # Text does not shrink exactly in proportion, so once is not quite enough.
            for _ in range(3):
                scale_down(self.figure, min(1, 0.97 * wanted / self.used().width))
        used = self.used().padded(0.03 if wanted else MARGIN)
        width, height = max(used.width, wanted or 0), used.height
        if aspect := self.preset.aspect:
            width, height = max(width, height * aspect), max(height, width / aspect)
        return used.expanded(width / used.width, height / used.height)
