"""Descriptions as JSON for the browser, in one language, with large arrays kept as binary."""

import base64
import io
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viz_transformer.strings import Language, Message, area_strings

INLINE_BYTES = 48_000  # up to here, base64 is cheaper than a second request


@dataclass(frozen=True)
class OnDemand:
    """An array that the browser fetches only when it needs it."""

    array: NDArray[Any]


@dataclass(frozen=True)
class Jpeg:
    """A photo, which the browser gets as a bitmap."""

    content: bytes
    shape: tuple[int, int]  # (height, width)

    @classmethod
    def of(cls, pixels: NDArray[np.uint8]) -> Self:
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG", quality=90)
        return cls(file.getvalue(), pixels.shape[:2])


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
                return self.encode(contents(value))
        raise TypeError(f"cannot send a {type(value).__name__} to the browser")

    def array(self, array: NDArray[Any]) -> dict[str, Any]:
        dtype = "uint8" if array.dtype.itemsize == 1 else "float32"
        return self.binary(array.astype(dtype, copy=False).tobytes(), dtype, array.shape)

    def binary(self, content: bytes, dtype: str, shape: tuple[int, ...]) -> dict[str, Any]:
        described = {"dtype": dtype, "shape": list(shape)}
        if self.keep is None or len(content) <= INLINE_BYTES:
            return described | {"base64": base64.b64encode(content).decode("ascii")}
        return described | {"id": self.keep(content)}


def painter_words() -> dict[str, Message]:
    return {name: Message(f"viewer.{name}") for name in area_strings("viewer")}


def contents(described: Any) -> dict[str, object]:
    """A dataclass's fields, or what its `wire` method gives instead, and its painter's name."""
    if hasattr(described, "wire"):
        sent = described.wire()
    else:
        sent = {field.name: getattr(described, field.name) for field in fields(described)}
    return sent | {"kind": described.kind} if hasattr(described, "kind") else sent
