"""AttnLRP (Achtibat et al., 2024): layer-wise relevance propagation for Transformers.

LRP hands an output's value back through the layers, each of which shares it out among its inputs.
Write the relevance of an activation x as x × g. For linear layers, sums and the softmax, the
paper's rules then move g just as backpropagation moves a gradient. Only three kinds of operation
need another derivative, so AttnLRP is gradient × input, with these:

- An element-wise activation passes its relevance on unchanged (the identity rule).
- So does a norm's division by the standard deviation.
- A product of two activations, as in Q Kᵀ, weights × V and a gated MLP, gives half to each (the
  uniform rule). The plain gradient would give the whole to both.

A vision Transformer's gradients are too noisy for that alone, so its linear layers follow the
γ-rule, as in the paper.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from viz_transformer.explain.attribution.gradient_copy import FrozenLinear

ELEMENT_WISE = {"gelu", "silu", "mish", "tanh", "rms_norm"}  # ReLU's own derivative is the rule
ROOTS = {"sqrt", "rsqrt"}  # a Transformer takes a root of an activation only in a norm
PRODUCTS = {"mul", "__mul__", "__rmul__", "matmul", "__matmul__", "bmm", "baddbmm", "einsum"}
GAMMA = 0.25


def identity_rule(function: Callable[..., Tensor], x: Tensor, *more: Any, **named: Any) -> Tensor:
    """f(x), with the derivative f(x) / x."""
    constant = x.detach()
    return x * (function(constant, *more, **named) / constant).where(constant != 0, 0)


def uniform_rule(product: Tensor) -> Tensor:
    """The same value, with half the derivative."""
    return (product + product.detach()) / 2


def gamma_rule(function: Callable[..., Tensor], layer: Any, x: Tensor) -> Tensor:
    """y = Σ x w, whose terms of y's own sign get 1 + γ times their share of the relevance."""
    y = function(x, layer.weight, layer.bias)
    sizes = function(x.abs(), layer.weight.abs(), None if layer.bias is None else layer.bias.abs())
    agreeing = (y + y.detach().sign() * sizes) / 2  # the sum of those terms
    z = y + GAMMA * agreeing
    return z * (y / z).detach().nan_to_num()


def layer_norm(
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    axes = tuple(range(-len(shape), 0))
    centred = x - x.mean(axes, keepdim=True)
    y = centred * (centred.detach().square().mean(axes, keepdim=True) + eps).rsqrt()
    y = y if weight is None else y * weight
    return y if bias is None else y + bias


class RelevanceRules(TorchFunctionMode):
    """Applies the rules to what this thread computes, in any family. The weights must be frozen."""

    def __torch_function__(
        self, function: Any, _: Collection[type], args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        activations = sum(
            isinstance(each, Tensor) and each.requires_grad for each in (*args, *kwargs.values())
        )
        if activations and name == "layer_norm":
            return layer_norm(*args, **kwargs)
        if activations and name in ELEMENT_WISE:
            return identity_rule(function, *args, **kwargs)
        result = function(*args, **kwargs)
        if activations and name in ROOTS:
            return result.detach()
        return uniform_rule(result) if activations > 1 and name in PRODUCTS else result


def relevance_rules(network: nn.Module, is_vision: bool = False) -> RelevanceRules:
    """The context in which to run a frozen copy of a network, which this changes."""
    for module in network.modules():
        # These are often written out as several operations, like GPT-2's GELU.
        if type(module).__module__ == "transformers.activations":
            forward = partial(identity_rule, module.forward)
        elif is_vision and isinstance(module, nn.Linear):
            forward = partial(gamma_rule, FrozenLinear.apply, module)
        elif is_vision and isinstance(module, nn.Conv2d):  # the patch embedding
            shape = {name: getattr(module, name) for name in ("stride", "padding", "groups")}
            forward = partial(gamma_rule, partial(nn.functional.conv2d, **shape), module)
        else:
            continue
        module.forward = forward
    return RelevanceRules()
