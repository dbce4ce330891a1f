"""Gives a network's modules the taps of our own: each knows its stack and its layer."""

import re
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor, nn
from transformers import PreTrainedModel

from viz_transformer.nn.hooks import HookPoint, is_observed


class ModuleHookPoints(threading.local):
    """Where a module stands. ALBERT runs one module as every layer, so each thread counts turns."""

    def __init__(self, taps: Sequence[HookPoint]) -> None:
        self.taps, self.turn = taps, 0

    def tap(self, *_: Tensor) -> HookPoint:
        self.turn += 1
        return self.taps[(self.turn - 1) % len(self.taps)]


def install_places(network: PreTrainedModel, found: Mapping[nn.Module, list[HookPoint]]) -> None:
    """Tell each attention module its taps, and tap the hidden states around it."""
    places = []
    modules = dict(network.named_modules())
    for name, module in modules.items():
        if module not in found:
            continue
        taps = found[module]
        module.place = ModuleHookPoints(taps)
        places.append(module.place)
        # encoder.block.3.layer.0.SelfAttention lies in the layer encoder.block.3.
        layer = re.match(r".*?\.\d+(?=\.)", name)
        if layer and taps[0].stack != "cross":
            places += tap_layer(modules[layer[0]], taps)
            if taps[0].layer == 0:
                parts = layer[0].split(".")
                outer = [modules[".".join(parts[:depth])] for depth in range(len(parts))]
                stack = [module for module in outer if isinstance(module, PreTrainedModel)][-1]
                tap_stack(stack, HookPoint(taps[0].stack))
    shared = [place for place in places if len(place.taps) > 1]

    def restart(*_: Any) -> None:  # an interrupted run may have stopped between two turns
        for place in shared:
            place.turn = 0

    network.register_forward_pre_hook(restart)


def tap_layer(layer: nn.Module, taps: Sequence[HookPoint]) -> list[ModuleHookPoints]:
    before, after = ModuleHookPoints(taps), ModuleHookPoints(taps)

    def tap_input(_: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...] | None:
        if not arguments or not is_observed() or before.tap().layer != 0:
            return None
        return HookPoint(taps[0].stack)("input", arguments[0]), *arguments[1:]

    def tap_output(_: nn.Module, arguments: Any, output: Any) -> Any:
        if not is_observed():
            return None
        if isinstance(output, Tensor):
            return after.tap()("output", output)
        return after.tap()("output", output[0]), *output[1:]

    if taps[0].layer == 0:
        layer.register_forward_pre_hook(tap_input)
    layer.register_forward_hook(tap_output)
    return [before, after]


def tap_stack(stack: nn.Module, tap: HookPoint) -> None:
    def tap_output(_: nn.Module, arguments: Any, output: Any) -> None:
        if is_observed() and hasattr(output, "last_hidden_state"):
            output.last_hidden_state = tap("output", output.last_hidden_state)

    stack.register_forward_hook(tap_output)
