"""Extracts a model from a zip file, such as the Train page downloads."""

import hashlib
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath

from viz_transformer.errors import InputError
from viz_transformer.paths import home_folder


def extract_cached(archive: Path) -> Path:
    """The model's folder. It is unpacked once, and again when the zip file changes."""
    place = hashlib.sha256(bytes(archive.resolve())).hexdigest()[:16]
    stat, versions = archive.stat(), home_folder() / "unpacked" / place
    folder = versions / f"{stat.st_size}-{stat.st_mtime_ns}" / (archive.stem.strip(". ") or "model")
    if folder.is_dir():
        return folder
    try:
        for older in set(versions.glob("*")) - {folder.parent}:
            shutil.rmtree(older, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            extract_model(archive, Path(scratch) / "model")
            (Path(scratch) / "model").rename(folder)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        if not folder.is_dir():  # or else another process was quicker
            reason = getattr(error, "strerror", None) or str(error)
            raise InputError("hub.bad_zip", "model", model=archive.name, reason=reason) from error
    return folder


def extract_model(archive: Path, folder: Path) -> None:
    """Only the files beside the topmost config.json, and by their last names alone."""
    with zipfile.ZipFile(archive) as packed:
        files = {PurePosixPath(i.filename): i for i in packed.infolist() if not i.is_dir()}
        configs = [path for path in files if path.name == "config.json"]
        if not configs:
            raise InputError("hub.not_a_model", "model", model=archive.name)
        top = min(configs, key=lambda path: len(path.parts)).parent
        wanted = {PureWindowsPath(p.name).name: i for p, i in files.items() if p.parent == top}
        folder.mkdir()
        if sum(info.file_size for info in wanted.values()) > shutil.disk_usage(folder).free:
            raise InputError("runs.disk_full", "model")
        for name, info in wanted.items():
            with packed.open(info) as source, (folder / name).open("wb") as copy:
                shutil.copyfileobj(source, copy)
