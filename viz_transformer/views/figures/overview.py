"""A grid of thumbnails on paper."""

import math

from matplotlib.patches import Rectangle

from viz_transformer.views.colours import MASKED
from viz_transformer.views.figures.matrix import hatch, rgba
from viz_transformer.views.figures.sheet import ACCENT, HATCHING, Sheet
from viz_transformer.views.pictures import Overview

FILLED = 0.9  # of its place in the grid; the rest is the gap


def draw(picture: Overview, sheet: Sheet) -> None:
    columns = picture.per_row
    rows = math.ceil(len(picture.thumbnails) / columns)
    step = 1.2 if any(t and t.caption for t in picture.thumbnails) else 1.0  # from row to row
    cell = min(1.3, sheet.paper.width / columns, sheet.paper.height / rows)
    axes = sheet.axes(cell * columns, cell * rows * step)
    for index, thumbnail in enumerate(picture.thumbnails):
        if thumbnail is None:
            continue
        x, y = index % columns, index // columns * step
        if (picture.levels[index] == MASKED).any():
            hatch(axes, x, y, FILLED, FILLED)
        colours = rgba(picture.levels[index], picture.scale.ramp)
        axes.imshow(colours, extent=(x, x + FILLED, y + FILLED, y), interpolation="none")
        edge, width = (ACCENT, 2) if index == picture.selected else (HATCHING, 0.5)
        axes.add_patch(Rectangle((x, y), FILLED, FILLED, fill=False, edgecolor=edge, lw=width))
        axes.text(x + FILLED / 2, y + FILLED + 0.03, thumbnail.caption, ha="center", va="top")
        axes.text(x + FILLED - 0.03, y + 0.03, thumbnail.badge, ha="right", va="top", color=ACCENT)
        if thumbnail.off:
            axes.plot(
                [x, x + FILLED], [y, y + FILLED], [x, x + FILLED], [y + FILLED, y], c="#b42318"
            )
    axes.set(xlim=(-0.05, columns - 0.05), ylim=(rows * step - 0.05, -0.05))
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    for axis, labels, title in (
        (axes.xaxis, picture.column_labels, picture.column_title),
        (axes.yaxis, picture.row_labels, picture.row_title),
    ):
        axis.set_ticks([i + FILLED / 2 for i in range(len(labels))], map(sheet.say, labels))
        axis.set_label_text(sheet.say(title))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    sheet.notes += [f"{sign} {sheet.say(meaning)}  " for sign, meaning in picture.legend]
    sheet.colour_bar(picture.scale)
