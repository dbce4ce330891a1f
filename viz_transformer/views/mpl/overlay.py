"""Paints attention over an image."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from viz_transformer.trace import Box, Photo
from viz_transformer.views.mpl.layout import INK, Layout
from viz_transformer.views.specs.colours import LUMINANCE, MARK, MASKED, TINT, Levels, Ramp, palette
from viz_transformer.views.specs.media import Overlay

GAP = 0.04  # between the two images, as a share of one's width
MIN_PIXELS = 600  # across, so that no PDF reader blurs the patches' edges


def tinted(photo: Photo, levels: Levels, across: int, ramp: Ramp = "glow") -> NDArray[np.uint8]:
    """The image in grey, `across` pixels wide, with each patch in the colour of its level."""
    height, width = photo.pixels.shape[:2]
    left, top, right, bottom = photo.covered
    down = max(1, round(across * height / width))
    ys, xs = ((np.arange(count) + 0.5) / count for count in (down, across))
    grey = photo.pixels[np.ix_((ys * height).astype(int), (xs * width).astype(int))] @ LUMINANCE
    rows = np.floor((ys - top) / (bottom - top) * len(levels)).astype(int)
    columns = np.floor((xs - left) / (right - left) * levels.shape[1]).astype(int)
    # The padding stands for whatever no patch covers.
    padded = np.pad(levels, 1, constant_values=MASKED)
    under = padded[np.ix_(rows.clip(-1, len(levels)) + 1, columns.clip(-1, levels.shape[1]) + 1)]
    colours = np.pad(palette(ramp, "light"), ((0, 1), (0, 0)))[under]  # black for MASKED
    return (TINT * colours + (1 - TINT) * grey[..., None]).round().astype(np.uint8)


def draw(picture: Overlay, layout: Layout) -> None:
    photo = picture.backdrop
    aspect = photo.pixels.shape[1] / photo.pixels.shape[0]
    across = photo.pixels.shape[1] * -(-MIN_PIXELS // photo.pixels.shape[1])
    panels = [(picture.heading, tinted(photo, picture.levels, across, picture.scale.ramp))]
    if not (picture.alone or layout.preset.final_width):  # a paper's column has room for one
        panels.insert(0, (picture.plain_heading, photo.pixels))
    span = len(panels) * (1 + GAP) - GAP
    width = min(layout.preset.width / span, layout.preset.height * aspect)
    axes = layout.axes(width * span, width / aspect)
    for index, (heading, pixels) in enumerate(panels):
        x = index * (1 + GAP)
        axes.imshow(pixels, extent=(x, x + 1, 1, 0), aspect="auto", interpolation="none")
        axes.text(x, -0.06 * aspect / width, layout.render(heading), size=13, va="bottom")
        draw_marks(axes, picture, x, layout, labelled=index == 0)
    axes.set(xlim=(0, span), ylim=(1, 0))
    axes.axis("off")
    if not picture.removed:
        layout.colour_bar(picture.scale)


def draw_marks(axes: Axes, picture: Overlay, x: float, layout: Layout, labelled: bool) -> None:
    if picture.marked_patch:
        outline(axes, patch_box(picture, *picture.marked_patch), x, MARK, 2)
    for detection in sorted(picture.detections, key=lambda each: each.query == picture.query):
        chosen = detection.query == picture.query
        if chosen or labelled:
            outline(axes, detection.box, x, MARK if chosen else "white", 2 if chosen else 1)
        if labelled:
            left, top = np.clip(detection.box[:2], 0, 1)
            background = {"facecolor": MARK if chosen else "white", "pad": 1.5, "lw": 0}
            side = "right" if left > 0.8 else "left"
            corner = x + (min(detection.box[2], 1) if side == "right" else left)
            axes.text(
                corner,
                top,
                layout.render(detection.label),
                size=10,
                ha=side,
                va="top",
                bbox=background,
            )


def patch_box(picture: Overlay, row: int, column: int) -> Box:
    left, top, right, bottom = picture.backdrop.covered
    height, width = np.divide((bottom - top, right - left), picture.values.shape)
    x, y = left + column * width, top + row * height
    return x, y, x + width, y + height


def outline(axes: Axes, box: Box, x: float, colour: str, thickness: float) -> None:
    left, top, right, bottom = np.clip(box, 0, 1)
    rim = [withStroke(linewidth=thickness + 1.2, foreground=INK)]
    shape = Rectangle((x + left, top), right - left, bottom - top, fill=False, path_effects=rim)
    axes.add_patch(shape).set(edgecolor=colour, linewidth=thickness)
