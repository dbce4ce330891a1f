"""Paints pictures to PNG, SVG and PDF with matplotlib, which needs no browser.

Each kind of picture has a module of its name here, with `draw(picture, sheet)`.
"""

import io
import threading
from importlib import import_module

import matplotlib

from viz_transformer.strings import Language
from viz_transformer.views.figures.sheet import Sheet, style
from viz_transformer.views.pictures import Picture

DOTS_PER_INCH = 200

_painting = threading.Lock()  # matplotlib's settings and fonts are shared by all threads


def paint(picture: Picture, file_format: str, language: Language = "en") -> bytes:
    painter = import_module(f"{__name__}.{picture.kind}")
    with _painting, matplotlib.rc_context(style()):
        sheet = Sheet(picture, language)
        painter.draw(picture, sheet)
        file = io.BytesIO()
        sheet.figure.savefig(
            file, format=file_format, dpi=DOTS_PER_INCH, bbox_inches=sheet.finish()
        )
    return file.getvalue()
