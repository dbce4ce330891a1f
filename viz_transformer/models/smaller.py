"""Pruned and int8 copies of a model. Each is written to a folder, and loaded from there."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import torch

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.fast_linear import shallow_copy
from viz_transformer.models.loading import load
from viz_transformer.models.native.checkpoint import Checkpoint
from viz_transformer.models.native.model import NativeModel
from viz_transformer.models.text import TextModel
from viz_transformer.nn import int8
from viz_transformer.nn.pruning import without_heads
from viz_transformer.trace import check_head


def prune(model: Model, heads: Iterable[tuple[str, int, int]], folder: str | Path) -> Model:
    """Without these (stack, layer, head). The others keep their numbers."""
    checkpoint = pruned_checkpoint(model, heads)
    # Half precision where it loses nothing, or the file of a shipped model would grow.
    is_half = all(torch.equal(p.half().float(), p) for p in checkpoint.network.parameters())
    checkpoint.save(empty_folder(folder), torch.float16 if is_half else torch.float32)
    return load(Path(folder), device=str(model.device))


def pruned_checkpoint(model: Model, heads: Iterable[tuple[str, int, int]]) -> Checkpoint:
    checkpoint, heads = prunable(model).checkpoint, list(heads)
    for head in heads:
        check_head(model.info.stacks, *head)
    try:
        return replace(checkpoint, network=without_heads(checkpoint.network, heads))
    except ValueError as error:
        raise InputError("shrinking.last_head", "heads") from error


def quantise(model: Model, folder: str | Path, activations: bool = False) -> Model:
    """With its weights in int8. With `activations`, each layer also quantises its input."""
    check_quantisable(model)
    if isinstance(model, NativeModel):
        network = shallow_copy(model.network)
        int8.quantise_weights(network, network.embedding, activations)
        replace(model.checkpoint, network=network).save(empty_folder(folder))
    else:
        from viz_transformer.models.hf.int8 import save_quantised

        save_quantised(model, empty_folder(folder), activations)
    return load(Path(folder), device=str(model.device))


def check_text_model(model: Model) -> TextModel:
    if not isinstance(model, TextModel):
        raise InputError("shrinking.text_only", "model", model=model.info.name)
    return model


def check_quantisable(model: Model) -> None:
    check_text_model(model)
    if int8.is_quantised(model.network):
        raise InputError("shrinking.already_int8", "model", model=model.info.name)


def prunable(model: Model) -> NativeModel:
    check_quantisable(model)
    if not isinstance(model, NativeModel):
        raise InputError("shrinking.own_models_only", "model", model=model.info.name)
    return model


def empty_folder(path: str | Path) -> Path:
    """So that the original is never written over by its smaller copy."""
    folder = Path(path).expanduser()
    if folder.is_file() or any(folder.glob("*")):
        raise InputError("shrinking.folder_in_use", "folder", folder=folder.name)
    return folder
