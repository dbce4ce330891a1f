"""LoRA (Hu et al., 2021) freezes each matrix W, and learns a low-rank update B A to it."""

from collections.abc import Sequence
from typing import Any

import peft
import torch
from torch import Tensor

from viz_transformer.training.cpu_kernels import autocast


class LoraLinear(peft.tuners.lora.Linear):
    """peft's layer, with fewer passes over the activations."""

    def forward(self, x: Tensor, *_: Any, **__: Any) -> Tensor:
        """x Wᵀ + s (x Aᵀ) Bᵀ. peft would convert x twice more, and scale and add in two steps."""
        a, b = (each.get_parameter("default.weight") for each in (self.lora_A, self.lora_B))
        rows = autocast(x).reshape(-1, x.size(-1))
        output = torch.addmm(self.base_layer(rows), rows @ a.T, b.T, alpha=self.scaling["default"])
        return output.view(*x.shape[:-1], len(b))


def add_adapters(network: Any, rank: int, also_trained: Sequence[torch.nn.Module]) -> Any:
    """Changes `network` in place, and returns peft's wrapper of it, which can merge them."""
    outside = {module for whole in also_trained for module in whole.modules()}
    outside.add(network.get_output_embeddings())
    matrices = {
        name: type(module).__name__
        for name, module in network.named_modules()
        if type(module).__name__ in ("Linear", "Conv1D") and module not in outside
    }
    config = peft.LoraConfig(
        r=rank,
        lora_alpha=2 * rank,
        target_modules=list(matrices),
        fan_in_fan_out="Conv1D" in matrices.values(),  # GPT-2 stores its matrices transposed
    )
    wrapper = peft.get_peft_model(network, config)
    for module in network.modules():
        if type(module) is peft.tuners.lora.Linear:
            module.__class__ = LoraLinear
    for module in also_trained:
        module.requires_grad_()
    return wrapper
