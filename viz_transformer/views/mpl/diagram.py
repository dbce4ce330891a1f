"""Paints an architecture diagram, without the asides and the mark on the current step."""

from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from viz_transformer.views.mpl.layout import HATCHING, MUTED, POINTS, Layout
from viz_transformer.views.specs.diagram import Diagram, DiagramShape
from viz_transformer.views.text import text_width

FONT = 11


def draw(picture: Diagram, layout: Layout) -> None:
    shapes = [shape for shape in picture.shapes if shape.role != "aside"]
    left, top, width, height = replace(picture, shapes=shapes).bounds
    axes = layout.axes(width / POINTS, height / POINTS)
    axes.set(xlim=(left, left + width), ylim=(top + height, top))
    axes.set_axis_off()
    for shape in shapes:
        draw_shape(axes, shape, layout.render(shape.label))
    for points in picture.arrows:
        tip = "-|>,head_length=4,head_width=2.5"
        axes.add_artist(FancyArrowPatch(path=Path(points), arrowstyle=tip, color=MUTED, lw=0.9))


def draw_shape(axes: Axes, shape: DiagramShape, label: str) -> None:
    if shape.role != "name":
        colour = shape.colour or HATCHING
        corner, rounded = (shape.x, shape.y), "round,pad=0,rounding_size=5"
        box = FancyBboxPatch(corner, shape.width, shape.height, boxstyle=rounded, edgecolor=colour)
        box.set_facecolor(to_rgba(colour, 0.2) if shape.role == "box" else "none")
        axes.add_artist(box)
    if shape.role == "frame":
        axes.text(shape.x + 7, shape.y + 10, label, va="center", size=FONT, color=MUTED)
    else:
        middle = (shape.x + shape.width / 2, shape.y + shape.height / 2)
        size = min(FONT, (shape.width - 8) / text_width(label))
        axes.text(*middle, label, ha="center", va="center_baseline", size=size)
