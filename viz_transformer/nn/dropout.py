"""Dropout (section 5.4), with a cheaper random mask."""

import torch
from torch import Tensor, nn


def random_int16(shape: torch.Size) -> Tensor:
    """Uniform from −32,768 to 32,767. Each 64-bit draw is cut into four numbers."""
    draws = torch.empty((shape.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    return draws.view(torch.int16)[: shape.numel()].view(shape)


def cheap_dropout(x: Tensor, p: float) -> Tensor:
    """On a CPU, torch draws a number for each entry, on one core: up to a fifth of a step."""
    kept = random_int16(x.shape) >= int(p * 2**16) - 2**15
    return x * kept.to(x.dtype).div_(1 - p)


class Dropout(nn.Dropout):
    """In training, zeroes a share p of the entries and scales the rest by 1 / (1 − p)."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and x.is_cpu and 0 < self.p < 1):
            return super().forward(x)
        return cheap_dropout(x, self.p)
