"""Paints a grid of thumbnails."""

import math
from typing import Any

from matplotlib.patches import Rectangle

from viz_transformer.views.mpl.layout import ACCENT, HATCHING, MUTED, POINTS, Layout
from viz_transformer.views.mpl.matrix import hatch, rgba
from viz_transformer.views.mpl.overlay import tinted
from viz_transformer.views.specs.colours import MASKED
from viz_transformer.views.specs.overview import REMOVED, Overview

PHOTO_PIXELS = 160  # across a thumbnail
FILLED = 0.9  # of its cell in the grid; the rest is the gap


def draw(picture: Overview, layout: Layout) -> None:
    columns = picture.per_row
    rows = math.ceil(len(picture.thumbnails) / columns)
    step = 1.2 if picture.caption_width else 1.0  # from row to row
    cell = min(1.3, layout.preset.width / columns, layout.preset.height / rows)
    photo = picture.backdrop
    tall = min(1.5, photo.pixels.shape[0] / photo.pixels.shape[1]) if photo else 1
    axes = layout.axes(cell * columns, cell * rows * step * tall)
    size = min(11, 0.95 * cell * POINTS / max(picture.caption_width, 1))
    caption: dict[str, Any] = {"ha": "center", "va": "top", "size": size}
    for index, thumbnail in enumerate(picture.thumbnails):
        if thumbnail is None:
            continue
        x, y = index % columns, index // columns * step
        if (picture.levels[index] == MASKED).any():
            hatch(axes, x, y, FILLED, FILLED)
        colours: Any = rgba(picture.levels[index], picture.scale.ramp)
        if photo and not thumbnail.removed:
            colours = tinted(photo, picture.levels[index], PHOTO_PIXELS)
        extent = (x, x + FILLED, y + FILLED, y)
        axes.imshow(colours, extent=extent, aspect="auto", interpolation="none")
        edge, width = (ACCENT, 2) if index == picture.selected else (HATCHING, 0.5)
        axes.add_patch(Rectangle((x, y), FILLED, FILLED, fill=False, edgecolor=edge, lw=width))
        axes.text(x + FILLED / 2, y + FILLED + 0.03, thumbnail.caption, **caption)
        axes.text(x + FILLED - 0.03, y + 0.03, thumbnail.badge, ha="right", va="top", color=ACCENT)
        if thumbnail.removed:
            middle, size = (x + FILLED / 2, y + FILLED / 2), 30 * cell
            axes.text(*middle, REMOVED, ha="center", va="center", size=size, color=MUTED)
        if thumbnail.ablated:
            axes.plot(
                [x, x + FILLED], [y, y + FILLED], [x, x + FILLED], [y + FILLED, y], c="#b42318"
            )
    axes.set(xlim=(-0.05, columns - 0.05), ylim=(rows * step - 0.05, -0.05))
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    for axis, labels, title, apart in (
        (axes.xaxis, picture.column_labels, picture.column_title, 1),
        (axes.yaxis, picture.row_labels, picture.row_title, step),
    ):
        axis.set_ticks(
            [i * apart + FILLED / 2 for i in range(len(labels))], map(layout.render, labels)
        )
        axis.set_label_text(layout.render(title))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    layout.notes += [f"{sign} {layout.render(meaning)}  " for sign, meaning in picture.legend]
    layout.colour_bar(picture.scale)
