"""Pictures and traces as files."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.settings import read_settings
from viz_transformer.strings import Language
from viz_transformer.trace import Trace
from viz_transformer.views.attention import ShownStack
from viz_transformer.views.pictures import Picture
from viz_transformer.views.selection import Selection

FORMATS = ("png", "svg", "pdf")


def check_format(file_format: str) -> None:
    if file_format not in FORMATS:
        suffixes = ", ".join(f".{known}" for known in FORMATS)
        raise InputError("errors.unknown_format", suffix=f".{file_format}", suffixes=suffixes)


def picture_bytes(picture: Picture, file_format: str, language: Language = "en") -> bytes:
    check_format(file_format)
    from viz_transformer.views.figures import paint  # matplotlib would slow every launch

    return paint(picture, file_format, language)


def save_picture(picture: Picture, path: Path, language: Language = "en") -> Path:
    content = picture_bytes(picture, path.suffix[1:].lower(), language)
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError("errors.cannot_write", path=path, reason=error.strerror) from error
    return path


def save_trace(trace: Trace, path: Path, lang: Language = "en", **options: Any) -> Path:
    names = [field.name for field in fields(Selection)]
    for name in options.keys() - names:
        raise InputError("errors.unknown_option", name=name, names=", ".join([*names, "lang"]))
    if lang not in ("en", "zh"):
        raise InputError("errors.bad_setting", name="lang", value=lang, expected="en, zh")
    selection = read_settings(Selection, options)
    return save_picture(ShownStack.of(trace, selection).matrix(selection), path, lang)
