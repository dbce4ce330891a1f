"""Finds out, from two short runs, where a network's heads are and whether we can watch them.

The first run uses transformers' eager attention and the second uses ours. A family gets our
attention function only if both give the same weights, so no list of families is needed.
"""

import re
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from viz_transformer.models.hub import attention
from viz_transformer.models.hub.eager import eager_weights
from viz_transformer.nn.observe import Point, Tap, is_observed, observing
from viz_transformer.strings import Message

SOURCE, TARGET = 7, 4  # different lengths, so that its shape tells which stack a call belongs to
CLOSE = {torch.float32: 1e-4, torch.float64: 1e-4}  # half precision rounds far more coarsely


@dataclass(frozen=True)
class Survey:
    stacks: Mapping[str, tuple[int, int]]  # stack → (layers, heads)
    weights_only: bool
    shapes: Mapping[str, torch.Size]  # of what each tap showed
    notes: tuple[Message, ...]


class Place(threading.local):
    """Where a module stands. ALBERT runs one module as every layer, so each thread counts turns."""

    def __init__(self, taps: Sequence[Tap]) -> None:
        self.taps, self.turn = taps, 0

    def tap(self, *_: Tensor) -> Tap:
        self.turn += 1
        return self.taps[(self.turn - 1) % len(self.taps)]


class Finder:
    """Stands in for a module's place during the survey, and numbers the calls as they come."""

    def __init__(self, stacks: Mapping[tuple[int, int], str], calls: Counter[str]) -> None:
        self.stacks, self.calls = stacks, calls
        self.taps: list[Tap] = []

    def tap(self, q: Tensor, k: Tensor) -> Tap:
        stack = self.stacks[q.size(2), k.size(2)]
        self.taps.append(Tap(stack, self.calls[stack]))
        self.calls[stack] += 1
        return self.taps[-1]


@torch.inference_mode()
def survey(network: PreTrainedModel, ids: Sequence[int]) -> Survey:
    """Leaves the network with our attention function, or with eager attention if that fails."""
    inputs = {"input_ids": torch.tensor([ids], device=network.device)}
    inputs["attention_mask"] = torch.ones_like(inputs["input_ids"])
    if network.config.is_encoder_decoder:
        inputs["decoder_input_ids"] = inputs["input_ids"][:, :TARGET]
    use_attention(network, "eager")
    if network.config.model_type == "big_bird":  # it switches by itself at its first short text
        network.base_model.set_attention_type("original_full")
    # A classifier on an encoder-decoder insists on one decoder position for each of the encoder's.
    body = network.base_model if network.config.is_encoder_decoder else network
    expected = eager_weights(body(**inputs, output_attentions=True), network.config)
    if "encoder" in expected and len(expected) == 1 and is_causal(expected["encoder"]):
        expected = {"decoder": expected["encoder"]}
    stacks = {name: (len(layers), layers[0].size(1)) for name, layers in expected.items()}
    if any(layer.size(1) != stacks[name][1] for name in stacks for layer in expected[name]):
        raise ValueError("its layers differ in their number of heads")
    notes = oddities(expected, network.config)

    attention.register()
    use_attention(network, attention.IMPLEMENTATION)
    finders, seen = watch(body, inputs, expected)
    if not agree(expected, seen, CLOSE.get(network.dtype, 0.1)):
        use_attention(network, "eager")
        lack = Message("hub.weights_only", family=network.config.model_type)
        return Survey(stacks, True, {}, (lack, *notes))
    install_places(network, finders)
    shapes = {point.name: tensor.shape for point, tensor in seen.items()}
    return Survey(stacks, False, shapes, notes)


def oddities(found: Mapping[str, Sequence[Tensor]], config: Any) -> tuple[Message, ...]:
    """What a reader of the pictures would otherwise get wrong."""
    notes = []
    first = next(iter(found.values()))
    if any(weights.float().sum(-1).min() < 0.95 for weights in first):
        notes.append(Message("hub.rows_below_one"))
    if len(first) < (layers := getattr(config, "num_hidden_layers", 0)):
        notes.append(Message("hub.some_layers", shown=len(first), layers=layers))
    return tuple(notes)


def is_causal(layers: Sequence[Tensor]) -> bool:
    return not any(weights.triu(1).any() for weights in layers)


def use_attention(network: nn.Module, implementation: str) -> None:
    for module in network.modules():
        if hasattr(getattr(module, "config", None), "_attn_implementation"):
            module.config._attn_implementation = implementation  # type: ignore[union-attr]


def watch(
    network: nn.Module, inputs: Mapping[str, Tensor], expected: Mapping[str, Sequence[Tensor]]
) -> tuple[dict[nn.Module, list[Tap]], dict[Point, Tensor]]:
    """The taps of each module that called our function, and all that passed through them."""
    stacks = {(w[0].size(2), w[0].size(3)): name for name, w in expected.items()}
    calls: Counter[str] = Counter()
    finders = {module: Finder(stacks, calls) for module in network.modules()}
    seen: dict[Point, Tensor] = {}
    for module, finder in finders.items():
        module.place = finder  # type: ignore[assignment]
    try:
        with observing(lambda point, tensor: seen.setdefault(point, tensor)):
            network(**inputs)
    except (NotImplementedError, KeyError, TypeError, ValueError, RuntimeError):
        seen.clear()  # it ran with eager attention, so it is ours that this family cannot take
    finally:
        for module in finders:
            del module.place
    return {module: finder.taps for module, finder in finders.items() if finder.taps}, seen


def agree(
    expected: Mapping[str, Sequence[Tensor]], seen: Mapping[Point, Tensor], close: float
) -> bool:
    ours = {point[:2]: tensor for point, tensor in seen.items() if point.name == "weights"}
    theirs = {(name, i): w for name, layers in expected.items() for i, w in enumerate(layers)}
    return ours.keys() == theirs.keys() and all(
        ours[at].shape == weights.shape and torch.allclose(ours[at], weights.float(), atol=close)
        for at, weights in theirs.items()
    )


def install_places(network: PreTrainedModel, found: Mapping[nn.Module, list[Tap]]) -> None:
    """Tell each attention module its taps, and tap the hidden states around it."""
    places = []
    modules = dict(network.named_modules())
    for name, module in modules.items():
        if module not in found:
            continue
        taps = found[module]
        module.place = Place(taps)
        places.append(module.place)
        # encoder.block.3.layer.0.SelfAttention lies in the layer encoder.block.3.
        layer = re.match(r".*?\.\d+(?=\.)", name)
        if layer and taps[0].stack != "cross":
            places += tap_layer(modules[layer[0]], taps)
            if taps[0].layer == 0:
                parts = layer[0].split(".")
                outer = [modules[".".join(parts[:depth])] for depth in range(len(parts))]
                stack = [module for module in outer if isinstance(module, PreTrainedModel)][-1]
                tap_stack(stack, Tap(taps[0].stack))
    shared = [place for place in places if len(place.taps) > 1]

    def restart(*_: Any) -> None:  # an interrupted run may have stopped between two turns
        for place in shared:
            place.turn = 0

    network.register_forward_pre_hook(restart)


def tap_layer(layer: nn.Module, taps: Sequence[Tap]) -> list[Place]:
    before, after = Place(taps), Place(taps)

    def tap_input(_: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...] | None:
        if not arguments or not is_observed() or before.tap().layer != 0:
            return None
        return Tap(taps[0].stack)("input", arguments[0]), *arguments[1:]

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


def tap_stack(stack: nn.Module, tap: Tap) -> None:
    def tap_output(_: nn.Module, arguments: Any, output: Any) -> None:
        if is_observed() and hasattr(output, "last_hidden_state"):
            output.last_hidden_state = tap("output", output.last_hidden_state)

    stack.register_forward_hook(tap_output)
