"""What the stacks of image and speech models have in common.

They have a thousand keys and more, so each picture reads only the weights that it shows. A weight
is then tiny, so each head gets a colour scale of its own.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from viz_transformer.strings import Message
from viz_transformer.trace import Floats
from viz_transformer.views.builders.attention import StackView, Thumbnails, weight_scale
from viz_transformer.views.builders.selection import Mean, Selection
from viz_transformer.views.pooling import max_pool
from viz_transformer.views.specs.colours import Levels, Ramp, Scale
from viz_transformer.views.specs.matrix import Matrix


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def per_head_scale(values: Floats, selection: Selection, ramp: Ramp = "sequential") -> Scale:
    strongest = float(np.max(values, initial=0, where=np.isfinite(values)))
    return replace(weight_scale(selection), high=strongest or 1.0, ramp=ramp)


@dataclass(frozen=True, eq=False)
class MediaStackView(StackView):
    """A stack whose keys are not text. Used directly for a detector's object queries."""

    ramp: ClassVar[Ramp] = "sequential"

    @property
    def views(self) -> dict[str, Message]:
        return {"heatmap": Message("attention.view_heatmap")}

    @property
    def overview_notes(self) -> list[Message]:
        return [Message("overlay.own_scales")]

    @cached_property
    def default_head(self) -> tuple[int, int | Mean]:
        return len(self.stack.weights) - 1, "mean"

    def thumbnail_scale(self, selection: Selection) -> Scale:
        return replace(weight_scale(selection), label=Message("overlay.relative"), ramp=self.ramp)

    def thumbnail_weights(self, selection: Selection) -> Floats:
        """(layer, head, height, width), before pooling."""
        return self.stack.weights

    def thumbnail_levels(self, selection: Selection) -> Thumbnails:
        def levels(values: Floats) -> Levels:
            small = max_pool(values, self.thumbnail_side)
            strongest = small.max(axis=(-2, -1), keepdims=True)
            return self.thumbnail_scale(selection).levels(small / np.maximum(strongest, 1e-30))

        heads = self.thumbnail_weights(selection)
        means = self.mean_of_heads(heads)
        return Thumbnails(levels(heads), levels(means), levels(self.mean_of_layers(means)))

    def axis_titles(self) -> tuple[Message, Message]:
        return Message("overlay.object_rows"), Message("overlay.object_columns")

    def matrix(self, selection: Selection) -> Matrix:
        selection = self.resolve(selection)
        matrix = super().matrix(selection)
        return replace(matrix, scale=per_head_scale(matrix.values, selection), decimals=3)

    def caption(self, selection: Selection, can_link: bool = True) -> Message:
        return Message("overlay.read_objects")
