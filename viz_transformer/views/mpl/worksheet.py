"""Paints a worksheet, in about the proportions of an A4 page."""

import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.patches import Rectangle

from viz_transformer.views.mpl.layout import MUTED, POINTS, Layout
from viz_transformer.views.specs.worksheet import Worksheet, WorksheetGrid
from viz_transformer.views.text import format_number, text_width

PER_LINE = 4
CELL_WIDTH, CELL_HEIGHT = 0.42, 0.29  # inches
PLACE_WIDTH, INDENT = 2.2, 0.42
HEADING, NAME, LABELS, GAP = 0.26, 0.24, 0.17, 0.1


def draw(picture: Worksheet, layout: Layout) -> None:
    axes, y = layout.axes(1, 1), 0.0
    for section in picture.sections:
        axes.text(0, y + 0.04, layout.render(section.heading), size=10.5, va="top")
        y += HEADING
        for start in range(0, len(section.grids), PER_LINE):
            line = section.grids[start : start + PER_LINE]
            top = y + NAME + LABELS * any(grid.columns for grid in line)
            for index, grid in enumerate(line):
                x = INDENT + index * PLACE_WIDTH
                write_name(axes, layout.render(grid.name), x, y + 0.16)
                draw_grid(axes, grid, x, top, layout)
            y = top + CELL_HEIGHT * max(len(grid.values) for grid in line) + GAP
    layout.figure.set_size_inches(PER_LINE * PLACE_WIDTH, y)
    axes.set(xlim=(0, PER_LINE * PLACE_WIDTH), ylim=(y, 0))
    axes.axis("off")


def write_name(axes: Axes, name: str, x: float, y: float) -> None:
    """W_Q with a real subscript. Names are our own formulas, never a user's text."""
    axes.text(x, y, re.sub(r"_(\w)", r"$_{\\mathrm{\1}}$", name), size=10, parse_math=True)


def draw_grid(axes: Axes, grid: WorksheetGrid, x: float, y: float, layout: Layout) -> None:
    style = ".0f" if (grid.values == grid.values.round()).all() else ".2f"
    longest = max(text_width(format_number(value, style)) for value in grid.values.flat)
    size, cells = min(10, 0.85 * CELL_WIDTH * POINTS / longest), []
    for (row, column), value in np.ndenumerate(grid.values):
        left, top = x + column * CELL_WIDTH, y + row * CELL_HEIGHT
        cells.append(Rectangle((left, top), CELL_WIDTH, CELL_HEIGHT))
        if not np.isnan(value):
            middle = (left + CELL_WIDTH / 2, top + CELL_HEIGHT / 2)
            axes.text(
                *middle, format_number(value, style), size=size, ha="center", va="center_baseline"
            )
    axes.add_collection(PatchCollection(cells, facecolor="none", edgecolor=MUTED, linewidth=0.5))
    small = {"size": 8.5, "color": MUTED}
    for row, label in enumerate(grid.rows):
        middle_y = y + (row + 0.5) * CELL_HEIGHT
        axes.text(x - 0.05, middle_y, layout.render(label), small, ha="right", va="center_baseline")
    for column, label in enumerate(grid.columns):
        axes.text(
            x + (column + 0.5) * CELL_WIDTH, y - 0.05, layout.render(label), small, ha="center"
        )
