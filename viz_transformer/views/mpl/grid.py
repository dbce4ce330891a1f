"""A matrix with numbered axes, on paper."""

from matplotlib.ticker import MaxNLocator

from viz_transformer.views.mpl.matrix import label_rows, rgba
from viz_transformer.views.mpl.sheet import Sheet
from viz_transformer.views.specs.grid import Grid

WIDTH, HEIGHT = 7.5, 5.5  # inches, unless the paper is smaller


def draw(picture: Grid, sheet: Sheet) -> None:
    (rows, columns), (top, left) = picture.values.shape, picture.origin
    width = min(HEIGHT if rows == columns else WIDTH, sheet.paper.width)
    height = min(HEIGHT, sheet.paper.height, width)
    axes = sheet.axes(height if rows == columns else width, height)
    extent = (left - 0.5, left + columns - 0.5, top + rows - 0.5, top - 0.5)
    colours = rgba(picture.levels(), picture.scale.ramp)
    axes.imshow(colours, aspect="auto", interpolation="none", extent=extent)
    for axis, title in ((axes.xaxis, picture.columns.title), (axes.yaxis, picture.rows.title)):
        axis.set_label_text(sheet.say(title))
        axis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    if picture.named_rows:
        label_rows(axes, picture, height / rows, sheet)
    sheet.colour_bar(picture.scale)
