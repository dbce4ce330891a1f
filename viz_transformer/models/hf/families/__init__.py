"""Hugging Face models that see or hear. The files that they are given are read by models/media.

Importing a module of this package imports transformers.
"""

from typing import Literal

# transformers' model type → what such a model reads
FAMILIES: dict[str, tuple[Literal["text", "image", "audio"], ...]] = {
    "vit": ("image",),
    "deit": ("image",),
    "dinov2": ("image",),
    "dinov2_with_registers": ("image",),
    "detr": ("image",),
    "clip": ("image", "text"),
    "whisper": ("audio",),
}
WITH_TOKENIZER = ("clip", "whisper")
