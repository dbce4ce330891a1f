"""Files on their way in, through Gradio's upload folder."""

import json
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from viz_transformer.errors import InputError
from viz_transformer.strings import Text
from viz_transformer.training.files import Source
from viz_transformer.ui.blocks import Control
from viz_transformer.ui.visit import Visit

DIGEST = re.compile("[0-9a-f]{64}")  # Gradio keeps an upload as FOLDER/DIGEST/NAME


@dataclass(frozen=True)
class Upload(Control):
    """Its value in `visit.form` is a JSON list of the paths that Gradio gave the files."""

    kind = "upload"
    hint: Text
    most_bytes: int
    too_large: Text
    failed: Text


def uploaded(visit: Visit, name: str, most_bytes: int) -> list[Source]:
    """Moved from the disk into this visitor's share of the cache, where nobody else finds them."""
    try:
        paths = [Path(path) for path in json.loads(visit.form.get(name, "[]"))]
    except (ValueError, TypeError):
        raise InputError("train.upload_lost", name) from None
    files, refusal = [], None
    for path in paths:  # all of them, so that a refused one leaves no other behind
        try:
            key = ("upload", visit.visitor, most_bytes, path)
            read = partial(read_upload, path, most_bytes)
            files.append(Source(path.name, visit.server.data_files.remember(key, read)))
        except InputError as error:
            refusal = error
        discard(path)
    if refusal:
        raise refusal
    return files


def take_upload(path: Path, most_bytes: int) -> bytes:
    """Its content. The file is gone afterwards, even if it is refused."""
    try:
        return read_upload(path, most_bytes)
    finally:
        discard(path)


def discard(path: Path) -> None:
    if is_upload(path):
        path.unlink(missing_ok=True)


def read_upload(path: Path, most_bytes: int) -> bytes:
    if not is_upload(path):
        raise InputError("train.upload_lost", "files")
    return Source.at(path, most_bytes).content


def is_upload(path: Path) -> bool:
    """The spelling is checked first: on Windows, merely looking at a path can reach a network."""
    from gradio.utils import get_upload_folder  # `save_view` otherwise needs no Gradio

    folder = Path(get_upload_folder()).absolute()
    if path.absolute().parent.parent != folder or not DIGEST.fullmatch(path.parent.name):
        return False
    try:
        return path.is_file() and not path.is_symlink()
    except OSError:
        return False
