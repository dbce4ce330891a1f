"""The photo or the clip in the bar: an example, or what a visitor has uploaded."""

import hashlib
import io
import threading
import wave
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Literal, Self

import numpy as np
from cachetools import TTLCache

from viz_transformer.models.media import read_clip, read_photo
from viz_transformer.models.media.audio import SAMPLE_RATE
from viz_transformer.views.export.serialization import Jpeg

Kind = Literal["image", "audio"]

THUMBNAIL_SIDE = 240
KEPT_BYTES = 400_000_000  # of all visitors' uploads together
KEPT_A_VISITOR = 4  # so that Back finds the last few, and nobody crowds the others out
KEPT_HOURS = 12


@dataclass(frozen=True)
class MediaFile:
    """Equal by content, so it can stand in the key of a result."""

    id: str  # its kind and its digest
    kind: Kind = field(compare=False)
    name: str = field(compare=False)
    content: bytes = field(compare=False, repr=False)
    preview: Jpeg | bytes = field(compare=False, repr=False)  # a thumbnail, or a WAV to play

    @classmethod
    def read(cls, kind: Kind, name: str, content: bytes) -> Self:
        """Refuses a file that no model could read."""
        preview = thumbnail(content) if kind == "image" else playable(content)
        return cls(
            f"{kind}-{hashlib.sha256(content).hexdigest()[:24]}", kind, name, content, preview
        )

    @property
    def nbytes(self) -> int:
        preview = self.preview if isinstance(self.preview, bytes) else self.preview.content
        return len(self.content) + len(preview)


def thumbnail(content: bytes) -> Jpeg:
    photo = read_photo(content, THUMBNAIL_SIDE)
    photo.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    return Jpeg.of(np.asarray(photo))


def playable(content: bytes) -> bytes:
    """What the model hears, in a format that every browser plays."""
    samples, file = read_clip(content).samples, io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        writer.writeframes((samples.clip(-1, 1) * 32767).astype(np.int16).tobytes())
    return file.getvalue()


@cache
def sample(kind: Kind, name: str) -> MediaFile:
    """`name` must be the catalog's, never a visitor's."""
    module, function, options = sample_finder(kind, name)
    path = getattr(import_module(module), function)(name, **options)
    return MediaFile.read(kind, name, Path(path).read_bytes())


def sample_finder(kind: Kind, name: str) -> tuple[str, str, dict[str, bool]]:
    """(module, function, options) that give an example's path. Other packages ship the files."""
    if name == "grace_hopper.jpg":
        return "matplotlib.cbook", "get_sample_data", {"asfileobj": False}
    return "gradio.media", f"get_{kind}", {}


class MediaUploads:
    """Each visitor's newest uploads, in memory only. Those of the longest absent go first."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.by_visitor: TTLCache[str, tuple[MediaFile, ...], float] = TTLCache(
            KEPT_BYTES, KEPT_HOURS * 3600, getsizeof=lambda own: sum(each.nbytes for each in own)
        )

    def keep(self, visitor: str, medium: MediaFile) -> None:
        with self.lock:
            others = [each for each in self.by_visitor.get(visitor, ()) if each != medium]
            if len(others) >= KEPT_A_VISITOR:  # the newest of the other kind is still in use
                in_use = [each for each in others if each.kind != medium.kind][-1:]
                others.remove(next(each for each in others if each not in in_use))
            self.by_visitor[visitor] = (*others, medium)

    def find(self, visitor: str, medium_id: str) -> MediaFile | None:
        with self.lock:
            own = self.by_visitor.get(visitor, ())
        return next((each for each in own if each.id == medium_id), None)
