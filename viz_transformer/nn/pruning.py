"""Head pruning (Michel et al., 2019): removes heads from a trained network's matrices."""

from collections.abc import Iterable
from dataclasses import replace

import torch

from viz_transformer.nn.attention import MultiHeadAttention
from viz_transformer.nn.models import Network, build


def without_heads(network: Network, heads: Iterable[tuple[str, int, int]]) -> Network:
    """A copy that computes what `network` does with these (stack, layer, head) ablated.

    A head owns d_head rows of W_Q, W_K and W_V, and the d_head columns of W_O that read its output.
    """
    config = replace(network.config, removed=(*network.config.removed, *heads))
    weights = network.state_dict()
    for name, layer in network.named_modules():
        if not isinstance(layer, MultiHeadAttention):
            continue
        kept = config.kept_heads(layer.hook.stack, layer.hook.layer)
        stays = torch.tensor([head in kept for head in layer.heads])
        stays = stays.repeat_interleave(config.d_head)
        for part in ("w_q.weight", "w_q.bias", "w_k.weight", "w_k.bias", "w_v.weight", "w_v.bias"):
            weights[f"{name}.{part}"] = weights[f"{name}.{part}"][stays]
        weights[f"{name}.w_o.weight"] = weights[f"{name}.w_o.weight"][:, stays]
    pruned = build(config).to(network.embedding.weight.device)
    pruned.load_state_dict(weights)
    return pruned.eval()
