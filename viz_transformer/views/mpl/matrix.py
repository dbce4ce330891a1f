"""Paints a matrix, in each of its three views."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from numpy.typing import NDArray

from viz_transformer.strings import Message
from viz_transformer.views.mpl.layout import ACCENT, INK, MUTED, POINTS, Layout
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import MASKED, TOP_LEVEL, Levels, Ramp, is_dark, palette
from viz_transformer.views.specs.matrix import Matrix
from viz_transformer.views.text import format_number, text_width

MAX_CELL = 0.6  # inches
MAX_FONT = 15.0


def draw(picture: Matrix, layout: Layout) -> None:
    {"heatmap": draw_heatmap, "lines": draw_lines, "text": draw_text}[picture.view](picture, layout)
    if picture.view != "lines" and not picture.removed and (picture.levels() == MASKED).any():
        layout.notes.append(Message("picture.hatched"))
    layout.colour_bar(picture.scale)


def rgba(levels: Levels, ramp: Ramp) -> NDArray[np.float64]:
    """Masked cells are clear, so that the hatching behind them shows."""
    colours = np.zeros((MASKED + 1, 4))
    colours[:MASKED, :3], colours[:MASKED, 3] = palette(ramp, "light") / 255, 1
    return colours[levels]


def ink_on(colour: NDArray[np.float64]) -> str:
    return "white" if colour[3] and is_dark(255 * colour[:3]) else INK


class Ticks(NamedTuple):
    indices: list[int]
    texts: list[str]
    size: float
    every: int  # 1 if none is left out
    marked: int | None

    def highlight(self, written: Sequence[Text]) -> None:
        if self.marked is not None:
            written[self.indices.index(self.marked)].set(color=ACCENT)

    @property
    def tick_length(self) -> float:
        """Where labels are left out, a tick says whose each one is."""
        return 0 if self.every == 1 else 3


def fit_labels(axis: Axis, step: float, layout: Layout, marked: int | None) -> Ticks:
    """The labels that fit at `step` inches apart. The marked one is always among them."""
    every = math.ceil(layout.preset.smallest_font / (0.8 * step * POINTS))
    thinned = Message("picture.thinned")
    if every > 1 and axis.is_numbered:
        every = 2 ** math.ceil(math.log2(0.5 / step))  # half an inch holds any number, unrotated
    elif every > 1 and thinned not in layout.notes:
        layout.notes.append(thinned)
    indices = list(range(0, len(axis.labels), every))
    if marked is not None:
        indices = sorted([marked, *(index for index in indices if abs(index - marked) >= every)])
    size = min(MAX_FONT, 0.8 * step * every * POINTS)
    return Ticks(
        indices, [layout.render(axis.labels[index]) for index in indices], size, every, marked
    )


def label_rows(axes: Axes, picture: Matrix, step: float, layout: Layout) -> None:
    labels = fit_labels(picture.rows, step, layout, picture.row)
    axes.set_yticks(labels.indices, labels.texts, fontsize=labels.size)
    axes.yaxis.set_tick_params(length=labels.tick_length)
    labels.highlight(axes.get_yticklabels())


def hatch(axes: Axes, x: float, y: float, width: float, height: float) -> None:
    axes.add_patch(Rectangle((x, y), width, height, hatch="////", fill=False, lw=0, zorder=-1))


def draw_heatmap(picture: Matrix, layout: Layout) -> None:
    rows, columns = picture.values.shape
    cell = min(MAX_CELL, layout.preset.width / columns, layout.preset.height / rows)
    cell_width = max(cell, min(MAX_CELL, 2 / columns))
    cell_height = max(cell, min(0.3, 2 / rows))
    axes = layout.axes(cell_width * columns, cell_height * rows)
    levels = picture.levels()
    colours = rgba(levels, picture.scale.ramp)
    if (levels == MASKED).any():
        hatch(axes, -0.5, -0.5, columns, rows)
    if cell >= 0.15:  # real rectangles, which no PDF reader blurs
        edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
        axes.pcolormesh(*edges, colours, edgecolor="white", linewidth=0.4)
    else:
        axes.imshow(colours, aspect="auto", interpolation="none")
    axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))

    label_rows(axes, picture, cell_height, layout)
    axes.set_ylabel(layout.render(picture.rows.title))
    label_columns(axes, picture, cell_width, layout)
    write_values(axes, picture, colours, cell, layout)
    if picture.row is not None:
        axes.axhspan(picture.row - 0.5, picture.row + 0.5, fill=False, color=ACCENT)
    if picture.column is not None:
        axes.axvspan(picture.column - 0.5, picture.column + 0.5, fill=False, color=ACCENT)


def label_columns(axes: Axes, picture: Matrix, step: float, layout: Layout) -> None:
    """Horizontal where a label fits. Otherwise CJK is stacked upright, and the rest is rotated."""
    fitted = fit_labels(picture.columns, step, layout, picture.column)
    labels, size, room = fitted.texts, fitted.size, step * fitted.every * POINTS - 2
    # A character without a glyph is written as U+XXXX, which must not be stacked.
    is_cjk = picture.columns.upright
    upright = [
        is_cjk[i] and "U" not in label for i, label in zip(fitted.indices, labels, strict=True)
    ]
    # A lone </s> is rotated, and does not shrink a whole Chinese sentence.
    deciding = list(compress(labels, upright)) if 2 * sum(upright) > len(labels) else labels
    size = max(min(size, 11), min(size, room / max(1, *map(text_width, deciding))))
    fits = [len(label) == 1 or text_width(label) * size <= room + 0.01 for label in labels]
    stacked = [
        "\n".join(label) if up and not fit else label
        for label, up, fit in zip(labels, upright, fits, strict=True)
    ]
    axes.xaxis.tick_top()
    axes.set_xticks(fitted.indices, stacked, fontsize=size)
    slanted = not any(upright) and not all(fits) and room > 1.4 * size
    for text, up, fit in zip(axes.get_xticklabels(), upright, fits, strict=True):
        if slanted:
            text.set(rotation=50, ha="left", va="center", rotation_mode="anchor")
        elif not up and not fit:
            text.set(rotation=90)
    axes.xaxis.set_tick_params(pad=7 if slanted else 3.5, length=fitted.tick_length)
    fitted.highlight(axes.get_xticklabels())
    axes.xaxis.set_label_position("top")
    axes.set_xlabel(layout.render(picture.columns.title), labelpad=8)


def write_values(
    axes: Axes, picture: Matrix, colours: NDArray[np.float64], cell: float, layout: Layout
) -> None:
    if cell < 0.3:
        return
    cells = {
        (row, column): format_number(value, f".{picture.decimals}f")
        for (row, column), value in np.ndenumerate(picture.values)
        if colours[row, column, 3] or np.isinf(value)
    }
    size = min(11, 0.85 * cell * POINTS / max(map(text_width, cells.values()), default=1))
    if size < layout.preset.smallest_font:
        return
    faint = picture.levels() < picture.scale.faint_level
    for (row, column), text in cells.items():
        ink = "#98a1b2" if faint[row, column] else ink_on(colours[row, column])
        axes.text(column, row, text, ha="center", va="center", size=size, color=ink, clip_on=True)


def draw_lines(picture: Matrix, layout: Layout) -> None:
    height = min(0.42 * max(picture.values.shape), layout.preset.height)
    axes = layout.axes(min(max(4.0, 0.6 * height), 0.7 * layout.preset.width), height)
    axes.set(xlim=(0, 1), ylim=(1, 0))
    axes.axis("off")
    heights = [(np.arange(count) + 0.5) / count for count in picture.values.shape]
    levels = picture.levels()
    drawn = (levels >= picture.faintest_line()) & (levels != MASKED)
    rows, columns = drawn.nonzero()
    order = levels[drawn].argsort()  # the strongest go on top
    rows, columns, strengths = rows[order], columns[order], levels[drawn][order]
    colours = rgba(strengths, picture.scale.ramp)
    if picture.row is not None or picture.column is not None:
        colours[(rows != picture.row) & (columns != picture.column), 3] = 0.12
    ends = [[(0, heights[0][r]), (1, heights[1][c])] for r, c in zip(rows, columns, strict=True)]
    thickest = min(4.5, height * POINTS / max(levels.shape) / 4)
    widths = 0.5 + thickest * strengths.astype(float) / TOP_LEVEL
    axes.add_collection(LineCollection(ends, colors=colours, linewidths=widths))
    sides = (
        (picture.rows, picture.row, -0.02, "right"),
        (picture.columns, picture.column, 1.02, "left"),
    )
    for (axis, marked, x, align), ys in zip(sides, heights, strict=True):
        labels = fit_labels(axis, height / len(ys), layout, marked)
        written = [
            axes.text(x, ys[index], text, ha=align, va="center", size=labels.size)
            for index, text in zip(labels.indices, labels.texts, strict=True)
        ]
        labels.highlight(written)
        axes.text(
            x, -0.08 / height, layout.render(axis.title), ha="center", va="bottom", color=MUTED
        )


def draw_text(picture: Matrix, layout: Layout) -> None:
    row = picture.row or 0
    labels = [layout.render(label) for label in picture.columns.labels]
    size = 20 if len(labels) <= 40 else 12
    line_height = 2.3 * size / POINTS
    widths = [(max(text_width(label), 1.5) + 0.5) * size / POINTS for label in labels]
    places = flow(widths, layout.preset.width)
    lines = places[-1][1] + 1
    width = max(x + own for (x, _), own in zip(places, widths, strict=True))
    axes = layout.axes(width, lines * line_height)
    axes.set(xlim=(width, 0) if picture.columns.right_to_left else (0, width), ylim=(lines, 0))
    axes.axis("off")
    token = picture.rows.labels[row]
    which = f"#{picture.rows.position(row)}  " if picture.rows.labels.count(token) > 1 else ""
    query = f"{layout.render(picture.rows.title)}  ▸  {which}{layout.render(token)}"
    axes.text(
        0,
        1 + 0.1 / (lines * line_height),
        query,
        transform=axes.transAxes,
        color=ACCENT,
        size=14,
        va="bottom",
    )
    colours = rgba(picture.levels()[row], picture.scale.ramp)
    for column, ((x, line), own, colour) in enumerate(zip(places, widths, colours, strict=True)):
        axes.add_patch(Rectangle((x, line), own - 0.04, 0.92, facecolor=colour))
        if not colour[3]:
            hatch(axes, x, line, own - 0.04, 0.92)
        value = format_number(picture.values[row, column], ".3f") if colour[3] else "–"
        for y, text, share in ((0.5, labels[column], 1), (0.82, value, 0.5)):
            middle = x + own / 2 - 0.02
            axes.text(middle, line + y, text, ha="center", size=size * share, color=ink_on(colour))


def flow(widths: Sequence[float], room: float) -> list[tuple[float, int]]:
    """(x, line) for boxes that are set like words in a paragraph."""
    places, x, line = [], 0.0, 0
    for width in widths:
        if x and x + width > room:
            x, line = 0.0, line + 1
        places.append((x, line))
        x += width
    return places
