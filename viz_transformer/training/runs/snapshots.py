"""The probe's trace at one step, as a file."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from viz_transformer.errors import InputError
from viz_transformer.trace import Head, Stack, Trace
from viz_transformer.training.atomic_write import replacing
from viz_transformer.training.runs.storage import as_json, from_json


def write_snapshot(path: Path, trace: Trace) -> None:
    stacks = trace.by_stack.items()
    tokens = {name: [stack.queries, stack.keys, stack.predicted] for name, stack in stacks}
    arrays: dict[str, Any] = {"words": as_json([trace.model, trace.text, trace.notes, tokens])}
    for name, stack in stacks:
        arrays |= {f"{name}_weights": stack.weights, f"{name}_mask": stack.mask}
    if trace.removed:
        arrays["removed"] = as_json(trace.removed)
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as file:
        np.savez(file, **arrays)


def read_snapshot(path: Path) -> Trace:
    try:
        with np.load(path) as arrays:
            model, text, notes, tokens = from_json(arrays["words"].item())
            removed = from_json(arrays["removed"].item()) if "removed" in arrays else []
            stacks = {
                name: Stack(arrays[f"{name}_weights"], arrays[f"{name}_mask"], *map(tuple, lists))
                for name, lists in tokens.items()
            }
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError("runs.damaged", "run", name=path.parts[-3], file=path.name) from error
    heads = tuple(Head(*head) for head in removed)
    return Trace(model, text, stacks, notes=tuple(notes), removed=heads)
