"""Paints a matrix with numbered axes."""

from matplotlib.ticker import MaxNLocator

from viz_transformer.views.mpl.layout import Layout
from viz_transformer.views.mpl.matrix import label_rows, rgba
from viz_transformer.views.specs.matrix import Grid

WIDTH, HEIGHT = 7.5, 5.5  # inches, unless the preset is smaller


def draw(picture: Grid, layout: Layout) -> None:
    (rows, columns), (top, left) = picture.values.shape, picture.origin
    width = min(HEIGHT if rows == columns else WIDTH, layout.preset.width)
    height = min(HEIGHT, layout.preset.height, width)
    axes = layout.axes(height if rows == columns else width, height)
    extent = (left - 0.5, left + columns - 0.5, top + rows - 0.5, top - 0.5)
    colours = rgba(picture.levels(), picture.scale.ramp)
    axes.imshow(colours, aspect="auto", interpolation="none", extent=extent)
    for axis, title in ((axes.xaxis, picture.columns.title), (axes.yaxis, picture.rows.title)):
        axis.set_label_text(layout.render(title))
        axis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    if picture.named_rows:
        label_rows(axes, picture, height / rows, layout)
    layout.colour_bar(picture.scale)
