"""How two traces' attention differs: which tokens line up, and how far each head moved."""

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


def share_moved(change: Floats) -> Floats:
    """(…, query, key) → (…): the share of a row's weight that went to other keys, on average.

    What one key gains another loses, hence the half: 0 is no change, and 1 is all of it.
    """
    return np.abs(change).sum(axis=-1).mean(axis=-1) / 2
