"""A trainer between two steps, as one file."""

import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.training.atomic_write import atomic_write

FORMAT_VERSION = 1

Weights = Mapping[str, Tensor]


def write_state(
    path: Path, step: int, weights: Weights, averages: Weights, optimizer: torch.optim.Optimizer
) -> None:
    state = {
        "format_version": FORMAT_VERSION,
        "step": step,
        "weights": weights,
        "averages": averages,
        "optimizer": optimizer.state_dict(),
    }
    try:
        with atomic_write(path) as file:
            torch.save(state, file)
    except RuntimeError as error:
        # torch reports a full disk as a fault of its zip writer, with the OSError behind it.
        raise error.__context__ or error from None


@torch.no_grad()
def read_state(
    path: Path, weights: Weights, averages: Weights, optimizer: torch.optim.Optimizer
) -> int:
    """Fill the tensors and the optimizer in place, and return the step."""
    try:
        state = torch.load(path, "cpu", weights_only=True)
        if state["format_version"] > FORMAT_VERSION:
            raise ValueError("a newer viz-transformer wrote it")
        for tensors, saved in ((weights, state["weights"]), (averages, state["averages"])):
            for name, tensor in tensors.items():
                tensor.copy_(saved[name])
        for group, own in zip(
            state["optimizer"]["param_groups"], optimizer.param_groups, strict=True
        ):
            group["lr_scale"] = own["lr_scale"]  # it follows from the model, and is not stored data
        optimizer.load_state_dict(state["optimizer"])
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, pickle.PickleError) as error:
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise InputError("training.damaged_state", file=path.name, reason=reason) from error
    return int(state["step"])
