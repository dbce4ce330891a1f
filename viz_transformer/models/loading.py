"""From a name to a model. The Hub's libraries are imported only for a name that needs them."""

import json
import re
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import torch

from viz_transformer.errors import InputError
from viz_transformer.models.archives import extract_cached
from viz_transformer.models.base import Model
from viz_transformer.models.catalog import entries, shipped_names
from viz_transformer.models.devices import pick_device
from viz_transformer.models.hf.files import weight_bytes
from viz_transformer.models.native.checkpoint import (
    FORMAT,
    read_checkpoint,
    read_config,
    reading_file,
)
from viz_transformer.models.native.model import NativeModel
from viz_transformer.paths import checkpoints_folder, home_folder, short_name, url_to_hub_id

__all__ = ["download", "load", "local_folder", "needs_download", "shipped_names", "wrap"]

HUB_ID = re.compile(r"(?!.*(--|\.\.|\.git$))\w([\w.-]{0,94}\w)?/\w([\w.-]{0,94}\w)?", re.ASCII)
REVISION = re.compile(r"(?!.*\.\.)\w[\w./+-]{0,199}", re.ASCII)
# The Hub's oldest models are known by names without an owner.
OWNERS = {
    "albert-": "albert",
    "bert-": "google-bert",
    "distilbert-": "distilbert",
    "distilgpt2": "distilbert",
    "distilroberta-": "distilbert",
    "gpt2": "openai-community",
    "roberta-": "FacebookAI",
    "t5-": "google-t5",
    "xlm-": "FacebookAI",
}


def load(
    name: str | Path | Any, tokenizer: Any = None, device: str | torch.device = "auto"
) -> Model:
    """A shipped model, a finished run, a folder or its zip, or a Hub id, downloaded if need be.

    With a transformers model and its tokenizer in place of a name, this is `wrap`.
    """
    if isinstance(tokenizer, str | torch.device):  # load("zh-en", "cpu")
        tokenizer, device = None, tokenizer
    if not isinstance(name, str | Path) or tokenizer is not None:
        return wrap(name, tokenizer)
    pick_device(device)  # a mistake should not wait for a download
    folder = local_folder(name) or download(name)
    chosen = pick_device(device, weight_bytes(folder))
    shown = display_name(name, folder)
    if not is_native_format(shown, folder):
        from viz_transformer.models.hf.loading import load_folder

        return load_folder(shown, folder, chosen)
    if "transformers" in read_config(folder):
        from viz_transformer.models.hf.int8 import load_quantised

        return load_quantised(shown, folder, chosen)
    checkpoint = read_checkpoint(folder)
    checkpoint.network.to(chosen)
    return NativeModel(shown, checkpoint)


def wrap(network: Any, tokenizer: Any) -> Model:
    """A transformers model in memory. It keeps its device, its precision and its behaviour."""
    from viz_transformer.models.hf import loading

    return loading.wrap(network, tokenizer)


def needs_download(name: str | Path) -> bool:
    """Sends no request. A name that can't be a model needs none: `load` says what is wrong."""
    try:
        return local_folder(name) is None
    except InputError:
        return False


def download(name: str | Path, progress: Callable[[int, int], None] | None = None) -> Path:
    """The model's folder, fetched if need be. `progress` gets (bytes done, bytes in all)."""
    if folder := local_folder(name):
        return folder
    from viz_transformer.models.hf.download import fetch

    return fetch(hub_id(name), progress)


def local_folder(name: str | Path) -> Path | None:
    """Where the model's files are, or None if only the Hub has them."""
    if folder := non_hub_folder(name):
        return folder
    repository = hub_id(name)
    from viz_transformer.models.hf.download import cached_folder

    return cached_folder(repository)


def non_hub_folder(name: str | Path) -> Path | None:
    """A shipped model, else a finished run, else a path. A `Path` is only ever a path."""
    places = [Path(name)]
    if isinstance(name, str):
        # Windows' "Copy as path" adds quotes.
        places.append(Path(name := name.strip().strip('"')))
        if not name:
            return None
        if name in shipped_names():
            return checkpoints_folder() / name
        if name == Path(name).name:
            places.insert(0, home_folder() / "runs" / name / "model")
    try:
        for place in map(Path.expanduser, places):
            if place.is_dir():
                return place
            if place.suffix.lower() == ".zip" and place.is_file():
                return extract_cached(place)
    except (OSError, RuntimeError):  # no path can be spelt like this
        pass
    return None


def hub_id(name: str | Path) -> str:
    """owner/name, and after an @ any revision but main. Its slashes are written %2F."""
    typed, at, revision = url_to_hub_id(str(name).strip()).partition("@")
    known = {short_name(entry.name): entry.name for entry in entries()}
    owner = next((OWNERS[start] for start in OWNERS if typed.startswith(start)), None)
    repository = known.get(typed) or (f"{owner}/{typed}" if owner and "/" not in typed else typed)
    if isinstance(name, str) and HUB_ID.fullmatch(repository):
        if at and not REVISION.fullmatch(revision := unquote(revision)):
            raise InputError("hub.no_such_revision", "model", model=str(name)[:200])
        return repository if revision in ("", "main") else f"{repository}@{quote(revision, '')}"
    if isinstance(name, Path) or re.search(r"[/\\]|\.zip$", typed):
        raise InputError("hub.no_such_folder", "model", model=f"{typed}{at}{revision}"[:200])
    likely = get_close_matches(typed[:200], known) or known
    raise InputError("errors.unknown_model", "model", model=typed[:200], models=", ".join(likely))


def display_name(name: str | Path, folder: Path) -> str:
    """A path stays private: pictures show only its last part."""
    if non_hub_folder(name) is None:
        return short_name(hub_id(name))
    in_run = folder.name == "model" and folder.parent.parent.name == "runs"
    return folder.parent.name if in_run else folder.absolute().name


def is_native_format(name: str, folder: Path) -> bool:
    if not (folder / "config.json").is_file() and not (folder / "model.safetensors").is_file():
        raise InputError("hub.not_a_model", "model", model=name)
    with reading_file(folder / "config.json") as content:
        return dict(json.loads(content)).get("format") == FORMAT
