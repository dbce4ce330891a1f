"""The bar's image or audio: an example, or a visitor's upload."""

import hashlib
import io
import wave
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Literal, Self

import numpy as np

from viz_transformer.models.media import read_clip, read_photo
from viz_transformer.models.media.audio import SAMPLE_RATE
from viz_transformer.views.export.serialization import Jpeg

Kind = Literal["image", "audio"]

THUMBNAIL_SIDE = 240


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
        preview = thumbnail(content) if kind == "image" else as_wav(content)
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


def as_wav(content: bytes) -> bytes:
    """The audio as the model gets it, in a format that every browser plays."""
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
