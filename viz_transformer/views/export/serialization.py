"""Serialises specs and blocks to JSON for the browser, in one language. Arrays stay binary."""

import base64
import io
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import singledispatch
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viz_transformer.strings import Language, Message, area_strings
from viz_transformer.trace import Photo
from viz_transformer.views.pooling import max_pool
from viz_transformer.views.specs.base import Picture
from viz_transformer.views.specs.colours import TINT
from viz_transformer.views.specs.matrix import Grid, Matrix

PREVIEW_SIDE = 1024  # a larger matrix is sent pooled first, and in full when it is pointed at
INLINE_BYTES = 48_000  # up to here, base64 is cheaper than a second request


@dataclass(frozen=True)
class OnDemand:
    """An array that the browser fetches only when it needs it."""

    array: NDArray[Any]


@dataclass(frozen=True)
class Jpeg:
    """An image, which the browser gets as a bitmap."""

    content: bytes
    shape: tuple[int, int]  # (height, width)

    @classmethod
    def of(cls, pixels: NDArray[np.uint8]) -> Self:
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG", quality=90)
        return cls(file.getvalue(), pixels.shape[:2])


_jpegs: WeakKeyDictionary[Photo, Jpeg] = WeakKeyDictionary()  # the same for every head


@dataclass(frozen=True)
class JsonSerializer:
    language: Language
    # Stores bytes and gives the id to fetch them by. Without it, every array is sent inline.
    keep: Callable[[bytes], str] | None = None

    def encode(self, value: Any) -> Any:
        match value:
            case str() | int() | None:
                return value
            case float():
                return value if math.isfinite(value) else None
            case Message():
                return value.render(self.language)
            case list() | tuple() | range():
                return [self.encode(item) for item in value]
            case Mapping():
                return {key: self.encode(item) for key, item in value.items()}
            case np.generic():
                return self.encode(value.item())
            case np.ndarray():
                return self.array(value)
            case OnDemand():
                return self.array(value.array) | {"on_demand": True}
            case Jpeg():
                return self.binary(value.content, "jpeg", value.shape)
            case _ if is_dataclass(value):
                return self.encode(payload(value))
        raise TypeError(f"cannot send a {type(value).__name__} to the browser")

    def array(self, array: NDArray[Any]) -> dict[str, Any]:
        dtype = "uint8" if array.dtype.itemsize == 1 else "float32"
        return self.binary(array.astype(dtype, copy=False).tobytes(), dtype, array.shape)

    def binary(self, content: bytes, dtype: str, shape: tuple[int, ...]) -> dict[str, Any]:
        described = {"dtype": dtype, "shape": list(shape)}
        if self.keep is None or len(content) <= INLINE_BYTES:
            return described | {"base64": base64.b64encode(content).decode("ascii")}
        return described | {"id": self.keep(content)}


def painter_strings() -> dict[str, Message]:
    return {name: Message(f"viewer.{name}") for name in area_strings("viewer")}


def payload(value: Any) -> dict[str, object]:
    """What the browser gets of a dataclass, with the `kind` that names its painter.

    A block of the app may choose what is sent, with an `attributes` method of its own.
    """
    sent = value.attributes() if hasattr(value, "attributes") else attributes(value)
    return sent | {"kind": value.kind} if hasattr(value, "kind") else sent


@singledispatch
def attributes(value: Any) -> dict[str, object]:
    """The fields and the `derived` properties. Specs with large arrays have their own version."""
    names = [field.name for field in fields(value)] + list(getattr(value, "derived", ()))
    return {name: getattr(value, name) for name in names}


@attributes.register
def picture_attributes(picture: Picture) -> dict[str, object]:
    return attributes.dispatch(object)(picture) | {"source": None}


@attributes.register
def matrix_attributes(matrix: Matrix) -> dict[str, object]:
    levels = preview = matrix.levels()
    if max(levels.shape) > PREVIEW_SIDE:
        mask = None if matrix.mask is None else max_pool(matrix.mask, PREVIEW_SIDE)
        signed = matrix.scale.ramp == "diverging"
        preview = matrix.scale.levels(max_pool(matrix.values, PREVIEW_SIDE, signed), mask)
    return picture_attributes(matrix) | {
        "mask": None,
        "preview": preview,
        "levels": OnDemand(levels),
        "values": OnDemand(matrix.values.astype(np.float32, copy=False)),
        "faintest_line": matrix.faintest_line(),
        "focus": matrix.focus(),
        "blank": matrix.removed and not (matrix.mask is not None and matrix.mask.any()),
        "any_masked": matrix.mask is not None and not matrix.mask.all(),
    }


@attributes.register
def grid_attributes(grid: Grid) -> dict[str, object]:
    return {name: getattr(grid, name) for name in ("title", "subtitle", "notes", "scale")} | {
        "origin": grid.origin,
        "axis_titles": (grid.rows.title, grid.columns.title),
        "row_names": grid.rows.labels if grid.named_rows else None,
        "hints": {"crowded": Message("positions.crowded"), "zoomed": Message("positions.zoomed")},
        "levels": grid.levels(),
        "values": OnDemand(grid.values),
    }


@attributes.register
def photo_attributes(photo: Photo) -> dict[str, object]:
    if photo not in _jpegs:
        _jpegs[photo] = Jpeg.of(photo.pixels)
    return {"image": _jpegs[photo], "covered": photo.covered, "tint": TINT}
