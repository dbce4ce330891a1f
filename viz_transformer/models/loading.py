"""From a name to a model."""

from pathlib import Path

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.checkpoint import read_checkpoint
from viz_transformer.models.devices import pick_device
from viz_transformer.models.own import own_model
from viz_transformer.paths import checkpoints_folder


def shipped_names() -> list[str]:
    return sorted(folder.name for folder in checkpoints_folder().iterdir() if folder.is_dir())


def load(name: str | Path, device: str = "auto") -> Model:
    """A shipped model by its name, or the model in a folder."""
    folder = checkpoints_folder() / name if name in shipped_names() else Path(name)
    if not folder.is_dir():
        models = ", ".join(shipped_names())
        raise InputError("errors.unknown_model", "model", model=name, models=models)
    checkpoint = read_checkpoint(folder)
    checkpoint.network.to(pick_device(device))
    return own_model(folder.name, checkpoint)
