"""Vision Transformers, like ViT and DINOv2, whose tokens are the patches of an image."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from os import PathLike
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.base import ModelInputs, ModelOutputs, recorded_stacks
from viz_transformer.models.hf.families.base import MediaModel
from viz_transformer.models.media import PhotoSource, read_photo
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.run_with_hooks import Replay
from viz_transformer.nn.hooks import HookPoint
from viz_transformer.trace import Photo, Token, Trace

BATCH_PHOTOS = 8
MIN_SIDE = 320  # of a large JPEG as it is decoded, so that the model's own filter comes last
COMMON_ARGS = {"do_pad": False, "input_data_format": "channels_last", "return_tensors": "pt"}


class PhotoProcessor:
    """The model's own resize and crop. The network and the user see these very pixels."""

    def __init__(self, processor: Any, network: Any) -> None:
        self.image_processor = getattr(processor, "image_processor", processor)
        self.network = network

    def photo(self, source: PhotoSource) -> Photo:
        size = self.image_processor.size
        side = size.get("shortest_edge") or max(size.get("height", 800), size.get("width", 800))
        image = np.asarray(read_photo(source, max(side, MIN_SIDE)))
        made = self.image_processor(image, do_rescale=False, do_normalize=False, **COMMON_ARGS)
        pixels = made["pixel_values"][0].permute(1, 2, 0).to(torch.uint8).contiguous().numpy()
        pixels.flags.writeable = False
        return self.with_grid(pixels)

    def with_grid(self, pixels: Any) -> Photo:
        """Pixels that are left over at the right and the bottom belong to no patch."""
        config = self.network.config
        size = getattr(config, "vision_config", config).patch_size
        high, wide = (size, size) if isinstance(size, int) else size
        height, width, _ = pixels.shape
        rows, columns = height // high, width // wide
        return Photo(pixels, rows, columns, (0, 0, columns * wide / width, rows * high / height))

    def pixel_values(self, photos: Sequence[Photo]) -> Tensor:
        """(image, colour, y, x), in the range that the network was trained on."""
        images = [photo.pixels.copy() for photo in photos]
        made = self.image_processor(images, do_resize=False, do_center_crop=False, **COMMON_ARGS)
        return made["pixel_values"].to(self.network.device, self.network.dtype)

    def tokens(self, photo: Photo) -> tuple[Token, ...]:
        config = self.network.config
        names = ["[CLS]", "[DIST]"] if config.model_type == "deit" else ["[CLS]"]
        names += [f"[REG{i}]" for i in range(getattr(config, "num_register_tokens", 0))]
        leading = [Token(-1 - i, name, special=True) for i, name in enumerate(names)]
        return (*leading, *patch_tokens(photo.rows, photo.columns))

    def batches(self, sources: Any) -> Iterator[list[Photo]]:
        """`predict` takes a lone image as a list of one, as it does a lone text."""
        is_array = isinstance(sources, np.ndarray) and sources.ndim < 4
        is_one = is_array or isinstance(sources, str | PathLike | bytes | Image.Image)
        listed = [sources] if is_one else list(sources)
        for start in range(0, len(listed), BATCH_PHOTOS):
            yield [self.photo(source) for source in listed[start : start + BATCH_PHOTOS]]


class VisionModel(MediaModel):
    processor: PhotoProcessor

    def adapt_processor(self, processor: Any, network: Any) -> PhotoProcessor:
        return PhotoProcessor(processor, network)

    def logits(self, pixel_values: Tensor) -> Tensor:
        """(image, 1, class)"""
        output = self.network(pixel_values)
        if not self.task.has_answer:
            return torch.empty(len(pixel_values), 0, 0)
        return HookPoint()("logits", output.logits)[:, None]

    def forward(self, inputs: ModelInputs, recorder: Recorder) -> ModelOutputs:
        photo = self.processor.photo(inputs.image)
        tokens = self.processor.tokens(photo)
        self.check_trace_size(self.trace_bytes(recorder, len(tokens), 0))
        with self.backend.recording(recorder):
            logits = self.logits(self.processor.pixel_values([photo]))[0]
        answer = self.task.answer(tokens, logits, self.processor) if logits.numel() else None
        return ModelOutputs(recorded_stacks(recorder, tokens), answer, photo=photo)

    @torch.inference_mode()
    def predict(self, texts: Sequence[Any], beams: int = 1) -> list[str]:
        """The class of each image."""
        self.check_has_answer()
        return [
            self.task.answer((), logits, self.processor).text
            for photos in self.processor.batches(texts)
            for logits in self.logits(self.processor.pixel_values(photos))
        ]

    def replay(self, trace: Trace) -> Replay:
        values = self.processor.pixel_values([photo_of(trace)])
        return lambda copies, changed: self.logits(values.expand(copies, -1, -1, -1))

    def batch_size(self, longest: int) -> int:
        return BATCH_PHOTOS


@lru_cache(16)
def patch_tokens(rows: int, columns: int) -> tuple[Token, ...]:
    cells = product(range(rows), range(columns))
    return tuple(Token(i, f"r{at[0]}c{at[1]}", patch=at) for i, at in enumerate(cells))


def photo_of(trace: Trace) -> Photo:
    if trace.photo is None:
        raise InputError("hub.nothing_to_measure", "ablate")
    return trace.photo
