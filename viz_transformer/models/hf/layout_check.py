"""Tests a family's row of `layouts` on the model that is loading.

One short run records every hook point. Each activation is then recomputed from those before it,
by the formulas that Step by step shows. A model that differs anywhere keeps only the points of
attention, so no picture can show a formula that the model doesn't follow.
"""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import ACT2FN

from viz_transformer.models.architecture import StackArchitecture
from viz_transformer.models.hf.hooks import StackPaths
from viz_transformer.models.hf.layouts import LAYOUTS
from viz_transformer.models.hf.sublayer_hooks import (
    HookedStack,
    find,
    sublayers,
    with_sublayer_hooks,
)
from viz_transformer.nn.hooks import using_hooks

Activations = Mapping[Any, Tensor]

ACTIVATIONS: dict[str, Literal["relu", "gelu", "silu"]] = {
    **dict.fromkeys(("gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh"), "gelu"),
    **dict.fromkeys(("silu", "swish"), "silu"),
    "relu": "relu",
}


def install_layouts(
    network: Any, paths: Mapping[str, StackPaths], run: Callable[[Any], object], plain: Activations
) -> Activations:
    """Takes the activations of a run with the points of attention alone, and gives all of them."""
    seen: dict[Any, Tensor] = {}
    try:
        stacks = [describe(network, name, where, plain) for name, where in paths.items()]
        if not stacks:
            return plain
        network.hooked_stacks = tuple(stacks)
        with using_hooks(lambda point, tensor: seen.setdefault(point, tensor)):
            run(with_sublayer_hooks(network))
        for stack in stacks:
            last = (stack.name, len(stack.layer_paths) - 1, "heads")
            check_close(seen[last], plain[last])  # our hooks have changed nothing
            check_stack(network, stack, seen)
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError):
        network.hooked_stacks = ()  # no row, or one that this model doesn't fit
        return plain
    return seen


def describe(network: nn.Module, name: str, paths: StackPaths, plain: Activations) -> HookedStack:
    module: Any = network.get_submodule(paths.stack)
    config, layer = module.config, network.get_submodule(paths.layers[0])
    layout, heads = LAYOUTS[config.model_type], plain[name, 0, "heads"].size(1)
    table, w_up = find(module, layout.embeddings), find(layer, layout.w_up)
    w_1 = find(layer, layout.w_1) if w_up is None else w_up
    x = torch.zeros_like(find(layer, layout.attention.norm).weight)
    is_sinusoidal = "Sinusoidal" in type(find(module, layout.positions)).__name__
    is_sinusoidal |= getattr(config, "sinusoidal_pos_embds", False)
    architecture = StackArchitecture(
        vocab_size=len(table.weight),
        d_model=x.size(-1),
        d_ff=w_1(x).size(-1),
        heads=heads,
        key_value_heads=getattr(config, "num_key_value_heads", None) or heads,
        embedding_scale=getattr(module, "embed_scale", None) or getattr(table, "embed_scale", 1.0),
        positions="sinusoidal" if is_sinusoidal else layout.position_scheme,
        norm="layer" if isinstance(find(layer, layout.attention.norm), nn.LayerNorm) else "rms",
        pre_norm=layout.pre_norm,
        activation=ACTIVATIONS[getattr(config, layout.activation)],
        embedding_norm=find(module, layout.embedding_norm) is not None,
        qk_norm=find(layer, f"{layout.attention.first}.q_norm") is not None,
        gated=w_up is not None,
        feed_forward_bias=getattr(w_1, "bias", None) is not None,
        parallel=getattr(config, "use_parallel_residual", False),
    )
    has_cross = name == "decoder" and ("cross", 0, "heads") in plain
    return HookedStack(name, paths.stack, tuple(paths.layers), has_cross, layout, architecture)


def check_stack(network: nn.Module, stack: HookedStack, seen: Activations) -> None:
    module, layout = network.get_submodule(stack.path), stack.layout
    x = seen[stack.name, None, "embeddings"]
    for name in ("token_types", "positions"):
        x = x + seen.get((stack.name, None, name), 0)
    if stack.architecture.embedding_norm:
        x = normalised(find(module, layout.embedding_norm), x)
    x = check_close(seen[stack.name, None, "input"], x)
    for index, path in enumerate(stack.layer_paths):
        layer = network.get_submodule(path)
        x = check_layer(layer, stack, index, x, seen)
        check_hidden(layer, stack, index, getattr(module.config, layout.activation), seen)
    if layout.pre_norm:
        x = normalised(find(module, layout.final_norm), x)
    check_close(seen[stack.name, None, "output"], x)


def check_layer(
    layer: nn.Module, stack: HookedStack, index: int, x: Tensor, seen: Activations
) -> Tensor:
    """Follows the residual stream `x` through the layer, and returns the layer's output."""
    layer_input, pre_norm, parallel = x, stack.layout.pre_norm, stack.architecture.parallel
    for kind, hook, paths in sublayers(stack, index):
        at, norm = (hook.stack, index), find(layer, paths.norm)
        read = layer_input if parallel else x
        check_close(seen[*at, f"{kind}_input"], normalised(norm, read) if pre_norm else read)
        x = x + seen[*at, f"{kind}_output"]
        x = x if pre_norm else normalised(norm, x)
        if kind == "attention":
            check_close(seen[*at, "joined"], seen[*at, "heads"].transpose(1, 2).flatten(2))
            x = x if parallel else check_close(seen[*at, "after_attention"], x)
    return check_close(seen[stack.name, index, "output"], x)


def check_hidden(
    layer: nn.Module, stack: HookedStack, index: int, activation: str, seen: Activations
) -> None:
    at, gated = (stack.name, index), stack.architecture.gated
    w_1 = find(layer, stack.layout.w_gate if gated else stack.layout.w_1)
    hidden = ACT2FN[activation](w_1(seen[*at, "feed_forward_input"]))
    if gated:
        hidden = check_close(seen[*at, "feed_forward_gate"], hidden) * seen[*at, "feed_forward_up"]
    check_close(seen[*at, "feed_forward_hidden"], hidden)


def normalised(norm: Any, x: Tensor) -> Tensor:
    """By the textbook's formula, and not by calling the module, which may compute another."""
    if isinstance(norm, nn.LayerNorm):
        return functional.layer_norm(x, x.shape[-1:], norm.weight, norm.bias, norm.eps)
    return functional.rms_norm(x, x.shape[-1:], eps=norm.variance_epsilon) * norm.weight


def check_close(actual: Tensor, expected: Tensor) -> Tensor:
    """Returns `actual`, so that rounding errors don't add up from one check to the next."""
    tolerance = max(1e-4, 4 * torch.finfo(actual.dtype).eps)
    allowed = tolerance * actual.abs().amax(-1, keepdim=True)
    if actual.shape != expected.shape or not ((actual - expected).abs() <= allowed).all():
        raise ValueError("the layout does not describe this model")
    return actual
