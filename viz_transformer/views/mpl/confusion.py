"""Paints a confusion matrix, which grows with its classes until each has a legible label."""

from dataclasses import replace

from viz_transformer.views.mpl import matrix
from viz_transformer.views.mpl.layout import PRESETS, Layout
from viz_transformer.views.specs.confusion import Confusion

MIN_CELL = 0.15  # inches
MAX_SIDE = 24.0


def draw(picture: Confusion, layout: Layout) -> None:
    if layout.preset.height == PRESETS["fit"].height:  # a slide or a column has a fixed size
        side = min(MAX_SIDE, max(layout.preset.height, MIN_CELL * len(picture.values)))
        layout.preset = replace(layout.preset, width=side, height=side)
    matrix.draw(picture, layout)
