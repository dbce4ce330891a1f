"""Faster CPU versions of the four functions in which a Hugging Face model spends its training.

They compute what torch's own do. They replace functions and not layers, so they suit every family.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from viz_transformer.models import fast_linear
from viz_transformer.nn.dropout import cheap_dropout

MIN_WEIGHTS = 50_000  # for a smaller matrix, a backward pass in Python costs more than it saves
MIN_ZERO_SHARE = 0.25  # of the rows; copying the others out pays only if so many can be skipped


class CpuKernels(TorchFunctionMode):
    """Inside `with`, torch hands each call of this thread to `__torch_function__`."""

    def __init__(self) -> None:
        super().__init__()
        self.frozen_weights: dict[Tensor, Tensor] = {}
        self.table_gradients: dict[Tensor, Tensor] = {}
        self.replacements: dict[Any, Callable[..., Tensor]] = {
            functional.linear: self.linear,
            functional.embedding: self.embedding,
            functional.dropout: dropout,
            functional.scaled_dot_product_attention: attention,
        }

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.replacements.get(func, func)(*args, **(kwargs or {}))

    def linear(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if weight.numel() < MIN_WEIGHTS:
            return functional.linear(input, weight, bias)
        if isinstance(weight, torch.nn.Parameter) and not weight.requires_grad:
            # LoRA leaves these as they are, so one conversion to bfloat16 serves every step.
            if weight not in self.frozen_weights:
                self.frozen_weights[weight] = autocast(weight)
            weight = self.frozen_weights[weight]
        rows = autocast(input).reshape(-1, input.size(-1))
        output = Linear.apply(rows, autocast(weight), None if bias is None else autocast(bias))
        return output.view(*input.shape[:-1], len(weight))

    def embedding(self, input: Tensor, weight: Tensor, **options: Any) -> Tensor:
        """A sparse gradient, which holds only the rows that were looked up, is added to `.grad`.

        Otherwise each backward pass would allocate a whole table of zeros for those few rows.
        """
        if weight.is_leaf and weight.requires_grad:
            if weight not in self.table_gradients:
                self.table_gradients[weight] = torch.empty_like(weight)
            if weight.grad is None:
                weight.grad = self.table_gradients[weight].zero_()
            options["sparse"] = True
        return functional.embedding(input, weight, **options)


def autocast(x: Tensor) -> Tensor:
    """In the precision that matrices are now multiplied in."""
    device = x.device.type
    return x.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else x


def multiply(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """For this many rows, oneDNN beats torch's usual MKL only where it can use AVX-512."""
    is_wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return (fast_linear.linear if is_wide else functional.linear)(x, weight, bias)


class Linear(torch.autograd.Function):
    """y = x Wᵀ + b for (row, feature) inputs."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x if weight.requires_grad else None, weight)
        return multiply(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, *of_outputs: Tensor) -> tuple[Tensor | None, ...]:
        """With G for the gradient of y, that of x is G W, and that of W is Gᵀ x.

        A row of G is zero where the position does not affect the loss: at padding, and in the last
        layer wherever there is no label. Those rows are left out of both products.
        """
        (gradient,), (x, weight) = of_outputs, ctx.saved_tensors
        count, rows = len(gradient), nonzero_rows(gradient)
        if rows is not None:
            gradient, x = gradient[rows], None if x is None else x[rows]
        needs_x, needs_weight, needs_bias = ctx.needs_input_grad
        of_x = multiply(gradient, weight.T) if needs_x else None
        if of_x is not None and rows is not None:
            of_x = of_x.new_zeros(count, of_x.size(1)).index_copy_(0, rows, of_x)
        of_weight = multiply(gradient.T, x.T) if needs_weight else None
        return of_x, of_weight, gradient.sum(0) if needs_bias else None


def nonzero_rows(matrix: Tensor) -> Tensor | None:
    """None stands for all. One column mostly shows that too few rows are zero to look for them."""
    if (matrix[:, 0] == 0).sum() < MIN_ZERO_SHARE * len(matrix):
        return None
    rows = matrix.abs().sum(1).nonzero()[:, 0]
    return rows if len(rows) else None


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    if training and 0 < p < 1 and not inplace:
        return cheap_dropout(input, p)
    return functional.dropout(input, p, training, inplace)


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """softmax(Q Kᵀ / √d) V, written out.

    torch's fused kernel has no dropout, and a slow backward pass in bfloat16. Its other kernel
    converts everything to float32, and draws a random number for each attention weight.
    """
    if not dropout_p and not torch.is_autocast_enabled("cpu"):
        return functional.scaled_dot_product_attention(
            query, key, value, attn_mask, 0.0, is_causal, scale=scale, enable_gqa=enable_gqa
        )
    if enable_gqa:  # grouped-query attention: several query heads share a key and a value head
        key, value = (x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in (key, value))
    scores = (query * (1 / math.sqrt(query.size(-1)) if scale is None else scale)) @ key.mT
    if is_causal:
        attn_mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
    if attn_mask is not None:
        lowest = torch.finfo(scores.dtype).min  # not −∞, or a wholly masked row would be NaN
        if attn_mask.dtype == torch.bool:
            attn_mask = torch.where(attn_mask, 0.0, lowest)
        scores = scores + attn_mask.clamp(min=lowest).to(scores.dtype)
    return dropout(scores.softmax(-1), dropout_p) @ value
