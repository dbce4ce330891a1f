"""A private copy of a network for one pass with gradients. It shares the weights, detached.

So nothing reaches the `.grad` of a weight, or the request of another user of the same model.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from viz_transformer.models.fast_linear import linear, shallow_copy
from viz_transformer.nn.int8 import Int8Embedding, is_linear, weight_of


class FrozenLinear(torch.autograd.Function):
    """`fast_linear.linear`, with a gradient for its input alone."""

    @staticmethod
    def forward(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return linear(x, weight, bias).clone()  # a view could not be changed in place later

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        context.weight = inputs[1]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return FrozenLinear.apply(gradient, context.weight.T, None), None, None

    @staticmethod
    def vmap(_: Any, axes: Any, gradients: Tensor, weight: Tensor, bias: None) -> Any:
        """The backward pass of many outputs as one product, without the rows that are all zero.

        Those are many: a generated token has no gradient at any later position.
        """
        gradients = gradients.movedim(axes[0], 0)
        result = gradients.new_zeros(*gradients.shape[:-1], len(weight))
        if (rows := gradients.abs().amax(-1) != 0).any():
            result[rows] = linear(gradients[rows], weight)
        return result, 0


def frozen_copy(module: Any) -> Any:
    """In it, a tensor requires a gradient only if it depends on the input."""
    clone = shallow_copy(module, frozen_copy)
    clone._parameters = {
        name: None if weight is None else weight.detach()
        for name, weight in module._parameters.items()
    }
    if is_linear(module):
        weight = weight_of(module).detach()
        clone.forward = lambda x: FrozenLinear.apply(x, weight, clone.bias)
    return clone


def scale_embeddings(network: Any, scales: Tensor) -> None:
    """In a copy's next pass, multiplies the input's embeddings by (batch, token) `scales`."""
    has_getter = hasattr(network, "get_input_embeddings")
    table = (network.get_input_embeddings() if has_getter else network.embedding).weight
    waiting = [scales]

    def scaled(embed: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
        def forward(ids: Tensor) -> Tensor:
            vectors = embed(ids)
            if not waiting:  # the decoder, which shares the encoder's table
                return vectors
            if getattr(network.config, "model_type", "") == "xlnet":  # it puts the batch second
                return vectors * waiting.pop().T[..., None].to(vectors)
            later = vectors.size(1) - scales.size(1)  # generated tokens, or padding
            return vectors * functional.pad(waiting.pop(), (0, later), value=1)[..., None].to(
                vectors
            )

        return forward

    for module in network.modules():
        is_table = isinstance(module, nn.Embedding | Int8Embedding)
        if is_table and module.weight.data_ptr() == table.data_ptr():
            module.forward = scaled(module.forward)
