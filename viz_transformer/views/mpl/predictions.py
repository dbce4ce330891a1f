"""Paints a table of predicted tokens. Each column is as wide as its longest token."""

from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from viz_transformer.views.mpl.layout import ACCENT, MUTED, POINTS, Layout
from viz_transformer.views.specs.predictions import PredictionTable, TokenPrediction
from viz_transformer.views.text import text_width

FONT, SMALL_FONT = 13, 10
ROW, MIN_WIDTH, GAP, BAR = 42, 46, 3, 2.5  # points


def draw(picture: PredictionTable, layout: Layout) -> None:
    heads = list(map(layout.render, picture.columns.labels))
    widths = [
        column_width([head, *(layout.render(cell.text) for cell in column)])
        for head, column in zip(heads, zip(*picture.cells, strict=True), strict=True)
    ]
    *lefts, right = accumulate(widths, initial=0.0)
    bottom = ROW * len(picture.rows)
    axes = layout.axes(right / POINTS, bottom / POINTS)
    axes.set(xlim=(0, right), ylim=(bottom, 0), frame_on=False)
    for row, cells in enumerate(picture.cells):
        for cell, left, width in zip(cells, lefts, widths, strict=True):
            draw_cell(axes, cell, layout.render(cell.text), left, row * ROW, width - GAP)
    middles = [left + (width - GAP) / 2 for left, width in zip(lefts, widths, strict=True)]
    axes.set_xticks(middles, heads)
    axes.set_yticks(
        [ROW * (i + 0.5) for i in range(len(picture.rows))], map(layout.render, picture.rows)
    )
    axes.tick_params(length=0, labelsize=FONT, labeltop=True, labelbottom=False)
    axes.xaxis.set_label_position("top")
    axes.set_xlabel(layout.render(picture.columns.title))
    layout.notes.append(picture.marking)


def column_width(texts: list[str]) -> float:
    return max(MIN_WIDTH, FONT * max(map(text_width, texts)) + 4 * GAP)


def draw_cell(
    axes: Axes, cell: TokenPrediction, text: str, left: float, top: float, width: float
) -> None:
    colour, height = ACCENT if cell.is_marked else MUTED, ROW - GAP
    wash = to_rgba(colour, 0.22 if cell.is_marked else 0.05)
    axes.add_artist(Rectangle((left, top), width, height, color=wash, lw=0))
    bar = (width * cell.probability, BAR)
    axes.add_artist(Rectangle((left, top + height - BAR), *bar, color=colour, lw=0))
    middle = left + width / 2
    axes.text(middle, top + 17, text, ha="center", size=FONT, in_layout=False)
    axes.text(
        middle, top + 31, cell.detail, ha="center", size=SMALL_FONT, color=MUTED, in_layout=False
    )
