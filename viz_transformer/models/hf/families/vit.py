"""Models that cut a photo into patches and read them as tokens, like ViT and DINOv2."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import product
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.base import ModelInputs, ModelOutputs, Replay
from viz_transformer.models.hf.families.base import MediaModel, recording, several
from viz_transformer.models.hf.labelling import class_log_probabilities, classified
from viz_transformer.models.media import PhotoSource, read_photo
from viz_transformer.models.recorder import Recorder
from viz_transformer.nn.hooks import HookPoint
from viz_transformer.trace import Answer, Photo, Task, Token, Trace

PHOTOS_AT_ONCE = 8
LEAST_SIDE = 320  # of a large JPEG as it is decoded, so that the model's own filter comes last
UNCHANGED = {"do_pad": False, "input_data_format": "channels_last", "return_tensors": "pt"}


class PhotoModel(MediaModel):
    @property
    def image_processor(self) -> Any:
        return getattr(self.processor, "image_processor", self.processor)

    def see(self, source: PhotoSource) -> Photo:
        """The model's own resize and crop. It is shown these very pixels, and so is the user."""
        size = self.image_processor.size
        side = size.get("shortest_edge") or max(size.get("height", 800), size.get("width", 800))
        image = np.asarray(read_photo(source, max(side, LEAST_SIDE)))
        made = self.image_processor(image, do_rescale=False, do_normalize=False, **UNCHANGED)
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
        """(photo, colour, y, x), in the range that the network was trained on."""
        images = [photo.pixels.copy() for photo in photos]
        made = self.image_processor(images, do_resize=False, do_center_crop=False, **UNCHANGED)
        return made["pixel_values"].to(self.device, self.network.dtype)

    def tokens(self, photo: Photo) -> tuple[Token, ...]:
        config = self.network.config
        names = ["[CLS]", "[DIST]"] if config.model_type == "deit" else ["[CLS]"]
        names += [f"[REG{i}]" for i in range(getattr(config, "num_register_tokens", 0))]
        leading = [Token(-1 - i, name, special=True) for i, name in enumerate(names)]
        return (*leading, *patch_tokens(photo.rows, photo.columns))

    def batches(self, sources: Any) -> list[Sequence[PhotoSource]]:
        is_array = isinstance(sources, np.ndarray) and sources.ndim < 4
        is_one = is_array or isinstance(sources, str | PathLike | bytes | Image.Image)
        photos = several(sources, is_one)
        return [photos[i : i + PHOTOS_AT_ONCE] for i in range(0, len(photos), PHOTOS_AT_ONCE)]


@lru_cache(16)
def patch_tokens(rows: int, columns: int) -> tuple[Token, ...]:
    places = product(range(rows), range(columns))
    return tuple(Token(i, f"r{at[0]}c{at[1]}", patch=at) for i, at in enumerate(places))


def photo_of(trace: Trace) -> Photo:
    if trace.photo is None:
        raise InputError("hub.nothing_to_measure", "ablate")
    return trace.photo


class PhotoEncoder(PhotoModel):
    """A body without a trained head."""

    task: ClassVar[Task] = "encoding"

    def perceive(self, given: ModelInputs, recorder: Recorder) -> ModelOutputs:
        photo = self.see(given.image)
        tokens = self.tokens(photo)
        self.check_room(self.trace_bytes(recorder, len(tokens), 0))
        with recording(recorder):
            answer = self.answer(self.network(self.pixel_values([photo])))
        stacks = {"encoder": recorder.stack("encoder", tokens, tokens)}
        return ModelOutputs(stacks, answer, photo=photo)

    def answer(self, output: Any) -> Answer | None:
        return None

    def predict(self, texts: Sequence[Any], beams: int = 1) -> list[Any]:
        raise InputError("hub.no_answer", "model", model=self.info.name)


class PhotoClassifier(PhotoEncoder):
    task = "classification"

    def log_probabilities(self, logits: Tensor) -> Tensor:
        return class_log_probabilities(self.network.config, logits)

    def answer(self, output: Any) -> Answer:
        return classified(self.network.config, HookPoint()("logits", output.logits)[0])

    @torch.inference_mode()
    def predict(self, texts: Sequence[Any], beams: int = 1) -> list[str]:
        """The class of each photo."""
        found = []
        for batch in self.batches(texts):
            logits = self.network(self.pixel_values([self.see(each) for each in batch])).logits
            found += [classified(self.network.config, row).text for row in logits]
        return found

    def replay(self, trace: Trace) -> Replay:
        values = self.pixel_values([photo_of(trace)])

        def again(copies: int, changed: Collection[str]) -> Tensor:
            return self.network(values.expand(copies, -1, -1, -1)).logits[:, None]

        return again

    def replay_size(self, longest: int) -> int:
        return PHOTOS_AT_ONCE
