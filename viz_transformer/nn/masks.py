"""Which keys each query may look at. True means "may attend"; combine masks with `&`."""

import torch
from torch import Tensor


def padding_mask(ids: Tensor, pad_id: int) -> Tensor:
    """(batch, key) → (batch, 1, 1, key): no head and no query looks at padding."""
    return (ids != pad_id)[:, None, None, :]


def look_ahead_mask(queries: int, keys: int, device: torch.device | None = None) -> Tensor:
    """(query, key): a token sees itself and what came before it.

    The queries are the last of the keys. With 3 tokens cached and 2 new, the rows are
    1 1 1 1 0 and 1 1 1 1 1.
    """
    return torch.ones(queries, keys, dtype=torch.bool, device=device).tril(keys - queries)
