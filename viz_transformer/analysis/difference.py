"""Lines up two token lists, so that their attention can be subtracted."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from viz_transformer.trace import Token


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
