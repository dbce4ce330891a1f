"""Scaled dot-product attention and multi-head attention (section 3.2 of the paper)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from viz_transformer.nn.cache import KeyValueCache
from viz_transformer.nn.config import Config
from viz_transformer.nn.hooks import HookPoint, has_hooks, is_requested
from viz_transformer.nn.positions import alibi_bias, rotate


def attention(
    q: Tensor,  # (batch, head, query, d_head)
    k: Tensor,  # (batch, head, key, d_head)
    v: Tensor,  # (batch, head, key, d_head)
    mask: Tensor,  # broadcasts to (batch, head, query, key); True means "may attend"
    bias: Tensor | None = None,
    dropout: float = 0.0,
    hook: HookPoint = HookPoint(),
) -> Tensor:  # (batch, head, query, d_head)
    """Attention(Q, K, V) = softmax(Q Kᵀ / √d_k) V"""
    scores = hook("scores", q @ k.transpose(-2, -1))
    # A sum of d_k products has variance d_k, so the divisor is √d_k: one head's width, not d_model.
    scale = hook("scale", torch.tensor(1 / math.sqrt(q.size(-1))))
    scores = hook("scaled", scores * scale)
    if bias is not None:
        scores = scores + hook("bias", bias)
    mask = hook("mask", mask)
    scores = hook("masked", scores.masked_fill(~mask, -math.inf))
    # The softmax of a row that is all −∞ is 0 / 0. Such a query attends to nothing.
    weights = hook("weights", scores.softmax(dim=-1).masked_fill(~mask, 0.0))
    return hook("heads", functional.dropout(weights, dropout) @ v)


def fused_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor, bias: Tensor | None = None, dropout: float = 0.0
) -> Tensor:
    """The same result from one torch kernel, which is faster and never holds the weights."""
    if bias is not None:
        mask = torch.where(mask, bias.to(q.dtype), -math.inf)
    return functional.scaled_dot_product_attention(q, k, v, attn_mask=mask, dropout_p=dropout)


def head_terms(w_o: nn.Module, joined: Tensor, heads: int) -> tuple[Tensor, Tensor]:
    """Concat(head_1, …, head_h) W_O, as one term for each head, and W_O's bias.

    A term, (batch, head, query, d_model), is what that head writes into the residual stream.
    Calling `w_o`, and not slicing its matrix, also serves a quantised layer or one with LoRA.
    """
    own_columns = torch.eye(heads).repeat_interleave(joined.size(-1) // heads, dim=1).to(joined)
    bias = w_o(joined.new_zeros(1, joined.size(-1)))
    return w_o(joined[:, None] * own_columns[:, None]) - bias, bias


def project_each_head(w_o: nn.Module, joined: Tensor, heads: int, hook: HookPoint) -> Tensor:
    """The same as `w_o(joined)`, but a hook can read and change each head's term."""
    terms, bias = head_terms(w_o, joined, heads)
    return hook("head_results", terms).sum(dim=1) + bias


class MultiHeadAttention(nn.Module):
    """MultiHead(Q, K, V) = Concat(head_1, …, head_h) W_O

    Each of `w_q`, `w_k` and `w_v` holds the matrices of all heads side by side.
    """

    def __init__(self, config: Config, hook: HookPoint = HookPoint()) -> None:
        super().__init__()
        self.heads = config.kept_heads(hook.stack, hook.layer)  # 0, 1, … h − 1, unless pruned
        self.config, self.hook = config, hook.pruned_to(self.heads, config.heads)
        width = len(self.heads) * config.d_head
        self.w_q = nn.Linear(config.d_model, width)
        self.w_k = nn.Linear(config.d_model, width)
        self.w_v = nn.Linear(config.d_model, width)
        self.w_o = nn.Linear(width, config.d_model)

    def forward(
        self,
        x: Tensor,  # (batch, query, d_model)
        mask: Tensor,
        memory: Tensor | None = None,  # (batch, key, d_model); None for self-attention
        cache: KeyValueCache | None = None,
    ) -> Tensor:  # (batch, query, d_model)
        x = self.hook("attention_input", x)
        q = self.split_heads(self.w_q(x))
        bias = None
        if memory is None:
            k, v = self.keys_and_values(x)
            start = cache.length if cache else 0
            if self.config.positions == "rotary":
                q, k = rotate(q, start), rotate(k, start)
            if cache:
                k, v = cache.extend(self.hook, k, v)
            if self.config.positions == "alibi":
                bias = alibi_bias(self.config.heads, q.size(2), k.size(2), x.device)[:, self.heads]
        elif cache:
            k, v = cache.once(self.hook, lambda: self.keys_and_values(memory))
        else:
            k, v = self.keys_and_values(memory)

        q, k, v = self.hook("q", q), self.hook("k", k), self.hook("v", v)
        dropout = self.config.attention_dropout if self.training else 0.0
        if has_hooks():
            heads = attention(q, k, v, mask, bias, dropout, self.hook)
        else:
            heads = fused_attention(q, k, v, mask, bias, dropout)
        joined = self.hook("joined", heads.transpose(1, 2).flatten(2))
        if is_requested("head_results"):
            output = project_each_head(self.w_o, joined, len(self.heads), self.hook)
        else:
            output = self.w_o(joined)
        return self.hook("attention_output", output)

    def keys_and_values(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.split_heads(self.w_k(x)), self.split_heads(self.w_v(x))

    def split_heads(self, x: Tensor) -> Tensor:
        """(batch, length, head × d_head) → (batch, head, length, d_head)"""
        return x.unflatten(-1, (len(self.heads), -1)).transpose(1, 2)
