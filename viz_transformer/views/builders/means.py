"""One head's weights or a mean of heads, in a stack from which pruning may have removed some."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viz_transformer.trace import Floats, Stack
from viz_transformer.views.builders.selection import Selection


@dataclass(frozen=True, eq=False)
class HeadAverager:
    stack: Stack
    removed: frozenset[tuple[int, int]]  # (layer, head)

    @cached_property
    def head_counts(self) -> Floats:
        """For each layer, the heads that pruning has left."""
        layers, heads = self.stack.weights.shape[:2]
        gone = np.bincount([layer for layer, _ in self.removed], minlength=layers)
        return (heads - gone).astype(np.float32)

    def mean_of_heads(self, weights: Floats) -> Floats:
        """(layer, head, row, column) → (layer, row, column). A removed head's weights are 0."""
        return weights.sum(axis=1) / np.maximum(self.head_counts, 1)[:, None, None]

    def mean_of_layers(self, means: Floats) -> Floats:
        """Every head counts the same, so a layer counts by its heads."""
        return np.tensordot(self.head_counts / max(self.head_counts.sum(), 1), means, 1)

    def values(
        self, selection: Selection, rows: slice = np.s_[:], columns: slice = np.s_[:]
    ) -> Floats:
        """(query, key) for a resolved selection. Only these rows and columns are read."""
        weights = self.stack.weights[..., rows, columns]
        layer, head = selection.layer, selection.head
        if not isinstance(layer, int):
            return self.mean_of_layers(self.mean_of_heads(weights))
        if head == "mean":
            return weights[layer].sum(axis=0) / max(self.head_counts[layer], 1)
        return weights[layer, head]

    def is_removed(self, selection: Selection) -> bool:
        layer, head = selection.layer, selection.head
        if head != "mean":
            return (layer, head) in self.removed
        return not (self.head_counts[layer] if isinstance(layer, int) else self.head_counts.any())
