"""A run's own copy of its base model (the one that it starts from), and checksums of weights."""

import hashlib
import json
import shutil
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from viz_transformer.training.runs.records import BaseModelInfo
from viz_transformer.training.runs.storage import write_json

MAX_COPIED_BYTES = 100_000_000  # a larger file gets a hard link, where the disk has them


def local_folder(name: str) -> Path | None:
    """None for a model that is gone, and for a Hub id, which the Hub keeps."""
    from viz_transformer.models.loading import (
        non_hub_folder,  # a run that only waits needs no torch
    )

    return non_hub_folder(name)


def copy_into(run_folder: Path, source: Path | None, has_weights: bool = True) -> None:
    """Copy the model in `source`, so that the run can resume whatever becomes of it."""
    shutil.rmtree(run_folder / "base", ignore_errors=True)
    info = BaseModelInfo()
    if source:
        from viz_transformer.models.loading import display_name

        copy = run_folder / "base" / display_name(source, source)  # tables name it after its folder
        copy.mkdir(parents=True)
        for file in filter(Path.is_file, source.iterdir()):
            link_or_copy(file, copy / file.name)
        info = BaseModelInfo(checksum(copy), has_weights)
    write_json(run_folder / "base.json", info)  # last, so that half a copy never counts


def link_or_copy(file: Path, copy: Path) -> None:
    if file.stat().st_size > MAX_COPIED_BYTES:
        with suppress(OSError):
            return copy.hardlink_to(file.resolve())
    shutil.copyfile(file, copy)


def checksum(folder: Path) -> str:
    """Of a model's weights. A native checkpoint states its own; any other is hashed once."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((folder / "config.json").read_bytes())["weights_sha256"])
    return " ".join(file_checksum(file, file.stat().st_mtime_ns) for file in weight_files(folder))


def weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))


@lru_cache(100)
def file_checksum(path: Path, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
