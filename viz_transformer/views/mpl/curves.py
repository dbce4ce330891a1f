"""Paints a line chart."""

from matplotlib.ticker import FuncFormatter, NullFormatter

from viz_transformer.views.mpl.layout import LINE, Layout
from viz_transformer.views.specs.curves import Curves
from viz_transformer.views.text import format_number

MARKERS = "os^Dvx+*"  # they tell the curves apart where colour cannot


def draw(picture: Curves, layout: Layout) -> None:
    axes = layout.axes(min(7.0, layout.preset.width), 3.8)
    lines = [
        axes.plot(
            curve.x,
            curve.y,
            color=colour,
            linestyle="--" if curve.dashed else "-",
            linewidth=6 if curve.highlighted else 1.5,
            alpha=0.55 if curve.highlighted else 1,
            marker=MARKERS[index % len(MARKERS)] if curve.markers or layout.preset.grey else "",
            markevery=1 if curve.markers else 0.1,
            markersize=4,
        )[0]
        for index, (curve, colour) in enumerate(zip(picture.curves, picture.colours, strict=True))
    ]
    axes.set(
        xscale="log" if picture.log_x else "linear", yscale="log" if picture.log_y else "linear"
    )
    if picture.y_range:
        axes.set_ylim(picture.y_range)
    if picture.x_ticks:
        axes.set_xticks(picture.x_ticks)
        axes.set_xticks([], minor=True)
    if picture.y_ticks:
        axes.set_yticks(picture.y_ticks)
        axes.set_yticks([], minor=True)
    for axis, title in ((axes.xaxis, picture.x_title), (axes.yaxis, picture.y_title)):
        axis.set_label_text(layout.render(title))
        # The default for a logarithmic axis is written as TeX, which is switched off.
        axis.set_major_formatter(FuncFormatter(lambda value, _: format_number(value, ".6g")))
        axis.set_minor_formatter(NullFormatter())
    if picture.x_labels:
        axes.set_xticklabels(list(map(layout.render, picture.x_labels)))
    axes.grid(color=LINE)
    axes.spines[["top", "right"]].set_visible(False)
    if len(lines) > 1:
        names = [layout.render(curve.name) for curve in picture.curves]
        axes.legend(lines, names, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
