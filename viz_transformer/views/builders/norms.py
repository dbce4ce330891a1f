"""A stack whose weights are multiplied by the norms of what they carry.

These have no upper limit, and grow from layer to layer, so no one colour scale suits them all.
"""

from dataclasses import dataclass, replace

from viz_transformer.strings import Message
from viz_transformer.views.builders.attention import StackView, Thumbnails
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.pooling import max_pool
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.matrix import Matrix

TINY = 1e-30


@dataclass(frozen=True, eq=False)
class NormStackView(StackView):
    @property
    def overview_notes(self) -> list[Message]:
        return [Message("picture.norms_by_layer")]

    @property
    def faint_lines(self) -> Message:
        return Message("picture.faint_lines_of_norms")

    def thumbnail_scale(self, selection: Selection) -> Scale:
        return Scale(Message("picture.norms_relative"), square_root=bool(selection.boost))

    def thumbnail_levels(self, selection: Selection) -> Thumbnails:
        """The heads of a layer add to the same vector, so they share a scale."""

        scale, side = self.thumbnail_scale(selection), self.thumbnail_side
        masks, means = max_pool(self.stack.mask, side), self.mean_of_heads(self.stack.weights)
        largest = self.thumbnails.max(axis=(1, 2, 3), keepdims=True).clip(TINY)
        model_mean = max_pool(self.mean_of_layers(means), side)
        return Thumbnails(
            scale.levels(self.thumbnails / largest, masks[:, None]),
            scale.levels(max_pool(means, side) / largest[:, 0], masks),
            scale.levels(model_mean / model_mean.max().clip(TINY), masks.any(axis=0)),
        )

    def matrix(self, selection: Selection) -> Matrix:
        matrix = super().matrix(selection)
        high = float(matrix.values.max()) or 1.0
        label = Message("picture.norm_boosted" if selection.boost else "picture.norm")
        scale = replace(matrix.scale, label=label, high=high)
        return replace(matrix, scale=scale, decimals=2 if high < 10 else 1 if high < 100 else 0)
