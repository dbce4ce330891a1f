"""Compares two traces: the alignment of their tokens, and the distance between their weights."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from viz_transformer.trace import Floats, Token


def matching_positions(
    first: Sequence[Token], second: Sequence[Token]
) -> tuple[list[int], list[int]]:
    """The positions, in each list, of the tokens that both have in the same order.

    By label and not by id, since two models number their tokens differently.
    """
    a, b = ([token.label.casefold() for token in tokens] for tokens in (first, second))
    blocks = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    return (
        [block.a + step for block in blocks for step in range(block.size)],
        [block.b + step for block in blocks for step in range(block.size)],
    )


def counterpart(first: Sequence[Token], second: Sequence[Token], position: int) -> int:
    """The position in `second` of this token of `first`, or else of what stands in its place."""
    pairs = [
        (-1, -1),
        *zip(*matching_positions(first, second), strict=True),
        (len(first), len(second)),
    ]
    before = max(pair for pair in pairs if pair[0] <= position)
    after = min(pair for pair in pairs if pair[0] > position)
    return max(0, min(before[1] + position - before[0], after[1] - 1))


def total_variation(change: Floats) -> Floats:
    """(…, query, key) → (…): the share of a row's weight that went to other keys, on average.

    What one key gains another loses, hence the half: 0 is no change, and 1 is all of it.
    """
    return np.abs(change).sum(axis=-1).mean(axis=-1) / 2
