"""Saves a picture, a trace or a decoding in the format that the file's suffix names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viz_transformer.decoding.result import Decoding
from viz_transformer.errors import InputError
from viz_transformer.parse_settings import check_names, read_settings
from viz_transformer.strings import Language
from viz_transformer.trace import Trace
from viz_transformer.views.builders.decoding import TreeOptions, search_tree
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.builders.stack_view import stack_view
from viz_transformer.views.export.arrays import decoding_csv, matrix_csv, trace_npz
from viz_transformer.views.export.standalone import decoding_page, trace_page
from viz_transformer.views.specs.base import Picture, Preset
from viz_transformer.views.specs.matrix import Matrix
from viz_transformer.views.specs.media import Overlay
from viz_transformer.views.specs.shaded import ShadedText

PICTURE_FORMATS = ("png", "svg", "pdf")
TRACE_FORMATS = (*PICTURE_FORMATS, "html", "csv", "npz")
RESULT_FORMATS = (*PICTURE_FORMATS, "html", "csv")


@dataclass(frozen=True)
class FileOptions:
    lang: Language = "en"
    preset: Preset = "fit"


def check_format(file_format: str, formats: Sequence[str] = TRACE_FORMATS) -> None:
    if file_format not in formats:
        suffixes = ", ".join(f".{known}" for known in formats)
        raise InputError("errors.unknown_format", suffix=f".{file_format}", suffixes=suffixes)


def format_of(path: Path) -> str:
    return path.suffix[1:].lower()


def picture_bytes(
    picture: Picture, file_format: str, language: Language = "en", preset: Preset = "fit"
) -> bytes:
    if file_format == "csv" and isinstance(picture, Overlay):
        picture = picture.as_matrix()
    if file_format == "csv" and isinstance(picture, ShadedText):
        picture = picture.as_matrix(language)
    if file_format == "csv" and isinstance(picture, Matrix):
        return matrix_csv(picture, language)
    check_format(file_format, PICTURE_FORMATS)
    from viz_transformer.views.mpl import paint  # matplotlib would slow every launch

    options = read_settings(FileOptions, {"preset": preset})
    return paint(picture, file_format, language, options.preset)


def save_picture(
    picture: Picture, path: Path, language: Language = "en", preset: Preset = "fit"
) -> Path:
    return write(path, picture_bytes(picture, format_of(path), language, preset))


def save_trace(trace: Trace, path: Path, **given: Any) -> Path:
    check_names(given, Selection, FileOptions)
    selection, options = read_settings(Selection, given), read_settings(FileOptions, given)
    check_format(file_format := format_of(path))
    if file_format == "npz":
        return write(path, trace_npz(trace))
    if file_format == "html":
        return write(path, trace_page(trace, selection, options.lang).encode())
    picture = stack_view(trace, selection).picture(selection)
    return save_picture(picture, path, options.lang, options.preset)


def save_decoding(result: Decoding, path: Path, **given: Any) -> Path:
    check_names(given, TreeOptions, FileOptions)
    tree, options = read_settings(TreeOptions, given), read_settings(FileOptions, given)
    check_format(file_format := format_of(path), RESULT_FORMATS)
    if file_format == "csv":
        return write(path, decoding_csv(result))
    if file_format == "html":
        return write(path, decoding_page(result, tree, options.lang).encode())
    return save_picture(search_tree(result, tree), path, options.lang, options.preset)


def write(path: Path, content: bytes) -> Path:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError("errors.cannot_write", path=path, reason=error.strerror) from error
    return path
