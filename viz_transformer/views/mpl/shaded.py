"""Paints a text shaded by its scores, wrapped like a paragraph."""

from matplotlib.patches import Rectangle

from viz_transformer.views.mpl.layout import MUTED, POINTS, Layout
from viz_transformer.views.mpl.matrix import flow, ink_on, rgba
from viz_transformer.views.specs.shaded import ShadedText
from viz_transformer.views.text import text_width

GAP = 0.03  # inches, between tokens
NAME_FONT = 12


def draw(picture: ShadedText, layout: Layout) -> None:
    labels, numbers = [*map(layout.render, picture.tokens.labels)], picture.numbers
    is_lone = not picture.names
    size = 18 if is_lone and len(labels) <= 40 else 12
    small = max(size / 2, layout.preset.smallest_font)
    widths = [
        max((text_width(label) + 0.5) * size, (text_width(number) + 0.5) * small * is_lone) / POINTS
        for label, number in zip(labels, numbers[0], strict=True)
    ]
    places = flow(widths, layout.preset.width)
    line_height = (1.7 * size + 1.3 * small * is_lone) / POINTS
    text_height = (places[-1][1] + 1) * line_height
    step = text_height + (0 if is_lone else 0.2)
    width = max(x + own for (x, _), own in zip(places, widths, strict=True))
    axes = layout.axes(width, height := step * (len(numbers) - 1) + text_height)
    axes.set(xlim=(width, 0) if picture.tokens.right_to_left else (0, width), ylim=(height, 0))
    axes.axis("off")
    for row, colours in enumerate(rgba(picture.levels, picture.scale.ramp)):
        for column, ((x, line), own) in enumerate(zip(places, widths, strict=True)):
            top, colour = row * step + line * line_height, colours[column]
            axes.add_artist(Rectangle((x, top), own - GAP, line_height - GAP, facecolor=colour))
            middle, style = x + (own - GAP) / 2, {"ha": "center", "color": ink_on(colour)}
            baseline = top + 1.15 * size / POINTS
            axes.text(middle, baseline, labels[column], style, size=size, in_layout=False)
            if is_lone:
                baseline += (0.3 * size + small) / POINTS
                axes.text(middle, baseline, numbers[row][column], style, size=small)
    beside = {"ha": "right", "transform": axes.get_yaxis_transform()}
    for row, (name, detail) in enumerate(zip(picture.names, picture.details, strict=True)):
        y, x = row * step + 0.15, -0.12 / width
        axes.text(x, y, layout.render(name), beside, size=NAME_FONT)
        axes.text(x, y + 0.17, layout.render(detail), beside, size=10, color=MUTED)
    layout.colour_bar(picture.scale, below=True)
