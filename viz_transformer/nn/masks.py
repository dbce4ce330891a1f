"""Attention masks: which keys each query may attend to (True). Combine masks with `&`."""

import torch
from torch import Tensor


def padding_mask(ids: Tensor, pad_id: int) -> Tensor:
    """(batch, key) → (batch, 1, 1, key): no head and no query attends to padding."""
    return (ids != pad_id)[:, None, None, :]


def causal_mask(queries: int, keys: int, device: torch.device | None = None) -> Tensor:
    """(query, key): the causal (look-ahead) mask. A token attends to itself and earlier tokens.

    The queries are the last of the keys. With 3 tokens cached and 2 new, the rows are
    1 1 1 1 0 and 1 1 1 1 1.
    """
    return torch.ones(queries, keys, dtype=torch.bool, device=device).tril(keys - queries)


def prefix_mask(length: int, prefix: int) -> Tensor:
    """(query, key): the causal mask, except that every token attends to the whole prefix."""
    return causal_mask(length, length) | (torch.arange(length) < prefix)


def window_mask(length: int, reach: int) -> Tensor:
    """(query, key): a sliding window of the token itself and `reach` neighbours on each side."""
    return torch.ones(length, length, dtype=torch.bool).tril(reach).triu(-reach)


def window_and_global_mask(length: int, reach: int, global_tokens: int) -> Tensor:
    """(query, key): a window, and global tokens, which attend to all and which all attend to."""
    is_global = torch.arange(length) < global_tokens
    return window_mask(length, reach) | is_global[:, None] | is_global


def block_mask(length: int, size: int) -> Tensor:
    """(query, key): the text is cut into blocks of `size`, and a token attends within its own."""
    block = torch.arange(length) // size
    return block[:, None] == block
