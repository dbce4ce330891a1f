"""`Sweep`: runs one input many times, each time with another activation replaced.

Activation patching and head ablation are both such sweeps. Most of a run is the same every time,
so a sweep starts at the changed layer, puts that layer's runs in one batch, and can leave out a
language model's first tokens and all logits but a few.
"""

import copy
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from viz_transformer.models.base import Model
from viz_transformer.models.fast_linear import linear, with_fast_linear
from viz_transformer.models.run_with_hooks import Replay, run_with_hooks
from viz_transformer.nn import HookName, Network
from viz_transformer.nn.attention import MultiHeadAttention

BATCH_TOKENS = 1024  # more would be no faster, and progress would be reported less often
BATCH_KEYS = 4096  # with those of a skipped prefix, of which every row holds a copy


class Edit(NamedTuple):
    """What one run changes: `activation[index] = value`, for a head or a position."""

    point: HookName
    index: int  # type: ignore[assignment]
    value: Tensor | float


class Layer(NamedTuple):
    layers: nn.ModuleList
    number: int
    module: nn.Module


class Sweep:
    """Use it in inference mode. `replay` is that of `model`, which `faster_copy` has made."""

    def __init__(self, model: Model, replay: Replay, points: Sequence[HookName]) -> None:
        """Runs the input once unchanged, for its `logits` and its `activations` at the `points`."""
        self.model, self.replay = model, replay
        self.layers = find_layers(model.network)
        self.activations: dict[HookName, Tensor] = {}
        self.outputs: dict[nn.Module, Any] = {}
        self.finished: dict[HookName, set[nn.Module]] = {}  # the layers that end before a point
        calls: list[nn.Module] = []

        def keep_output(layer: nn.Module, _: Any, output: Any) -> None:
            self.outputs[layer] = output
            calls.append(layer)

        def keep_activation(point: HookName, tensor: Tensor) -> None:
            self.activations[point], self.finished[point] = tensor, set(calls)

        with ExitStack() as recording:
            for *_, layer in self.layers:
                layer._forward_hooks = layer._forward_hooks.copy()  # or the original would get ours
                recording.enter_context(layer.register_forward_hook(keep_output, prepend=True))
            hooks = [(point, keep_activation) for point in points]
            self.logits = run_with_hooks(replay, model.info.stacks, hooks, 1)
        # ALBERT runs one module as every layer, so no single output can stand in for it.
        self.layers = [layer for layer in self.layers if calls.count(layer.module) == 1]

    def run(
        self,
        edits: Sequence[Edit],
        measure: Callable[[Tensor], Tensor],
        size: int,
        progress: Callable[[int, int], None] | None = None,
    ) -> list[float]:
        """For each edit, by how much it changes `measure`: (copy, decision, option) → (copy,)."""
        before, changes = measure(self.logits), []
        for point, group in groupby(edits, lambda edit: edit.point):
            self.start_at(point)
            waiting = list(group)
            while batch := waiting[:size]:
                hooks = [(point, partial(edited, batch))]
                logits = run_with_hooks(self.replay, self.model.info.stacks, hooks, len(batch))
                changes += (measure(logits) - before).tolist()
                del waiting[:size]
                if progress:
                    progress(len(changes), len(edits))
        return changes

    def start_at(self, point: HookName) -> None:
        """An edit cannot reach the layers before it, so they repeat their first run's output."""
        for layers, number, layer in self.layers:
            if layer in self.finished[point]:
                output, layer = self.outputs[layer], copy.copy(layer)
                layer.forward = partial(repeated, output)
            layers[number] = layer


def edited(edits: Sequence[Edit], _: HookName, tensor: Tensor) -> Tensor:
    """Copy i of the input gets edit i. CLIP's one copy has a row for each caption."""
    tensor = tensor.clone()
    for rows, edit in zip(tensor.chunk(len(edits)), edits, strict=True):
        rows[:, edit.index] = edit.value
    return tensor


def repeated(output: Any, hidden_states: Tensor, *_: Any, **__: Any) -> Any:
    """A layer's stored output, for each row of its input. T5's also holds a position bias."""
    if isinstance(output, Tensor):
        return output.expand_as(hidden_states).contiguous()
    return repeated(output[0], hidden_states), *output[1:]


def find_layers(module: nn.Module) -> list[Layer]:
    """In every family, the layers are the items of a list, with an attention module inside."""
    if not isinstance(module, nn.ModuleList):
        return [layer for child in module.children() for layer in find_layers(child)]
    return [Layer(module, number, item) for number, item in enumerate(module) if attends(item)]


def attends(layer: nn.Module) -> bool:
    parts = layer.modules()
    return any(isinstance(m, MultiHeadAttention) or hasattr(m, "hook_points") for m in parts)


def batch_size(model: Model, tokens: int, skipped: int = 0) -> int:
    """How many runs of this many tokens share a batch, if the first `skipped` are left out."""
    fitting = min(BATCH_TOKENS // (tokens - skipped), BATCH_KEYS // tokens)
    return max(1, min(fitting, model.batch_size(tokens)))


def faster_copy(model: Model, options: Sequence[int] = ()) -> Any:
    """The same weights in modules that a sweep may rearrange, with faster linear layers.

    With `options`, only those tokens get their logits. A third of GPT-2's weights serve the rest.
    """
    network: Any = with_fast_linear(model.network)
    if options and model.task.scores_vocabulary:
        is_native = isinstance(network, Network)
        head = network.embedding if is_native else network.get_output_embeddings()
        if type(head) is nn.Linear or (is_native and head.weight.is_floating_point()):
            scores = partial(some_logits, head.weight, getattr(head, "bias", None), list(options))
            setattr(head, "scores" if is_native else "forward", scores)
    return model.with_network(network)


def some_logits(weight: Tensor, bias: Tensor | None, options: list[int], x: Tensor) -> Tensor:
    """The others are 0. They keep their places, since a family may add a bias or a scale."""
    logits = torch.zeros(*x.shape[:-1], len(weight), dtype=x.dtype, device=x.device)
    logits[..., options] = linear(x, weight[options], None if bias is None else bias[options])
    return logits
