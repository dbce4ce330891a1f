"""Decodes an image, as a phone or an editor saved it, to upright RGB pixels."""

from functools import cache
from importlib.util import find_spec
from io import BytesIO
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from viz_transformer.errors import InputError
from viz_transformer.models.media.sources import File, file_bytes, needs_extra

PhotoSource = File | Image.Image | NDArray[np.uint8]

MAX_PIXELS = 65_000_000  # a 64-megapixel camera's
MAX_ASPECT = 20  # resizing a strip by its short side would make it huge
EXACT_PIXELS = 4_000_000  # a larger JPEG is decoded at a half, a quarter or an eighth of its size
# Pillow knows more, but it hands some of them, like EPS, to other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1")
# By EXIF orientation. ImageOps.exif_transpose also rewrites the tags, and fails on odd ones.
ORIENTATIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def read_photo(source: PhotoSource, side: int = 800) -> Image.Image:
    """Upright, in RGB, on white. A large JPEG comes smaller, but no side shrinks below `side`."""
    try:
        image = open_image(source)
        check_size(*image.size)
        if image is not source and image.width * image.height > EXACT_PIXELS:
            image.draft("RGB", (side, side))
        image.load()  # first, since Pillow rotates a TIFF by itself and then drops the tag
        transpose = ORIENTATIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
        photo = to_rgb(image if transpose is None else image.transpose(transpose))
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise too_many_pixels() from error
    except Exception as error:  # each decoder has its own kinds
        raise InputError("media.damaged_photo", "image") from error
    if photo is source:
        return photo
    # Without its tags, so that reading it again does not rotate it again.
    return Image.frombytes("RGB", photo.size, photo.tobytes())


def open_image(source: Any) -> Image.Image:
    """Only the header has been read."""
    if isinstance(source, Image.Image):
        return source
    if isinstance(source, np.ndarray):
        return from_array(source)
    if not isinstance(source, str | PathLike | bytes):
        raise InputError("media.not_a_photo_source", "image")
    content = file_bytes(source, "image")
    try:
        return Image.open(BytesIO(content), formats=formats())
    except Image.UnidentifiedImageError as error:
        if content[4:12] in HEIC_BRANDS and "HEIF" not in formats():
            raise needs_extra("image", "pi-heif") from error
        raise InputError("media.not_a_photo", "image") from error


@cache
def formats() -> tuple[str, ...]:
    if not find_spec("pi_heif"):
        return FORMATS
    import pi_heif

    pi_heif.register_heif_opener()
    return (*FORMATS, "HEIF")


def from_array(array: NDArray[Any]) -> Image.Image:
    pixels = array[..., 0] if array.shape[2:] == (1,) else array
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise InputError("media.not_a_photo_source", "image")
    check_size(pixels.shape[1], pixels.shape[0])
    return Image.fromarray(pixels)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise too_many_pixels()
    if not 0 < max(width, height) <= MAX_ASPECT * min(width, height):
        raise InputError("media.too_narrow", "image", width=width, height=height, limit=MAX_ASPECT)


def too_many_pixels() -> InputError:
    return InputError("media.too_many_pixels", "image", limit=MAX_PIXELS / 1e6)


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode in ("I", "F"):  # nothing says which of their numbers is white
        raise InputError("media.deep_photo", "image")
    if image.mode.startswith("I;16"):  # Pillow would clip at 255, and leave it nearly all white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        clear = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(clear, mask=clear)
    return image if image.mode == "RGB" else image.convert("RGB")
