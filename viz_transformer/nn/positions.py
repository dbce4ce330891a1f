"""Positional encodings: sinusoidal, rotary and ALiBi. Attention by itself ignores word order."""

import math

import torch
from torch import Tensor

BASE = 10_000.0


def angles(positions: Tensor, width: int, base: float = BASE) -> Tensor:
    """(length) → (length, ⌈width / 2⌉): pos / base^(2i / width), one angle for each pair i."""
    two_i = torch.arange(0, width, 2, device=positions.device)
    return positions[:, None] / base ** (two_i / width)


def sinusoidal(positions: Tensor, d_model: int, base: float = BASE) -> Tensor:
    """(length) → (length, d_model), added to the embeddings (section 3.5).

    PE(pos, 2i) = sin(angle_i) and PE(pos, 2i + 1) = cos(angle_i). Both use the exponent
    2i / d_model: only a sine and cosine of the same angle make a shift in position a rotation.
    """
    angle = angles(positions, d_model, base)
    return torch.stack([angle.sin(), angle.cos()], dim=-1).flatten(1)[:, :d_model]


def rotate(x: Tensor, start: int = 0, base: float = BASE) -> Tensor:
    """Rotary position embedding (RoPE; Su et al., 2021) of queries or keys (…, length, d_head).

    Dimensions i and i + d_head / 2 form a point that is rotated by angle_i. The dot product of a
    rotated query and key then depends on their relative position, and not on the absolute ones.
    """
    positions = torch.arange(start, start + x.size(-2), device=x.device)
    angle = angles(positions, x.size(-1), base)
    cos, sin = angle.cos().to(x.dtype), angle.sin().to(x.dtype)
    first, second = x.chunk(2, dim=-1)
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


def alibi_slopes(heads: int, device: torch.device | None = None) -> Tensor:
    """(head): 1/2, 1/4, … 1/256 for 8 heads. Heads past a power of two fall in between."""
    whole = 2 ** int(math.log2(heads))
    steps = torch.arange(1, whole + 1, device=device)
    return 2 ** (-8 * torch.cat([steps, steps[: heads - whole] - 0.5]) / whole)


def alibi_bias(heads: int, queries: int, keys: int, device: torch.device | None = None) -> Tensor:
    """(1, head, query, key): ALiBi (Press et al., 2022) lowers a score by slope × distance."""
    positions = torch.arange(keys, device=device)
    distance = (positions[keys - queries :, None] - positions).abs()
    return -alibi_slopes(heads, device)[None, :, None, None] * distance
