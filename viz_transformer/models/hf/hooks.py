"""The hook points that every family gets: those of attention, and each layer's input and output."""

import re
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from torch import Tensor, nn
from transformers import PreTrainedModel

from viz_transformer.nn.hooks import HookPoint, has_hooks


class StackPaths(NamedTuple):
    """Where an encoder or a decoder lies in the network, as `get_submodule` takes it."""

    stack: str
    layers: list[str]


class ModuleHookPoints(threading.local):
    """ALBERT runs one module as every layer, so each thread counts the module's calls."""

    def __init__(self, points: Sequence[HookPoint]) -> None:
        self.points, self.calls = points, 0

    def next(self, *_: Tensor) -> HookPoint:
        self.calls += 1
        return self.points[(self.calls - 1) % len(self.points)]


def install_hooks(
    network: PreTrainedModel, found: Mapping[nn.Module, list[HookPoint]]
) -> dict[str, StackPaths]:
    """Give each attention module in `found` its hook points, and hook the hidden states around."""
    counters, paths = [], {}
    modules = dict(network.named_modules())
    for name, module in modules.items():
        if module not in found:
            continue
        points = found[module]
        module.hook_points = ModuleHookPoints(points)
        counters.append(module.hook_points)
        # encoder.block.3.layer.0.SelfAttention lies in the layer encoder.block.3.
        layer, stack = re.match(r".*?\.\d+(?=\.)", name), points[0].stack
        if not layer or stack == "cross":
            continue
        counters += hook_hidden_states(modules[layer[0]], points)
        if points[0].layer == 0:
            parts = layer[0].split(".")
            outer = [".".join(parts[:depth]) for depth in range(len(parts))]
            path = [path for path in outer if isinstance(modules[path], PreTrainedModel)][-1]
            hook_stack_output(modules[path], HookPoint(stack))
            paths[stack] = StackPaths(path, [])
        if stack in paths:
            paths[stack].layers.append(layer[0])
    shared = [counter for counter in counters if len(counter.points) > 1]

    def restart(*_: Any) -> None:  # an interrupted run may have stopped between two calls
        for counter in shared:
            counter.calls = 0

    network.register_forward_pre_hook(restart)
    return paths


def hook_hidden_states(layer: nn.Module, points: Sequence[HookPoint]) -> list[ModuleHookPoints]:
    before, after = ModuleHookPoints(points), ModuleHookPoints(points)

    def hook_input(_: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...] | None:
        if not arguments or not has_hooks() or before.next().layer != 0:
            return None
        return HookPoint(points[0].stack)("input", arguments[0]), *arguments[1:]

    def hook_output(_: nn.Module, arguments: Any, output: Any) -> Any:
        if not has_hooks():
            return None
        if isinstance(output, Tensor):
            return after.next()("output", output)
        return after.next()("output", output[0]), *output[1:]

    if points[0].layer == 0:
        layer.register_forward_pre_hook(hook_input)
    layer.register_forward_hook(hook_output)
    return [before, after]


def hook_stack_output(stack: nn.Module, hook: HookPoint) -> None:
    def hook_output(_: nn.Module, arguments: Any, output: Any) -> None:
        if has_hooks() and hasattr(output, "last_hidden_state"):
            output.last_hidden_state = hook("output", output.last_hidden_state)

    stack.register_forward_hook(hook_output)
