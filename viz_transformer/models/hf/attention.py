"""The attention function that transformers' models call in place of their own.

It has the hook points of `nn.attention`, so the same hooks work on both kinds of model.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import eager_mask

from viz_transformer.models.recorder import Recorder
from viz_transformer.nn.hooks import HookPoint, has_hooks

IMPLEMENTATION = "viz_transformer"
MASKED = -1e4  # transformers hides a key by adding this to its score, or something far lower
# Arguments with which a family adds a term of its own. Q, K and the mask would not explain it.
UNSUPPORTED_TERMS = ("softcap", "s_aux", "sinks", "indices", "block_indices")

# While this is set, each layer computes its weights in the very array that the trace keeps.
sole_recorder: ContextVar[Recorder | None] = ContextVar("sole_recorder", default=None)


@contextmanager
def recording_in_place(recorder: Recorder) -> Iterator[None]:
    previous = sole_recorder.set(recorder if recorder.is_only_hook else None)
    try:
        yield
    finally:
        sole_recorder.reset(previous)


def register() -> None:
    AttentionInterface.register(IMPLEMENTATION, attend)
    # Without a mask function of the same name, padding and causal masks silently vanish.
    AttentionMaskInterface.register(IMPLEMENTATION, eager_mask)


def attend(
    module: nn.Module,
    q: Tensor,  # (batch, head, query, d_head), after any rotary embedding
    k: Tensor,  # (batch, key/value head, key, d_head)
    v: Tensor,
    attention_mask: Tensor | None,  # added to the scores: 0 where a query may attend
    scaling: float | None = None,
    position_bias: Tensor | None = None,
    **options: Any,
) -> tuple[Tensor, None]:  # (batch, query, head, d_head)
    if any(options.get(term) is not None for term in UNSUPPORTED_TERMS):
        raise NotImplementedError("this family changes the attention formula")
    if not has_hooks():
        return sdpa_attention_forward(
            module, q, k, v, attention_mask, 0.0, scaling, False, position_bias=position_bias
        )
    hook = module.hook_points.next(q, k)  # type: ignore[operator, union-attr]
    if (group := q.size(1) // k.size(1)) > 1:  # grouped-query attention: heads share K and V
        k, v = k.repeat_interleave(group, dim=1), v.repeat_interleave(group, dim=1)
    q, k, v = hook("q", q), hook("k", k), hook("v", v)
    if attention_mask is None:
        mask = torch.ones(1, 1, 1, k.size(2), dtype=torch.bool, device=q.device)
    else:
        mask = attention_mask > MASKED
    scale = q.size(-1) ** -0.5 if scaling is None else scaling
    weights = attention_weights(q.float(), k.float(), scale, position_bias, mask, hook)
    return hook("heads", weights.to(v.dtype) @ v).transpose(1, 2).contiguous(), None


def attention_weights(
    q: Tensor, k: Tensor, scale: float, bias: Tensor | None, mask: Tensor, hook: HookPoint
) -> Tensor:
    """softmax(Q Kᵀ × scale + bias), step for step as in `nn.attention`, but sparing memory.

    At 512 tokens, a new (head, query, key) array for each step costs more than the arithmetic.
    """
    out = trace_buffer(q, k, hook)
    scores = hook("scores", torch.matmul(q, k.transpose(-2, -1), out=out))
    scores = hook("scaled", torch.mul(scores, hook("scale", torch.tensor(scale)), out=out))
    if bias is not None:
        scores = torch.add(scores, hook("bias", bias), out=out)
    mask = hook("mask", mask)
    if not mask.all():
        scores = torch.add(scores, torch.where(mask, 0.0, -math.inf), out=out)
    weights = torch.softmax(hook("masked", scores), -1, out=out)
    if not mask.any(-1).all():  # the softmax of a row that is all −∞ is 0 / 0
        weights = weights.masked_fill(~mask, 0.0)
    return hook("weights", weights)


def trace_buffer(q: Tensor, k: Tensor, hook: HookPoint) -> Tensor | None:
    recorder = sole_recorder.get()
    if recorder is None or not q.is_cpu:
        return None
    return recorder.weights_of(hook.stack, (q.size(1), q.size(2), k.size(2)))[hook.layer][None]
