"""What the image and audio readers share: a file's bytes, and the optional decoder packages."""

from collections.abc import Collection
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from viz_transformer.errors import InputError

File = str | PathLike[str] | bytes
MAX_BYTES = 50_000_000


def missing_extra(inputs: Collection[str]) -> InputError | None:
    """Why a model with these `ModelInfo.inputs` could read no file here. Imports nothing."""
    if "audio" in inputs and not find_spec("av"):
        return needs_extra("audio", "av")
    return None


def needs_extra(field: str, package: str) -> InputError:
    return InputError("media.needs_extra", field, package=package)


def file_bytes(source: File, field: str) -> bytes:
    """Decoders get bytes and never a name, which some of them would take for a URL."""
    content = source if isinstance(source, bytes) else read_path(Path(source), field)
    if len(content) > MAX_BYTES:
        raise InputError("media.too_many_bytes", field, limit=MAX_BYTES / 1e6)
    if not content:
        raise InputError("media.empty_file", field)
    return content


def read_path(path: Path, field: str) -> bytes:
    try:
        if (path := path.expanduser()).is_file():  # a pipe or a device might never end
            with path.open("rb") as file:
                return file.read(min(path.stat().st_size, MAX_BYTES) + 1)
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise InputError("media.cannot_open", field, name=path.name[:200], reason=reason) from error
    raise InputError("media.no_such_file", field, name=str(path)[:200])
