"""Reads image and audio files. Nothing here needs a model, torch or transformers."""

from viz_transformer.models.media.audio import Clip, ClipSource, read_clip
from viz_transformer.models.media.images import PhotoSource, read_photo
from viz_transformer.models.media.sources import missing_extra

__all__ = ["Clip", "ClipSource", "PhotoSource", "missing_extra", "read_clip", "read_photo"]
