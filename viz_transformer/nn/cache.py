"""The key/value (KV) cache, with which a decoding step computes only the newest token."""

from collections.abc import Callable, Collection

import torch
from torch import Tensor

from viz_transformer.nn.hooks import HookPoint

KeysAndValues = tuple[Tensor, Tensor]  # each (batch, head, key, d_head)


class KeyValueCache:
    """Earlier tokens cannot attend to later ones, so their keys and values never change."""

    def __init__(self) -> None:
        self.length = 0  # tokens read so far; the stack advances it after its last layer
        self.entries: dict[HookPoint, KeysAndValues] = {}

    def extend(self, point: HookPoint, k: Tensor, v: Tensor) -> KeysAndValues:
        """Self-attention: append the new tokens' keys and values, and return all of them."""
        if point in self.entries:
            past_k, past_v = self.entries[point]
            k, v = torch.cat([past_k, k], dim=2), torch.cat([past_v, v], dim=2)
        self.entries[point] = k, v
        return k, v

    def once(self, point: HookPoint, compute: Callable[[], KeysAndValues]) -> KeysAndValues:
        """Cross-attention: the source does not grow, so compute at the first step only."""
        if point not in self.entries:
            self.entries[point] = compute()
        return self.entries[point]

    def select(self, rows: Tensor, stacks: Collection[str] = ("decoder", "cross")) -> None:
        """Keep these batch rows. [0, 0, 2] forks hypothesis 0 and drops hypothesis 1."""
        for point, (k, v) in self.entries.items():
            if point.stack in stacks:
                self.entries[point] = k.index_select(0, rows), v.index_select(0, rows)
