"""Reads a loaded model's positional encoding, and runs the model without it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor

from viz_transformer import nn
from viz_transformer.models.experiments.positions import (
    MAX_POSITIONS,
    PositionBiases,
    PositionVectors,
    Scheme,
    alibi_scheme,
    rotary_scheme,
)
from viz_transformer.models.text import TextModel
from viz_transformer.nn.positions import rotate
from viz_transformer.trace import Floats, Token

# What transformers calls the modules that encode positions.
MODULE_KINDS = {
    "position_embeddings": "learned",
    "wpe": "learned",
    "embed_positions": "learned",
    "rotary_emb": "rotary",
    "relative_attention_bias": "buckets",
}


def scheme_of(model: TextModel) -> Scheme | None:
    """What the model's first stack uses. None if it has no positions, or none that we know."""
    length, network = min(model.info.max_length, MAX_POSITIONS), model.network
    heads = next(iter(model.info.stacks.values()))[1]
    if not isinstance(network, nn.Network):
        if model.info.family == "bloom":  # a function computes its bias, so no module can be hooked
            return alibi_scheme(length, heads)
        return probe_scheme(model, length)
    match network.config.positions:
        case "rotary":
            return rotary_scheme(length, network.config.d_head)
        case "alibi":
            return alibi_scheme(length, heads)
        case "sinusoidal" | "learned" as kind:
            adder: Any = network.get_submodule(f"{next(iter(model.info.stacks))}.add_positions")
            return PositionVectors(kind, to_numpy(adder.table[:length]))
    return None


def to_numpy(tensor: Tensor) -> Floats:
    return tensor.detach().to("cpu", torch.float32, copy=True).numpy()


class StopForward(Exception):
    """Ends a forward pass as soon as its positions are known."""


def probe_scheme(model: TextModel, length: int) -> Scheme | None:
    """Hooks a real forward pass, which spares us each family's quirks, like starting at row 2."""
    found: list[Scheme] = []

    def record(kind: str, module: torch.nn.Module, arguments: Any, output: Any) -> None:
        if kind == "rotary" and not isinstance(output, tuple):
            raise StopForward  # complex numbers, which few families use
        if kind == "rotary":
            cosines_and_sines = torch.cat([*map(unique_frequencies, output)], dim=1)
            found.append(PositionVectors("rotary", to_numpy(cosines_and_sines)))
        elif kind == "buckets":
            found.append(PositionBiases("buckets", offsets_of(output).T, offsets_of(arguments[0])))
        else:
            fixed = "Sinusoidal" in type(module).__name__
            fixed |= getattr(model.network.config, "sinusoidal_pos_embds", False)
            table = to_numpy(output.reshape(-1, output.size(-1))[:length])
            found.append(PositionVectors("sinusoidal" if fixed else "learned", table))
        raise StopForward

    if position_modules(model):
        pad_id = model.processor.pad_id
        tokens = [Token(pad_id - 1 if pad_id else 1, "")] * length  # any but padding
        with torch.inference_mode(), position_hooks(model, record), suppress(StopForward):
            model.logits([tokens], tokens[:1] if "cross" in model.info.stacks else ())
    return found[0] if found else None


def unique_frequencies(both: Tensor) -> Tensor:
    """A pair's cosine or sine is listed twice: in both halves, or side by side."""
    first, second = both[0].chunk(2, dim=-1)
    return first if torch.equal(first, second) else both[0, :, ::2]


def offsets_of(square: Tensor) -> Floats:
    """(query, key, …) → (offset, …): up the first column, then along the first row."""
    return to_numpy(torch.cat([square[1:, 0].flip(0), square[0]]))


def position_modules(model: TextModel) -> dict[torch.nn.Module, str]:
    if model.info.family == "roformer":
        return {}  # its table has the name of one that is added, but rotates queries and keys
    network: Any = model.network
    stack = network.get_encoder() if "cross" in model.info.stacks else network
    names = {module: name.rpartition(".")[2] for name, module in stack.named_modules()}
    return {module: MODULE_KINDS[name] for module, name in names.items() if name in MODULE_KINDS}


@contextmanager
def position_hooks(
    model: TextModel, hook: Callable[[str, torch.nn.Module, Any, Any], Any]
) -> Iterator[None]:
    """Only for this thread: others may be running the same model."""
    thread = threading.get_ident()

    def in_this_thread(kind: str, *call: Any) -> Any:
        return hook(kind, *call) if threading.get_ident() == thread else None

    with ExitStack() as hooks:
        for module, kind in position_modules(model).items():
            hooks.enter_context(module.register_forward_hook(partial(in_this_thread, kind)))
        yield


@contextmanager
def without_positions(model: TextModel) -> Iterator[None]:
    """In the first stack only, so that a translation model's decoder can still generate."""
    network, stack = model.network, next(iter(model.info.stacks))

    def neutralise(kind: str, _module: torch.nn.Module, _arguments: Any, output: Any) -> Any:
        if kind == "rotary":  # the cosine and sine of a rotation by 0
            return torch.ones_like(output[0]), torch.zeros_like(output[1])
        return torch.zeros_like(output)

    if not isinstance(network, nn.Network):
        with position_hooks(model, neutralise):
            yield
        return

    def undo(point: nn.HookName, tensor: Tensor) -> Tensor:
        if point.stack != stack:
            return tensor
        if point.name in ("positions", "bias"):
            return torch.zeros_like(tensor)
        is_rotated = network.config.positions == "rotary" and point.name in ("q", "k")
        return conjugate(rotate(conjugate(tensor))) if is_rotated else tensor

    with nn.using_hooks(undo):
        yield


def conjugate(x: Tensor) -> Tensor:
    """The complex conjugate of each pair. Conjugate, rotate, conjugate is RoPE's inverse."""
    first, second = x.chunk(2, dim=-1)
    return torch.cat([first, -second], dim=-1)
