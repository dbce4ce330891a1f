"""Matrices of 8-bit integers, with one scale for each row (Dettmers et al., 2022).

A linear layer rounds its input in the same way, token by token, and multiplies integers.
"""

from functools import cache

import torch
from torch import Tensor, nn

LARGEST = 127
OUTLIER = 6.0  # the paper's threshold


def to_int8(x: Tensor) -> tuple[Tensor, Tensor]:
    """(row, width) → integers and (row, 1) scales. A row's largest entry becomes ±127."""
    scales = x.abs().amax(-1, keepdim=True).div_(LARGEST).clamp_(min=1e-12)  # a row may be all 0
    return (x / scales).round_().to(torch.int8), scales


@cache
def has_int8_instructions() -> bool:
    """Without them, torch multiplies integers in a plain loop, far slower than floats."""
    return torch.backends.mkldnn.is_available() and torch.cpu._is_vnni_supported()


def integer_product(a: Tensor, b: Tensor) -> Tensor:
    """a bᵀ, summed in 32 bits."""
    if a.is_cpu and has_int8_instructions():
        return torch._int_mm(a, b.T).float()
    return a.float() @ b.float().T


class Int8Linear(nn.Module):
    """Stands in for a trained nn.Linear. It cannot learn: rounding has no gradient."""

    def __init__(self, weight: Tensor, bias: nn.Parameter | None = None) -> None:
        super().__init__()
        integers, scales = to_int8(weight.detach().float().contiguous())
        self.weight = nn.Parameter(integers, requires_grad=False)  # (output, input)
        self.row_scales = nn.Parameter(scales, requires_grad=False)
        self.bias = bias

    def forward(self, x: Tensor) -> Tensor:
        """x Wᵀ + b ≈ (X × its scales)(W × its scales)ᵀ + b, and the scales factor out."""
        rows = x.detach().reshape(-1, x.size(-1))
        # Large models keep a few huge inputs, beside which the others would all round to 0.
        # What exceeds the threshold is therefore multiplied apart, as floats.
        usual = rows.clamp(-OUTLIER, OUTLIER)
        integers, scales = to_int8(usual)
        y = integer_product(integers, self.weight).mul_(scales)
        if not torch.equal(usual, rows):
            excess = rows - usual
            columns = excess.abs().amax(0).nonzero()[:, 0]
            y.addmm_(excess[:, columns], self.weight[:, columns].float().T)
        y.mul_(self.row_scales.T)
        return (y if self.bias is None else y.add_(self.bias)).view(*x.shape[:-1], y.size(1))


class Int8Embedding(Int8Linear):
    """Stands in for the table of token vectors."""

    def forward(self, ids: Tensor) -> Tensor:
        return self.weight[ids] * self.row_scales[ids]

    def scores(self, x: Tensor) -> Tensor:
        return super().forward(x)


def round_weights(network: nn.Module, table: nn.Embedding, spared: nn.Module | None = None) -> None:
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
        new = kind(weight_of(module), getattr(module, "bias", None))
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


def is_rounded(network: nn.Module) -> bool:
    return any(isinstance(module, Int8Linear) for module in network.modules())
