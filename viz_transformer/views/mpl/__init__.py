"""Paints pictures to PNG, SVG and PDF with matplotlib, which needs no browser.

Each kind of picture has a module of its name here, with `draw(picture, layout)`.
"""

import io
import threading
from dataclasses import replace
from importlib import import_module

import matplotlib

from viz_transformer.strings import Language
from viz_transformer.views.mpl.layout import PRESETS, Layout, style
from viz_transformer.views.specs.base import Picture, Preset

DOTS_PER_INCH = 200
MIN_PIXELS = 1600  # across, so that a narrow column's PNG is sharp in print

_painting = threading.Lock()  # matplotlib's settings and fonts are shared by all threads


def paint(picture: Picture, file_format: str, language: Language, preset: Preset) -> bytes:
    scale = getattr(picture, "scale", None)
    if preset == "grey" and scale and scale.ramp == "diverging":  # its ends are equally dark
        picture = replace(picture, scale=replace(scale, ramp="sequential"))  # type: ignore[call-arg]
    painter = import_module(f"{__name__}.{picture.kind}")
    with _painting, matplotlib.rc_context(style()):
        layout = Layout(picture, language, PRESETS[preset])
        painter.draw(picture, layout)
        file, box = io.BytesIO(), layout.finish()
        dpi = MIN_PIXELS / box.width if preset == "column" else DOTS_PER_INCH
        layout.figure.savefig(file, format=file_format, dpi=dpi, bbox_inches=box)
    return file.getvalue()
