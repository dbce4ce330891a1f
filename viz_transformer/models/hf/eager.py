"""Attention weights as `output_attentions=True` gives them, for families that offer no more."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedConfig

from viz_transformer.nn.hooks import HookPoint
from viz_transformer.nn.masks import causal_mask

FIELDS = {
    "encoder": "encoder_attentions",
    "decoder": "decoder_attentions",
    "cross": "cross_attentions",
}


def eager_weights(output: Any, config: PreTrainedConfig) -> dict[str, list[Tensor]]:
    """stack → a (batch, head, query, key) tensor for each layer. A lone stack is "encoder"."""
    fields = FIELDS if config.is_encoder_decoder else {"encoder": "attentions"}
    found = {stack: list(getattr(output, name, None) or ()) for stack, name in fields.items()}
    if not all(
        layers and all(w is not None and w.dim() == 4 for w in layers) for layers in found.values()
    ):
        raise ValueError("it gives no attention weights")
    if config.model_type == "longformer":
        rows = getattr(output, "global_attentions", None) or [None] * len(found["encoder"])
        return {"encoder": list(map(band_to_square, found["encoder"], rows))}
    if any(w.size(2) != w.size(3) for w in found["encoder"]):
        raise ValueError("its attention is not from each token to each token")
    return found


def band_to_square(band: Tensor, global_rows: Tensor | None) -> Tensor:
    """Longformer's (…, query, global + window + 1) as (…, query, key).

    With a window of 4 and no global token, column 0 of query 7 is key 5. The global tokens are the
    first ones, and their own rows come apart, as (…, key, global).
    """
    length, leading = band.size(2), 0 if global_rows is None else global_rows.size(3)
    window = band[..., leading:]
    reach = window.size(3) // 2
    positions = torch.arange(length, device=band.device)
    columns = positions[None, :] - positions[:, None] + reach
    inside = (columns >= 0) & (columns <= 2 * reach)
    weights = window.gather(3, columns.clamp(0, 2 * reach).expand(*band.shape[:3], -1)) * inside
    if global_rows is not None:
        weights[..., :leading] = band[..., :leading]
        weights[:, :, :leading] = global_rows[:, :, :length].transpose(2, 3)
    return weights


def hook_eager_weights(found: Mapping[str, Sequence[Tensor]], stacks: Sequence[str]) -> None:
    """The mask is not given, so only the causal mask is known."""
    for stack, layers in zip(stacks, found.values(), strict=True):
        for layer, weights in enumerate(layers):
            queries, keys = weights.shape[2:]
            causal = stack == "decoder"
            mask = causal_mask(queries, keys) if causal else torch.ones(1, keys).bool()
            HookPoint(stack, layer)("mask", mask)
            HookPoint(stack, layer)("weights", weights)
