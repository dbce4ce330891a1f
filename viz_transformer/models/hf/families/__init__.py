"""The families of transformers that take images or audio. Each is one record in `FAMILIES`.

Families of text need none: they are probed when they load. This module imports no transformers.
"""

from importlib import import_module
from typing import Any, Literal, NamedTuple


class Family(NamedTuple):
    model: str  # our subclass of `base.MediaModel`, as module.Class
    inputs: tuple[Literal["text", "image", "audio"], ...]
    task: str = ""  # empty: classification if the network has such a head, and else none
    network_class: str = ""  # of transformers, for a family with one task
    processor_class: str = ""  # of transformers, for a family that has a tokenizer too

    @property
    def model_class(self) -> Any:
        module, name = self.model.split(".")
        return getattr(import_module(f"{__name__}.{module}"), name)


VIT = Family("vit.VisionModel", ("image",))

# By transformers' model type.
FAMILIES = {
    "vit": VIT,
    "deit": VIT,
    "dinov2": VIT,
    "dinov2_with_registers": VIT,
    "detr": Family("detr.DetrModel", ("image",), "detection", "DetrForObjectDetection"),
    "clip": Family("clip.ClipModel", ("image", "text"), "matching", "CLIPModel", "CLIPProcessor"),
    "whisper": Family(
        "whisper.WhisperModel",
        ("audio",),
        "transcription",
        "WhisperForConditionalGeneration",
        "WhisperProcessor",
    ),
}
