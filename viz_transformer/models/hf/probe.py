"""Finds out, from short runs, where a network's heads are and which hook points it can have.

The first run uses transformers' eager attention and the second uses ours. A family gets our
attention function only if both give the same weights, so no list of families is needed. A third run
checks the family's layout, if it has one.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from viz_transformer.models.hf import attention, sublayer_hooks
from viz_transformer.models.hf.configs import text_configs
from viz_transformer.models.hf.eager import eager_weights
from viz_transformer.models.hf.hooks import install_hooks
from viz_transformer.models.hf.layout_check import install_layouts
from viz_transformer.models.info import SCORE_POINTS, Intermediates
from viz_transformer.nn.hooks import HookName, HookPoint, using_hooks
from viz_transformer.strings import Message

# They differ, so that its shape tells which stack a call belongs to.
PROBE_LENGTH, PROBE_TARGET_LENGTH = 7, 4
TOLERANCES = {torch.float32: 1e-4, torch.float64: 1e-4}  # half precision rounds far more coarsely


@dataclass(frozen=True)
class ProbeResult:
    stacks: Mapping[str, tuple[int, int]]  # stack → (layers, heads)
    weights_only: bool
    activations: Intermediates  # without the logits, which depend on the task
    notes: tuple[Message, ...]


class ProbeHookPoints:
    """Stands in for a module's hook points during the probe, and numbers the calls as they come."""

    def __init__(self, stacks: Mapping[tuple[int, int], str], calls: Counter[str]) -> None:
        self.stacks, self.calls = stacks, calls
        self.points: list[HookPoint] = []

    def next(self, q: Tensor, k: Tensor) -> HookPoint:
        stack = self.stacks[q.size(2), k.size(2)]
        self.points.append(HookPoint(stack, self.calls[stack]))
        self.calls[stack] += 1
        return self.points[-1]


@torch.inference_mode()
def probe(network: PreTrainedModel, ids: Sequence[int]) -> ProbeResult:
    """Leaves the network with our attention function, or with eager attention if that fails."""
    inputs = {"input_ids": torch.tensor([ids], device=network.device)}
    inputs["attention_mask"] = torch.ones_like(inputs["input_ids"])
    if network.config.is_encoder_decoder:
        inputs["decoder_input_ids"] = inputs["input_ids"][:, :PROBE_TARGET_LENGTH]
    use_attention(network, "eager")
    is_sparse = getattr(network.config, "attention_type", None) == "block_sparse"
    if network.config.model_type == "big_bird":  # it switches by itself at its first short text
        network.base_model.set_attention_type("original_full")  # type: ignore[operator]
    body = body_of(network)
    expected = eager_weights(body(**inputs, output_attentions=True), network.config)
    if "encoder" in expected and len(expected) == 1 and is_causal(expected["encoder"]):
        expected = {"decoder": expected["encoder"]}
    stacks = {name: (len(layers), layers[0].size(1)) for name, layers in expected.items()}
    if any(layer.size(1) != stacks[name][1] for name in stacks for layer in expected[name]):
        raise ValueError("its layers differ in their number of heads")
    notes = caveats(expected, text_configs(network.config)[0])
    if is_sparse:
        notes = (Message("hub.full_attention"), *notes)

    attention.register()
    use_attention(network, attention.IMPLEMENTATION)
    found, seen = find_hook_points(body, inputs, expected)
    if not weights_agree(expected, seen, TOLERANCES.get(network.dtype, 0.1)):
        use_attention(network, "eager")
        lack = Message("hub.weights_only", family=network.config.model_type)
        return ProbeResult(stacks, True, Intermediates(), (lack, *notes))
    paths = install_hooks(network, found)
    activations = install_layouts(network, paths, lambda hooked: body_of(hooked)(**inputs), seen)
    return ProbeResult(stacks, False, sizes_of(activations, network.config), notes)


def body_of(network: PreTrainedModel) -> nn.Module:
    """A classifier on an encoder-decoder insists on as many decoder positions as the encoder's."""
    return network.base_model if network.config.is_encoder_decoder else network


def sizes_of(seen: Mapping[HookName, Tensor], config: Any) -> Intermediates:
    d_model = text_configs(config)[0].hidden_size
    squares = {point.name for point in seen} & {*SCORE_POINTS, "bias"}
    widths = Counter(input=d_model, output=d_model)
    for (_, _, name), tensor in seen.items():
        if name in ("q", "k", "v", "heads"):
            widths[name] = max(widths[name], tensor.size(1) * tensor.size(3))
        elif name in sublayer_hooks.NAMES:
            widths[name] = max(widths[name], tensor.size(2))
    return Intermediates(tuple(squares), dict(widths))


def caveats(found: Mapping[str, Sequence[Tensor]], config: Any) -> tuple[Message, ...]:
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


@torch.inference_mode()
def is_bidirectional(network: PreTrainedModel) -> bool:
    """Whether a network that passes for a language model lets a token attend to later ones."""
    use_attention(network, "eager")
    ids = torch.arange(PROBE_LENGTH, device=network.device)[None]
    output = network(input_ids=ids, attention_mask=torch.ones_like(ids), output_attentions=True)
    return not is_causal(eager_weights(output, network.config)["encoder"])


def use_attention(network: nn.Module, implementation: str) -> None:
    for module in network.modules():
        if hasattr(getattr(module, "config", None), "_attn_implementation"):
            module.config._attn_implementation = implementation  # type: ignore[union-attr]


def find_hook_points(
    network: nn.Module, inputs: Mapping[str, Tensor], expected: Mapping[str, Sequence[Tensor]]
) -> tuple[dict[nn.Module, list[HookPoint]], dict[HookName, Tensor]]:
    """The hook points of each module that called our function, and all that passed through them."""
    stacks = {(w[0].size(2), w[0].size(3)): name for name, w in expected.items()}
    calls: Counter[str] = Counter()
    finders = {module: ProbeHookPoints(stacks, calls) for module in network.modules()}
    seen: dict[HookName, Tensor] = {}
    for module, finder in finders.items():
        module.hook_points = finder  # type: ignore[assignment]
    try:
        with using_hooks(lambda point, tensor: seen.setdefault(point, tensor)):
            network(**inputs)
    except (NotImplementedError, KeyError, TypeError, ValueError, RuntimeError):
        seen.clear()  # it ran with eager attention, so it is ours that this family cannot take
    finally:
        for module in finders:
            del module.hook_points
    return {module: finder.points for module, finder in finders.items() if finder.points}, seen


def weights_agree(
    expected: Mapping[str, Sequence[Tensor]], seen: Mapping[HookName, Tensor], tolerance: float
) -> bool:
    ours = {point[:2]: tensor for point, tensor in seen.items() if point.name == "weights"}
    theirs = {(name, i): w for name, layers in expected.items() for i, w in enumerate(layers)}
    return ours.keys() == theirs.keys() and all(
        ours[at].shape == weights.shape
        and torch.allclose(ours[at].float(), weights.float(), atol=tolerance)
        for at, weights in theirs.items()
    )
