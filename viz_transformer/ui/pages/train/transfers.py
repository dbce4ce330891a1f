"""Files on their way in and out, through Gradio's upload folder."""

import hashlib
import json
import re
import secrets
import shutil
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

from gradio.utils import get_upload_folder

from viz_transformer.errors import InputError
from viz_transformer.strings import Text
from viz_transformer.training.files import Source
from viz_transformer.training.runs.folder import Run
from viz_transformer.ui.blocks import Block, Control
from viz_transformer.ui.visit import Visit

ARCHIVE_SECONDS = 3600
DIGEST = re.compile("[0-9a-f]{64}")  # Gradio keeps an upload as FOLDER/DIGEST/NAME


@dataclass(frozen=True)
class Upload(Control):
    """Its value in `visit.form` is a JSON list of the paths that Gradio gave the files."""

    kind = "upload"
    hint: Text
    most_bytes: int
    too_large: Text
    failed: Text


@dataclass(frozen=True)
class Download(Block):
    """Makes the browser save a file that is too large to pass through a reply."""

    kind = "download"
    address: str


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
            content = visit.server.derived.remember(key, partial(read_upload, path, most_bytes))
            files.append(Source(path.name, content))
        except InputError as error:
            refusal = error
        if is_upload(path):
            path.unlink(missing_ok=True)
    if refusal:
        raise refusal
    return files


def read_upload(path: Path, most_bytes: int) -> bytes:
    if not is_upload(path):
        raise InputError("train.upload_lost", "files")
    return Source.at(path, most_bytes).content


def is_upload(path: Path) -> bool:
    """The spelling is checked first: on Windows, merely looking at a path can reach a network."""
    folder = Path(get_upload_folder()).absolute()
    if path.absolute().parent.parent != folder or not DIGEST.fullmatch(path.parent.name):
        return False
    try:
        return path.is_file() and not path.is_symlink()
    except OSError:
        return False


def archives_folder() -> Path:
    return Path(get_upload_folder()) / "viz-transformer"


def archive_folder(run: Run) -> Path:
    return archives_folder() / hashlib.sha256(str(run.folder).encode()).hexdigest()[:16]


def offer_model(run: Run) -> Download:
    """The model as a zip file, at an address that can be known only by having been sent it."""
    saved = str(run.model.stat().st_mtime_ns)
    archive = next(archive_folder(run).glob(f"{saved}-*/*.zip"), None)
    if archive is None:
        discard_archive(run)
        archive = archive_folder(run) / f"{saved}-{secrets.token_hex(16)}" / f"{run.name}.zip"
        write_archive(run, archive)
    return Download(f"gradio_api/file={quote(archive.absolute().as_posix())}")


def write_archive(run: Run, archive: Path) -> None:
    unfinished = archive.with_suffix(".partial")
    try:
        archive.parent.mkdir(parents=True)
        with zipfile.ZipFile(unfinished, "w") as packed:  # weights hardly compress
            for file in sorted(run.model.iterdir()):
                packed.write(file, f"{run.name}/{file.name}")
        unfinished.replace(archive)
    except OSError as error:
        discard_archive(run)
        raise InputError("errors.cannot_write", path=archive.name, reason=error.strerror) from error


def discard_archive(run: Run) -> None:
    shutil.rmtree(archive_folder(run), ignore_errors=True)


def discard_old_archives() -> None:
    for folder in archives_folder().glob("*"):
        with suppress(OSError):  # another request was quicker
            if time.time() - folder.stat().st_mtime > ARCHIVE_SECONDS:
                shutil.rmtree(folder)
