"""A matrix whose axes are numbers, such as positions and dimensions."""

from dataclasses import dataclass

import numpy as np

from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats
from viz_transformer.views.specs.base import Axis, Matrix
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.serialization import OnDemand

OUTLIERS = 0.01  # a few huge entries, which trained models have, would wash out all the others


def scale_for_most(values: Floats, label: Text, least: float = 0.0) -> Scale:
    reach = max(least, float(np.quantile(np.abs(values), 1 - OUTLIERS)))
    return Scale.around_zero(float(f"{reach:.2g}"), label)


def beyond(values: Floats, scale: Scale) -> list[Message]:
    """The note for values that the scale does not hold."""
    largest = float(np.abs(values).max())
    return [Message("positions.clipped", largest=largest)] if largest > scale.high else []


def counted(count: int, title: Text, first: int = 0) -> Axis:
    numbers = range(first, first + count)
    return Axis([*map(str, numbers)], title, numbers if first else None)


@dataclass(frozen=True, kw_only=True, eq=False)
class Grid(Matrix):
    """Its axes are `counted`, so that a painter can put ticks at round numbers."""

    kind = "grid"
    named_rows: bool = False  # the exception: its rows are tokens

    @property
    def origin(self) -> tuple[int, int]:
        """The numbers of the first row and the first column."""
        return 0 if self.named_rows else int(self.rows.labels[0]), int(self.columns.labels[0])

    def wire(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("title", "subtitle", "notes", "scale")} | {
            "origin": self.origin,
            "axis_titles": (self.rows.title, self.columns.title),
            "row_names": self.rows.labels if self.named_rows else None,
            "hints": {
                "crowded": Message("positions.crowded"),
                "zoomed": Message("positions.zoomed"),
            },
            "levels": self.levels(),
            "values": OnDemand(self.values),
        }
