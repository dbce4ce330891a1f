"""Makes a finished figure grey or smaller, so that no painter needs to know about presets."""

from typing import Any, cast

import numpy as np
from matplotlib.artist import getp
from matplotlib.axis import Axis
from matplotlib.collections import Collection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from numpy.typing import ArrayLike, NDArray

from viz_transformer.views.specs.colours import LUMINANCE

COLOURS: dict[type, tuple[str, ...]] = {
    Text: ("color",),
    Line2D: ("color", "markeredgecolor", "markerfacecolor"),
    Patch: ("facecolor", "edgecolor", "hatchcolor"),
}


def greys(colours: ArrayLike) -> NDArray[np.float64]:
    """(…, rgb or rgba) with each colour as the grey that is as light."""
    grey = np.array(colours, np.float64)
    grey[..., :3] = (grey[..., :3] @ LUMINANCE).clip(0, 1)[..., None]
    return grey


def make_grey(figure: Figure) -> None:
    for artist in figure.findobj():
        painted = artist.get_array() if isinstance(artist, AxesImage | Collection) else None
        if painted is not None and isinstance(artist, AxesImage | Collection):
            artist.set_array(greys(artist.to_rgba(painted)))
        elif isinstance(artist, Collection):
            artist.set_edgecolor(greys(artist.get_edgecolor()))  # type: ignore[arg-type]
        for kind, names in COLOURS.items():
            for name in names if isinstance(artist, kind) else ():
                artist.set(**{name: tuple(greys(to_rgba(getp(artist, name))))})


def scale_down(figure: Figure, factor: float) -> None:
    """Everything in proportion, text, lines and the gaps around labels included."""
    figure.set_size_inches(*figure.get_size_inches() * factor)
    for artist in figure.findobj():
        if isinstance(artist, Text):
            artist.set_fontsize(float(artist.get_fontsize()) * factor)
        elif isinstance(artist, Line2D | Patch | Collection):
            artist.set_linewidth(np.multiply(artist.get_linewidth(), factor).tolist())
        elif isinstance(artist, Axis):
            artist.labelpad *= factor
            for tick in artist.majorTicks[:1]:
                length = tick.tick1line.get_markersize()
                pad = cast(Any, tick).get_pad()  # matplotlib's stubs say that this gives None
                artist.set_tick_params(pad=pad * factor, length=length * factor)
