"""Max pooling, which makes a matrix smaller without losing its thin, strong lines."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray


def max_pool(values: NDArray[Any], side: int, signed: bool = False) -> NDArray[Any]:
    """(…, rows, columns) → at most (…, side, side). Each cell is the strongest that it covers.

    An average would fade a one-cell diagonal to nothing.
    """
    if signed:
        highest, lowest = max_pool(values, side), -max_pool(-values, side)
        return np.where(highest >= -lowest, highest, lowest)
    # Rows first, then the columns turned into rows: numpy reduces whole rows far faster.
    shorter = max_pool_rows(values, side)
    return max_pool_rows(np.ascontiguousarray(shorter.swapaxes(-1, -2)), side).swapaxes(-1, -2)


def max_pool_rows(values: NDArray[Any], side: int) -> NDArray[Any]:
    rows = values.shape[-2]
    if rows <= side:
        return values
    edges = np.arange(side + 1) * rows // side
    return np.stack([values[..., a:b, :].max(axis=-2) for a, b in pairwise(edges)], axis=-2)
