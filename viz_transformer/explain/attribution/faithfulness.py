"""The deletion curve: an output's probability while the tokens with the top scores are removed.

The more faithful the scores, the sooner it falls, and the further below that of a random order.
"""

from collections.abc import Mapping

import numpy as np

from viz_transformer.explain.attribution.objective import Advance, Objective
from viz_transformer.trace import Floats

MAX_STEPS = 12
RANDOM_ORDERS = 5


def removal_counts(objective: Objective) -> list[int]:
    """From none to all, one by one if there are few."""
    count = len(objective.removable)
    return np.linspace(0, count, min(count, MAX_STEPS) + 1).round().astype(int).tolist()


def deletion_passes(objective: Objective, methods: int) -> int:
    return (methods + RANDOM_ORDERS) * len(removal_counts(objective))


def deletion_curves(
    objective: Objective, scores: Mapping[str, Floats], advance: Advance
) -> dict[str, Floats]:
    """For an objective with one output, by method, and the mean of some "random" orders."""
    positions, counts = np.array(objective.removable, int), removal_counts(objective)
    rng = np.random.default_rng(0)
    orders = [positions[np.argsort(-each[positions], kind="stable")] for each in scores.values()]
    orders += [rng.permutation(positions) for _ in range(RANDOM_ORDERS)]
    wanted = [frozenset(order[:count].tolist()) for order in orders for count in counts]
    distinct = list(dict.fromkeys(wanted))
    advance(len(wanted) - len(distinct))
    values = objective.without(distinct, advance)[:, 0]
    values = values.sigmoid() if objective.is_probability else values
    found = dict(zip(distinct, values.tolist(), strict=True))
    curves = np.array([found[each] for each in wanted], np.float32).reshape(len(orders), -1)
    return dict(zip(scores, curves, strict=False)) | {"random": curves[len(scores) :].mean(0)}
