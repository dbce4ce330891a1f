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


def prefix_mask(length: int, prefix: int) -> Tensor:
    """(query, key): the look-ahead mask, except that every token sees all of the prefix."""
    return look_ahead_mask(length, length) | (torch.arange(length) < prefix)


def window_mask(length: int, reach: int) -> Tensor:
    """(query, key): a token sees itself and `reach` neighbours on each side."""
    return torch.ones(length, length, dtype=torch.bool).tril(reach).triu(-reach)


def window_and_global_mask(length: int, reach: int, global_tokens: int) -> Tensor:
    """(query, key): a window, but the first few tokens see all and are seen by all."""
    is_global = torch.arange(length) < global_tokens
    return window_mask(length, reach) | is_global[:, None] | is_global


def block_mask(length: int, size: int) -> Tensor:
    """(query, key): the text is cut into blocks of `size`, and a token sees only its own."""
    block = torch.arange(length) // size
    return block[:, None] == block
