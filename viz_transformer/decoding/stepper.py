"""`Stepper`, the incremental decoder: all that a search needs to know about a model."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor


class Stepper(Protocol):
    """A decoder with its key/value cache, in the middle of generating some rows."""

    def start(self) -> Tensor:
        """(text, vocab): the logits of the first token, one row for each input text."""

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        """(row, vocab): row i is the previous step's row `parents[i]` followed by `tokens[i]`."""


def padded(
    rows: Sequence[Sequence[int]], filler: int, device: torch.device, left: bool = False
) -> Tensor:
    """(row, length) from rows of different lengths."""
    longest = max(map(len, rows))
    gaps = [[filler] * (longest - len(row)) for row in rows]
    filled = [[*gap, *row] if left else [*row, *gap] for gap, row in zip(gaps, rows, strict=True)]
    return torch.tensor(filled, device=device)
