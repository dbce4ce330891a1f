"""int8 quantisation: weights as 8-bit integers with one scale a row, computed by torchao.

The layers here hold the integers and scales as ordinary tensors, so they are saved, tied and moved
like any weight. torchao is imported late, since a float model has no use for it.
"""

from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.nn import functional

HALF_RANGE = 127.5  # of -128 … 127. A row's scale is its largest absolute value divided by this


class Int8Linear(nn.Module):
    """Replaces a trained nn.Linear. It cannot be trained: rounding has no gradient.

    With `activations`, each token's input is quantised too, and the product is one of integers.
    Without (weight-only quantisation), the weights are dequantised each time they are used.
    """

    def __init__(
        self, weight: Tensor, bias: nn.Parameter | None = None, activations: bool = False
    ) -> None:
        from torchao import quantization as ao

        super().__init__()
        layer = nn.Linear(1, 1, bias=False, device="meta")
        layer.weight = nn.Parameter(weight.detach().float().contiguous(), requires_grad=False)
        kind = ao.Int8DynamicActivationInt8WeightConfig if activations else ao.Int8WeightOnlyConfig
        ao.quantize_(layer, kind(set_inductor_config=False))  # which would be a global setting
        rounded: Any = layer.weight
        self.weight = nn.Parameter(rounded.qdata, requires_grad=False)  # (output, input)
        self.row_scales = nn.Parameter(rounded.scale, requires_grad=False)  # (output, 1)
        self.bias, self.activations = bias, activations
        self.as_matrix = partial(
            ao.Int8Tensor, block_size=rounded.block_size, act_quant_kwargs=rounded.act_quant_kwargs
        )

    def forward(self, x: Tensor) -> Tensor:
        """x Wᵀ + b ≈ (x × the integersᵀ) × the scales + b"""
        matrix = self.as_matrix(self.weight, self.row_scales, dtype=x.dtype)
        output = functional.linear(x, matrix, self.bias)
        if self.activations and x.requires_grad:
            # The straight-through estimator: the gradient passes as if x had not been rounded.
            smooth = functional.linear(x, self.weight * self.row_scales.to(x.dtype))
            output = output.detach() + (smooth - smooth.detach())
        return output


class Int8Embedding(Int8Linear):
    """Replaces the token embedding."""

    def forward(self, ids: Tensor) -> Tensor:
        return self.weight[ids] * self.row_scales[ids]  # torchao would restore the whole table

    def scores(self, x: Tensor) -> Tensor:
        return super().forward(x)


def quantise_weights(
    network: nn.Module, table: nn.Embedding, activations: bool, spared: nn.Module | None = None
) -> None:
    """Replace every linear layer and the token `table`. Biases, norms and positions stay float."""
    modules = list(network.named_modules(remove_duplicate=False))
    made: dict[Tensor, Int8Linear] = {}
    rounded = {
        name: module
        for name, module in modules
        if module is not spared and (is_linear(module) or is_table(module, table))
    }
    # A matrix that is also read by a layer that stays must stay too, or there would be two of it.
    staying = {p for name, m in modules if name not in rounded for p in m.parameters(recurse=False)}
    for name, module in rounded.items():
        weight = module.get_parameter("weight")
        if weight in staying:
            continue
        kind = Int8Embedding if isinstance(module, nn.Embedding) else Int8Linear
        new = kind(weight_of(module), getattr(module, "bias", None), activations)
        first = made.setdefault(weight, new)  # one table often both embeds and scores
        new.weight, new.row_scales = first.weight, first.row_scales
        network.set_submodule(name, new)


def is_linear(module: nn.Module) -> bool:
    """Not a subclass, which may compute something else. Conv1D is GPT-2's name for a Linear."""
    return type(module) is nn.Linear or type(module).__name__ == "Conv1D"


def is_table(module: nn.Module, table: nn.Embedding) -> bool:
    return type(module).forward is nn.Embedding.forward and module.weight is table.weight


def weight_of(module: nn.Module) -> Tensor:
    """With a row for each output. GPT-2 stores its matrices transposed."""
    weight = module.get_parameter("weight")
    return weight if isinstance(module, nn.Linear | nn.Embedding) else weight.T


def is_quantised(network: nn.Module) -> bool:
    return any(isinstance(module, Int8Linear) for module in network.modules())


def quantises_activations(network: nn.Module) -> bool:
    return any(isinstance(m, Int8Linear) and m.activations for m in network.modules())
