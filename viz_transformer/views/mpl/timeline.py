"""Paints attention over audio: the spectrogram, and the rows under it on one time axis."""

import numpy as np
from matplotlib.axes import Axes

from viz_transformer.strings import Message
from viz_transformer.views.mpl.layout import ACCENT, Layout
from viz_transformer.views.mpl.matrix import hatch, label_rows, rgba
from viz_transformer.views.pooling import max_pool
from viz_transformer.views.specs.colours import TOP_LEVEL
from viz_transformer.views.specs.media import Timeline

STRIP, GAP, ROW = 1.15, 0.08, 0.3  # inches
DOTS = 150  # cells an inch; where there are more, the strongest is drawn


def draw(picture: Timeline, layout: Layout) -> None:
    rows, columns = picture.values.shape
    height = min(ROW * rows, layout.preset.height - STRIP)
    width = (
        layout.preset.width if picture.row_start is None else min(layout.preset.width, 1.3 * height)
    )
    axes = layout.axes(width := max(width, 3), height)
    start, end = picture.start, picture.start + columns * picture.step
    top, bottom = -0.5, rows - 0.5
    if picture.row_start is not None:
        top, bottom = picture.row_start, picture.row_start + rows * picture.step
    else:
        label_rows(axes, picture, height / rows, layout)
    colours = rgba(max_pool(picture.levels(), round(DOTS * width)), picture.scale.ramp)
    axes.imshow(colours, extent=(start, end, bottom, top), aspect="auto", interpolation="nearest")
    if picture.removed:
        hatch(axes, start, top, end - start, bottom - top)
    if picture.row is not None:
        edges = top + (bottom - top) * np.array([picture.row, picture.row + 1]) / rows
        axes.axhspan(*edges, fill=False, color=ACCENT)
    if picture.column is not None:
        axes.axvline(start + (picture.column + 0.5) * picture.step, color=ACCENT, lw=1)
    axes.set(xlabel=layout.render(picture.columns.title), ylabel=layout.render(picture.rows.title))
    strip = layout.figure.add_axes((0, 1 + GAP / height, 1, STRIP / height))
    draw_spectrogram(strip, picture, layout)
    layout.colour_bar(picture.scale)


def draw_spectrogram(axes: Axes, picture: Timeline, layout: Layout) -> None:
    edges = picture.start + np.arange(picture.values.shape[1] + 1) * picture.step
    extent = (edges[0], edges[-1], 0, 1)
    axes.imshow(picture.spectrogram, "Greys", aspect="auto", vmin=0, vmax=TOP_LEVEL, extent=extent)
    axes.set(xticks=[], yticks=[], xlim=extent[:2], ylim=(0, 1))
    axes.set_ylabel(layout.render(Message("viewer.spectrogram")), size=10)
    if picture.row is None or picture.removed:
        return
    seconds, strongest = picture.peaks[picture.row].tolist()
    heights = picture.values[picture.row] / (strongest or 1)
    axes.stairs(0.9 * heights, edges, fill=True, color=ACCENT, alpha=0.75)
    token, weight = picture.rows.labels[picture.row], f"{strongest:#.3g}"
    label = layout.render(Message("picture.peak", token=token, weight=weight, seconds=seconds))
    peak = seconds + picture.step / 2
    label = f"← {label}" if peak < edges[0] else f"{label} →" if peak > edges[-1] else label
    side = "left" if peak < edges.mean() else "right"
    place = (peak if edges[0] < peak < edges[-1] else edges[0 if side == "left" else -1], 0.9)
    offset, background = (8 if side == "left" else -8, 0), {"facecolor": "white", "pad": 2, "lw": 0}
    name = axes.annotate(label, place, offset, textcoords="offset points")
    name.set(color=ACCENT, horizontalalignment=side, verticalalignment="top", bbox=background)
