"""IOB2 tags, which mark an entity's beginning (B-), its inside (I-) and what is outside (O)."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Besides IOB2's two: a single-token entity (S, U), and the middle (M) and last token (E, L) of one.
BEGINNING, CONTINUING = ("B-", "S-", "U-"), ("I-", "M-", "E-", "L-")


def entity_spans(tags: Sequence[str]) -> list[tuple[int, int, str]]:
    """(start, end, type) for IOB2 tags: B-PER I-PER O B-LOC → (0, 2, PER), (3, 4, LOC).

    An I- tag that continues nothing begins an entity, as in the CoNLL evaluation.
    """
    spans: list[tuple[int, int, str]] = []
    for position, tag in enumerate(tags):
        if tag == "O":
            continue
        kind = tag[2:] if tag.startswith(BEGINNING + CONTINUING) else tag
        if not tag.startswith(BEGINNING) and spans and spans[-1][1:] == (position, kind):
            spans[-1] = (spans[-1][0], position + 1, kind)
        else:
            spans.append((position, position + 1, kind))
    return spans


@cache
def transition_scores(labels: tuple[str, ...]) -> NDArray[np.float64]:
    """(tag before, tag): −∞ where an I- tag would continue nothing. The last row is the start."""
    allowed = [
        [not tag.startswith("I-") or before[2:] == tag[2:] for tag in labels]
        for before in (*labels, "O")
    ]
    return np.where(allowed, 0.0, -np.inf)


def viterbi(
    log_probs: NDArray[np.float32], labels: Sequence[str], learned: ArrayLike = 0.0
) -> list[int]:
    """(token, label) → a label's number for each token, such that the tags make whole entities.

    Each token's own favourite could give 北/B-LOC 京/I-LOC 大/I-ORG 学/I-ORG: two half entities.
    A CRF adds transition scores that it has `learned`.
    """
    transitions = transition_scores(tuple(labels)) + np.asarray(learned)
    totals = transitions[-1] + log_probs[0]  # of the best path that ends in each tag
    came_from = []
    for token in log_probs[1:]:
        paths = totals[:, None] + transitions[:-1]
        came_from.append(paths.argmax(0))
        totals = paths.max(0) + token
    backwards = [int(totals.argmax())]
    for before in reversed(came_from):
        backwards.append(int(before[backwards[-1]]))
    return backwards[::-1]
