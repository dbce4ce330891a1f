"""How much each key would add through each head: ‖f(x)‖ = ‖v W_O‖ (Kobayashi et al., 2020).

A head adds Σ α f(x) to the residual stream. Where f(x) is tiny, as it is for many attention sinks,
even a large weight α adds little.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from viz_transformer import nn
from viz_transformer.models.info import ModelInfo
from viz_transformer.nn.attention import MultiHeadAttention, head_terms
from viz_transformer.trace import Floats, Stack


def output_projections(network: Any) -> dict[tuple[str, int | None], torch.nn.Module]:
    """W_O by (stack, layer). Nothing for a family without a row in hf/layouts.py."""
    if isinstance(network, nn.Network):
        found = (module for module in network.modules() if isinstance(module, MultiHeadAttention))
        return {(module.hook.stack, module.hook.layer): module.w_o for module in found}
    from viz_transformer.models.hf.sublayer_hooks import find, hooked_stacks, sublayers

    return {
        (hook.stack, hook.layer): find(network, f"{layer}.{paths.last}")
        for stack in hooked_stacks(network)
        for index, layer in enumerate(stack.layer_paths)
        for kind, hook, paths in sublayers(stack, index)
        if kind == "attention"
    }


class ValueNorms:
    """Keeps each layer's values. A translator's last pass is the one that the trace shows."""

    def __init__(self, network: Any, info: ModelInfo) -> None:
        self.projections, self.info = output_projections(network), info
        self.values: dict[tuple[str, int | None], Tensor] = {}
        self.hook = nn.FilteredHook({"v"}, self.keep)

    def keep(self, point: nn.HookName, v: Tensor) -> Tensor:
        self.values[point[:2]] = v[0]
        return v

    def of_layer(self, stack: str, layer: int) -> Tensor:
        """(head, key). A pruned head has no columns in W_O, and carries nothing."""
        v = self.values[stack, layer]  # (head, key, d_head)
        kept = [head for head in range(len(v)) if (stack, layer, head) not in self.info.removed]
        joined = v[kept].transpose(0, 1).flatten(1)
        terms, _ = head_terms(self.projections[stack, layer], joined[None], len(kept))
        norms = torch.zeros(v.shape[:2])
        norms[kept] = terms[0].float().norm(dim=-1).cpu()
        return norms

    @torch.inference_mode()
    def added_to(self, stacks: Mapping[str, Stack]) -> dict[str, Stack]:
        def norms(name: str) -> Floats:
            layers = range(self.info.stacks[name][0])
            return torch.stack([self.of_layer(name, layer) for layer in layers]).numpy()

        return {name: replace(stack, value_norms=norms(name)) for name, stack in stacks.items()}
