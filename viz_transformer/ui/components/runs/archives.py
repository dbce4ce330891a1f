"""A run's model as a zip archive to download."""

import hashlib
import secrets
import shutil
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from viz_transformer.errors import InputError
from viz_transformer.strings import Language
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.model_card import card_files
from viz_transformer.ui.components.blocks import Block
from viz_transformer.ui.server.assets import ARCHIVES, archives_folder

ARCHIVE_SECONDS = 3600


@dataclass(frozen=True)
class Download(Block):
    """Makes the browser save a file that is too large to pass through a reply."""

    kind = "download"
    address: str


def archive_folder(run: Run) -> Path:
    return archives_folder() / hashlib.sha256(str(run.folder).encode()).hexdigest()[:16]


def download_block(run: Run, language: Language) -> Download:
    """The model as a zip file, at an address that can be known only by having been sent it."""
    saved = f"{run.model.stat().st_mtime_ns}-{run.status().state}-{language}"  # the card tells
    archive = next(archive_folder(run).glob(f"{saved}-*/*.zip"), None)
    if archive is None:
        delete_archive(run)
        archive = archive_folder(run) / f"{saved}-{secrets.token_hex(16)}" / f"{run.name}.zip"
        write_archive(run, archive, language)
    return Download(f"{ARCHIVES}/{quote(archive.relative_to(archives_folder()).as_posix())}")


def write_archive(run: Run, archive: Path, language: Language) -> None:
    unfinished = archive.with_suffix(".partial")
    try:
        archive.parent.mkdir(parents=True)
        with zipfile.ZipFile(unfinished, "w") as packed:  # weights hardly compress
            for file in sorted(filter(Path.is_file, run.model.rglob("*"))):
                packed.write(file, run.name / file.relative_to(run.model))
            for name, text in card_files(run, language).items():
                packed.writestr(f"{run.name}/{name}", text)
        unfinished.replace(archive)
    except OSError as error:
        delete_archive(run)
        raise InputError("errors.cannot_write", path=archive.name, reason=error.strerror) from error


def delete_archive(run: Run) -> None:
    shutil.rmtree(archive_folder(run), ignore_errors=True)


def delete_old_archives() -> None:
    for folder in archives_folder().glob("*"):
        with suppress(OSError):  # another request was quicker
            if time.time() - folder.stat().st_mtime > ARCHIVE_SECONDS:
                shutil.rmtree(folder)
