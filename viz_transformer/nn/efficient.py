"""Efficient attention for long sequences: ways around the n × n matrix of scores.

All are self-attention with no causal mask, as in an encoder. Q, K, V and the result are
(batch, head, length, d_head). Fused and tiled attention are exact. Sliding-window, LSH and low-rank
attention compute something else, so a model must be trained with them.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional


def full_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    """softmax(Q Kᵀ / √d_k) V, with every score in memory. The others use it on small pieces."""
    scores = q / math.sqrt(q.size(-1)) @ k.transpose(-2, -1)  # (query, key)
    if mask is not None:
        scores.masked_fill_(~mask, -math.inf)
    return scores.softmax(dim=-1) @ v


def kernel_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """torch's fused kernel, which does what `tiled_attention` does in one compiled loop."""
    return functional.scaled_dot_product_attention(q, k, v)


def tiled_attention(q: Tensor, k: Tensor, v: Tensor, tile: int = 128) -> Tensor:
    """FlashAttention's online softmax (Dao et al., 2022), summed one tile of keys at a time."""
    highest = torch.full_like(q[..., :1], -math.inf)  # each query's highest score so far
    total, mixed = torch.zeros_like(highest), torch.zeros_like(v)
    for keys, values in zip(k.split(tile, dim=-2), v.split(tile, dim=-2), strict=True):
        scores = q / math.sqrt(q.size(-1)) @ keys.transpose(-2, -1)  # (query, tile)
        before, highest = highest, highest.maximum(scores.amax(dim=-1, keepdim=True))
        # Subtracting the highest score keeps exp finite. When it rises, the old sums shrink.
        weights, shrink = (scores - highest).exp(), (before - highest).exp()
        total = total * shrink + weights.sum(dim=-1, keepdim=True)
        mixed = mixed * shrink + weights @ values
    return mixed / total


def window_attention(q: Tensor, k: Tensor, v: Tensor, reach: int, global_tokens: int = 0) -> Tensor:
    """Longformer's sliding window (Beltagy et al., 2020): `reach` keys a side, and global ones."""
    length, first = q.size(-2), min(global_tokens, q.size(-2))
    # With reach 2, the queries 4 5 need only the keys 2 3 4 5 6 7.
    queries, keys = chunks(length, max(reach, 1), reach, reach, q.device)
    near = (queries[:, :, None] - keys[:, None, :]).abs() <= reach
    near &= ((first <= keys) & (keys < length))[:, None, :]
    # The first tokens are global: they join every chunk's keys, and themselves read all keys.
    global_keys = torch.arange(first, device=q.device).expand(len(keys), -1)
    keys = torch.cat([global_keys, keys.clamp(0, length - 1)], dim=1)
    mask = functional.pad(near, (first, 0), value=True)
    mixed = full_attention(q[:, :, queries], k[:, :, keys], v[:, :, keys], mask).flatten(2, 3)
    return torch.cat([full_attention(q[:, :, :first], k, v), mixed[:, :, first:length]], dim=2)


def hashed_attention(qk: Tensor, v: Tensor, planes: Tensor, chunk: int) -> Tensor:
    """Reformer's LSH attention (Kitaev et al., 2020), with one hash round and shared Q and K."""
    length = qk.size(-2)
    buckets, order = hash_buckets(qk, planes).sort(stable=True)
    qk, v = qk.take_along_dim(order[..., None], 2), v.take_along_dim(order[..., None], 2)
    # A bucket may begin in the chunk before, so each chunk of the sorted tokens looks back one.
    queries, keys = chunks(length, chunk, chunk, 0, qk.device)
    exists, keys = (keys >= 0) & (keys < length), keys.clamp(0, length - 1)
    mask = (buckets[:, :, queries, None] == buckets[:, :, keys[:, None]]) & exists[:, None]
    # A token's score with itself would beat all others, so it counts only if it is the only one.
    others = mask & (queries[:, :, None] != keys[:, None, :])
    mask = others.where(others.any(dim=-1, keepdim=True), mask)
    k = functional.normalize(qk, dim=-1)
    mixed = full_attention(qk[:, :, queries], k[:, :, keys], v[:, :, keys], mask).flatten(2, 3)
    return mixed[:, :, :length].take_along_dim(order.argsort()[..., None], 2)  # undo the sort


def low_rank_attention(q: Tensor, k: Tensor, v: Tensor, e: Tensor, f: Tensor) -> Tensor:
    """Linformer (Wang et al., 2020). E and F are (rank, length), and a real model learns them."""
    return full_attention(q, e @ k, f @ v)  # the scores are (length, rank)


def hash_buckets(x: Tensor, planes: Tensor) -> Tensor:
    """(…, length, d_head) → (…, length). `planes` is (d_head, bit): random directions."""
    # One bit for the side of each plane: vectors at a small angle are seldom parted.
    bits = x @ planes > 0
    return (bits * 2 ** torch.arange(planes.size(1), device=x.device)).sum(dim=-1)


def chunks(
    length: int, size: int, before: int, after: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """The positions of each chunk's queries, (chunk, size), and of the keys around them."""
    starts = torch.arange(0, length, size, device=device)[:, None]
    queries = starts + torch.arange(size, device=device)
    keys = starts + torch.arange(-before, size + after, device=device)  # some lie past the ends
    return queries.clamp(max=length - 1), keys  # the last query repeats, to fill the last chunk
