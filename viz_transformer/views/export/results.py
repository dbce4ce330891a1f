"""Saves a result of `explain` in the format that the file's suffix names."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.explain.result import Result
from viz_transformer.parse_settings import check_names, read_settings
from viz_transformer.strings import Language
from viz_transformer.views.builders.explain import result_pictures, result_table
from viz_transformer.views.export.arrays import as_text, csv_bytes
from viz_transformer.views.export.save import (
    RESULT_FORMATS,
    FileOptions,
    check_format,
    format_of,
    picture_bytes,
    save_picture,
    write,
)
from viz_transformer.views.export.standalone import FRAME_HEIGHT, in_frame, page
from viz_transformer.views.specs.base import Picture

# The app draws these with plotly, which would add 6 MB to every file and notebook cell.
SHOWN_AS_IMAGE = ("curves", "grid")


@dataclass(frozen=True)
class ResultOptions(FileOptions):
    figure: str = ""


def save_result(result: Result, path: Path, **given: Any) -> Path:
    check_names(given, ResultOptions)
    options = read_settings(ResultOptions, given)
    check_format(file_format := format_of(path), RESULT_FORMATS)
    if file_format == "csv":
        return write(path, result_csv(result))
    if file_format == "html":
        return write(path, result_page(result, options.lang).encode())
    pictures = result_pictures(result)
    if (name := options.figure or next(iter(pictures))) not in pictures:
        raise InputError("errors.no_such_figure", name=name[:40], names=", ".join(pictures))
    return save_picture(pictures[name], path, options.lang, options.preset)


def result_csv(result: Result) -> bytes:
    return csv_bytes(
        (as_text(cell) if cell and isinstance(cell, str) else cell for cell in row)
        for row in result_table(result)
    )


def result_page(result: Result, language: Language = "en") -> str:
    pictures = result_pictures(result)
    shown = [
        (name, as_image(picture, language) if picture.kind in SHOWN_AS_IMAGE else picture)
        for name, picture in pictures.items()
    ]
    painters = {picture.kind for picture in pictures.values()}.difference(SHOWN_AS_IMAGE)
    return page(result.model, {"pictures": shown}, ["image", *sorted(painters)], language)


def as_image(picture: Picture, language: Language) -> dict[str, object]:
    """A block for web/image.js, with the picture as it is saved to SVG."""
    content = base64.b64encode(picture_bytes(picture, "svg", language)).decode()
    return {"kind": "image", "title": picture.title, "url": f"data:image/svg+xml;base64,{content}"}


def result_html(result: Result, language: Language = "en") -> str:
    return in_frame(result_page(result, language), result.model, FRAME_HEIGHT)
