"""The positional encodings of `nn` (sinusoidal, learned, RoPE and ALiBi) as arrays to draw."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import torch

from viz_transformer import nn
from viz_transformer.errors import InputError
from viz_transformer.nn.positions import BASE, alibi_bias, angles, rotate, sinusoidal
from viz_transformer.nn.stacks import AddPositions
from viz_transformer.trace import Floats

MAX_POSITIONS = 1024

Mistake = Literal["doubled", "unpaired"]  # two common ways to get the sinusoids' exponent wrong


@dataclass(frozen=True, eq=False)
class PositionVectors:
    """A vector for each position. For rotary positions: the cosines, then the sines."""

    kind: Literal["sinusoidal", "learned", "untrained", "rotary"] | Mistake
    table: Floats  # (position, dimension)

    @property
    def length(self) -> int:
        return len(self.table)

    @property
    def nbytes(self) -> int:
        return self.table.nbytes

    def first(self, length: int) -> "PositionVectors":
        return PositionVectors(self.kind, self.table[:length])

    def similarity(self) -> Floats:
        """(position, position): the cosine similarity of their vectors."""
        units = torch.nn.functional.normalize(torch.tensor(self.table), dim=1)
        return (units @ units.T).numpy()


@dataclass(frozen=True, eq=False)
class PositionBiases:
    """A relative position bias, added to the score: by head, and by key minus query position."""

    kind: Literal["alibi", "buckets"]
    by_offset: Floats  # (head, offset), from 1 − length to length − 1
    buckets: Floats | None = None  # (offset,): the offsets of one bucket share a learned number

    @property
    def length(self) -> int:
        return (self.by_offset.shape[1] + 1) // 2

    def first(self, length: int) -> "PositionBiases":
        near = slice(max(0, self.length - length), self.length + length - 1)
        buckets = None if self.buckets is None else self.buckets[near]
        return PositionBiases(self.kind, self.by_offset[:, near], buckets)

    def matrix(self, head: int) -> Floats:
        """(query, key)"""
        return np.lib.stride_tricks.sliding_window_view(self.by_offset[head], self.length)[::-1]


Scheme = PositionVectors | PositionBiases


def sinusoidal_scheme(length: int, width: int, base: float = BASE) -> PositionVectors:
    return PositionVectors("sinusoidal", sinusoidal(torch.arange(length), width, base).numpy())


def mistaken_scheme(
    mistake: Mistake, length: int, width: int, base: float = BASE
) -> PositionVectors:
    if mistake == "doubled":  # base^(4i / width) is (base²)^(2i / width)
        return PositionVectors(mistake, sinusoidal_scheme(length, width, base**2).table)
    angle = angles(torch.arange(length), 2 * width, base)  # dimension j gets the exponent j / width
    is_even = torch.arange(width) % 2 == 0
    return PositionVectors(mistake, torch.where(is_even, angle.sin(), angle.cos()).numpy())


def rotary_scheme(length: int, width: int, base: float = BASE) -> PositionVectors:
    """Each pair of dimensions starts at (1, 0), and so rotates to (cos, sin) of its angle."""
    if width % 2:
        raise InputError("positions.odd_rotary", "width", width=width)
    start = (torch.arange(width) < width // 2).float().expand(length, width)
    return PositionVectors("rotary", rotate(start, base=base).numpy())


def alibi_scheme(length: int, heads: int) -> PositionBiases:
    last_query = alibi_bias(heads, 1, length)[0, :, 0]  # offsets 1 − length to 0
    return PositionBiases(
        "alibi", torch.cat([last_query, last_query.flip(1)[:, 1:]], dim=1).numpy()
    )


@lru_cache(maxsize=1)  # one draw, so that a slider only shows more or less of it
def untrained_table() -> Floats:
    config = nn.Config(positions="learned", max_length=MAX_POSITIONS, d_model=MAX_POSITIONS)
    return AddPositions(config, nn.HookPoint()).get_parameter("table").detach().numpy()


def untrained_scheme(length: int, width: int) -> PositionVectors:
    return PositionVectors("untrained", untrained_table()[:length, :width])
