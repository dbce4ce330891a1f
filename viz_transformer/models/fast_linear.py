"""Faster linear layers for the few rows of a decoding step.

On x86 processors torch multiplies through MKL, which is tuned for many rows. With one to ten, most
of a step's time goes there. oneDNN, which torch also ships, reads the same weights in place and is
quicker; benchmarks/decoding.py measures by how much.
"""

import copy
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# For less than either of these, calling oneDNN costs more than it saves.
MIN_WEIGHTS = 200_000
MIN_MULTIPLICATIONS = 500_000
MAX_EXACT_ROWS = 1024


@cache
def has_onednn() -> bool:
    """The operator is private, so a later torch may lack it, or take other arguments."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    two = torch.full((1, 1), 2, dtype=torch.float32, device="cpu")
    try:
        return onednn_linear(two, two, two[0]).item() == 2 * 2 + 2
    except (AttributeError, RuntimeError, TypeError):
        return False


def onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """oneDNN keeps about a megabyte for each shape that it has met, so many rows are rounded up."""
    rows = x.shape[:-1].numel()
    step = 2 ** (rows.bit_length() - 4) if rows > MAX_EXACT_ROWS else 1  # at most an eighth more
    if spare := -rows % step:
        padded = functional.pad(x.reshape(rows, -1), (0, 0, 0, spare))
        return onednn_linear(padded, weight, bias)[:rows].view(*x.shape[:-1], -1)
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x Wᵀ + b, without gradients."""
    large = weight.numel() >= MIN_WEIGHTS or x.numel() * weight.size(0) >= MIN_MULTIPLICATIONS
    if large and weight.is_cpu and x.dtype == weight.dtype == torch.float32 and has_onednn():
        return onednn_linear(x, weight, bias)
    return functional.linear(x, weight, bias)


def shallow_copy(module: Any, each: Callable[[Any], Any] | None = None) -> Any:
    """Shares all weights and hooks, but its layers can be changed without touching the original."""
    clone = copy.copy(module)
    clone._modules = {
        name: None if child is None else (each or shallow_copy)(child)
        for name, child in module._modules.items()
    }
    return clone


def with_fast_linear(module: Any) -> nn.Module:
    """A shallow copy whose linear layers use `linear`."""
    clone = shallow_copy(module, with_fast_linear)
    if type(module) is nn.Linear:
        clone.forward = lambda x: linear(x, module.weight, module.bias)
    elif type(module).__name__ == "Conv1D":  # GPT-2's name for a Linear with a transposed weight
        clone.forward = lambda x: linear(x, module.weight.T, module.bias)
    return clone
