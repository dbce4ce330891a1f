"""CLIP: one tower embeds the image and another each caption, and the closest pair matches."""

from collections.abc import Collection, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from viz_transformer.decoding.stepper import padded
from viz_transformer.errors import InputError
from viz_transformer.models import limits
from viz_transformer.models.base import ModelInputs, ModelOutputs
from viz_transformer.models.hf.backend import HfBackend
from viz_transformer.models.hf.families.base import MediaModel, find_attention_modules
from viz_transformer.models.hf.families.vit import PhotoProcessor, photo_of
from viz_transformer.models.hf.tokenizer import HfTokenizer
from viz_transformer.models.input_warnings import input_notes, shortened
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.run_with_hooks import Replay
from viz_transformer.strings import Message
from viz_transformer.tasks.matching import ImageTextMatching
from viz_transformer.trace import Photo, Token, Trace

MAX_CAPTIONS = 32


class ClipProcessor(PhotoProcessor):
    def __init__(self, processor: Any, network: Any) -> None:
        super().__init__(processor, network)
        self.tokenizer = HfTokenizer(processor.tokenizer)


class ClipModel(MediaModel):
    processor: ClipProcessor
    task: ImageTextMatching

    def adapt_processor(self, processor: Any, network: Any) -> ClipProcessor:
        return ClipProcessor(processor, network)

    def attention_modules(self, network: Any) -> dict[str, tuple[list[nn.Module], int]]:
        towers = {"vision": network.vision_model, "text": network.text_model}
        return {
            stack: (find_attention_modules(tower), tower.config.num_attention_heads)
            for stack, tower in towers.items()
        }

    def max_text_length(self, backend: HfBackend) -> int:
        return backend.network.config.text_config.max_position_embeddings

    def captions(self, text: str) -> dict[str, list[Token]]:
        """One a line. A repeated caption counts once, or it would halve its own probability."""
        if not text.strip():
            raise InputError("media.needs_captions", "text", model=self.info.name)
        limits.check_text(text)
        lines = dict.fromkeys(filter(None, map(str.strip, text.splitlines())))
        if len(lines) > MAX_CAPTIONS:
            raise InputError(
                "media.too_many_captions", "text", count=len(lines), limit=MAX_CAPTIONS
            )
        captions = {line: self.processor.tokenizer.tokenize(line) for line in lines}
        limits.check_length(self.info, max(map(len, captions.values())))
        return captions

    def embed_photos(self, photos: Sequence[Photo]) -> Tensor:
        pooled = self.network.vision_model(self.processor.pixel_values(photos)).pooler_output
        return normalize(self.network.visual_projection(pooled).float(), dim=-1)

    def embed_captions(self, rows: Collection[Sequence[Token]]) -> Tensor:
        """Padding needs no mask: the tower is causal, and pools at the end token."""
        ids = padded([[token.id for token in row] for row in rows], 0, self.device)
        pooled = self.network.text_model(ids).pooler_output
        return normalize(self.network.text_projection(pooled).float(), dim=-1)

    def scaled_logits(self, cosines: Tensor) -> Tensor:
        """Cosines differ by little, so CLIP learns an inverse temperature for them: about 100."""
        return cosines * self.network.logit_scale.float().exp()

    def forward(self, inputs: ModelInputs, recorder: Recorder) -> ModelOutputs:
        captions = self.captions(inputs.text)
        chosen = inputs.target.strip() if isinstance(inputs.target, str) else inputs.target
        if chosen and chosen not in list(captions):
            raise InputError("media.no_such_caption", "target", caption=shortened(str(chosen)))
        photo = self.processor.photo(inputs.image)
        patches, longest = self.processor.tokens(photo), max(map(len, captions.values()))
        shapes = {"vision": (len(patches), len(patches)), "text": (longest, longest)}
        self.check_trace_size(
            limits.recorded_bytes(self.info, self.intermediates, recorder, shapes)
        )
        with self.backend.recording(recorder):
            image = self.embed_photos([photo])[0]
        cosines = self.embed_captions(captions.values()) @ image
        answer = self.task.best_caption(list(captions), self.scaled_logits(cosines), cosines)
        shown = str(chosen or answer.text)
        words = captions[shown]
        with self.backend.recording(recorder):
            self.embed_captions([words])
        stacks = {
            "vision": recorder.stack("vision", patches, patches),
            "text": recorder.stack("text", words, words),
        }
        notes = input_notes(self.info, shown, words, [stacks["text"]])
        notes += [Message("media.one_caption")] if len(captions) == 1 else []
        return ModelOutputs(stacks, answer, tuple(notes), photo=photo)

    @torch.inference_mode()
    def predict(
        self, texts: Sequence[Any], beams: int = 1, captions: str | Sequence[str] = ""
    ) -> list[str]:
        """The best of `captions` for each image."""
        tokenized = self.captions(captions if isinstance(captions, str) else "\n".join(captions))
        names, embedded = list(tokenized), self.embed_captions(tokenized.values())
        found = []
        for photos in self.processor.batches(texts):
            cosines = self.embed_photos(photos) @ embedded.T
            found += [names[best] for best in cosines.argmax(-1).tolist()]
        return found

    def replay(self, trace: Trace) -> Replay:
        towers = {
            "vision": partial(self.embed_photos, [photo_of(trace)]),
            "text": partial(self.embed_captions, self.captions(trace.text).values()),
        }
        intact = {stack: cache(tower) for stack, tower in towers.items()}

        def run_again(copies: int, changed: Collection[str]) -> Tensor:
            image, text = ((towers if stack in changed else intact)[stack]() for stack in towers)
            return self.scaled_logits(image @ text.T)[None]

        return run_again
