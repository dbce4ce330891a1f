"""The likeliest tags for a sentence that make whole entities."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray


@cache
def transition_scores(labels: tuple[str, ...]) -> NDArray[np.float64]:
    """(tag before, tag): −∞ where an I- tag would continue nothing. The last row is the start."""
    allowed = [
        [not tag.startswith("I-") or before[2:] == tag[2:] for tag in labels]
        for before in (*labels, "O")
    ]
    return np.where(allowed, 0.0, -np.inf)


def best_tags(log_probs: NDArray[np.float32], labels: Sequence[str]) -> list[int]:
    """(token, label) → a label's number for each token, by Viterbi's algorithm.

    Each token's own favourite could give 北/B-LOC 京/I-LOC 大/I-ORG 学/I-ORG: two half entities.
    """
    transitions = transition_scores(tuple(labels))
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
