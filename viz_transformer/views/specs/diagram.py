"""A model's architecture as boxes and arrows, placed in pixels with y pointing down."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from viz_transformer.strings import Text
from viz_transformer.views.specs.base import Picture

# A frame goes round the boxes that are repeated, and an aside is not part of the network.
Role = Literal["box", "aside", "frame", "name"]


@dataclass(frozen=True)
class DiagramShape:
    label: Text
    role: Role
    x: float
    y: float
    width: float
    height: float
    name: str = ""
    colour: str = ""  # of a box, which is filled with a tint of it
    is_current: bool = False
    change: Mapping[str, object] | None = None  # what a click on it does to the address


@dataclass(frozen=True, kw_only=True, eq=False)
class Diagram(Picture):
    kind = "diagram"
    derived = ("bounds",)
    shapes: Sequence[DiagramShape]
    arrows: Sequence[Sequence[tuple[float, float]]]

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, width and height, with room for the outlines."""
        shapes = self.shapes
        left, top = min(s.x for s in shapes) - 3, min(s.y for s in shapes) - 3
        right, bottom = max(s.x + s.width for s in shapes), max(s.y + s.height for s in shapes)
        return left, top, right - left + 3, bottom - top
