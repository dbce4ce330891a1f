"""CLIP: one tower embeds the photo and another each caption, and the closest pair matches."""

from collections.abc import Collection, Sequence
from functools import cache, cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from viz_transformer.errors import InputError
from viz_transformer.models.base import ModelInputs, ModelOutputs, Replay
from viz_transformer.models.hf.families.base import attention_in, recording
from viz_transformer.models.hf.families.vit import PhotoModel, photo_of
from viz_transformer.models.hf.tokenizer import HfTokenizer
from viz_transformer.models.notes import reading_notes, shortened
from viz_transformer.models.recorder import Recorder
from viz_transformer.strings import Message
from viz_transformer.trace import Answer, Outcome, Photo, Token, Trace

MAX_CAPTIONS = 32


class Matcher(PhotoModel):
    task = "matching"

    @cached_property
    def reader(self) -> HfTokenizer:
        return HfTokenizer(self.processor.tokenizer)

    def attention_modules(self) -> dict[str, tuple[list[nn.Module], int]]:
        towers = {"vision": self.network.vision_model, "text": self.network.text_model}
        return {
            stack: (attention_in(tower), tower.config.num_attention_heads)
            for stack, tower in towers.items()
        }

    def longest_text(self) -> int:
        return self.network.config.text_config.max_position_embeddings

    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]:
        return self.reader.tokens_of_ids(ids)

    def captions(self, text: str) -> dict[str, list[Token]]:
        """One a line. A repeated caption counts once, or it would halve its own probability."""
        if not text.strip():
            raise InputError("media.needs_captions", "text", model=self.info.name)
        self.check_text(text)
        lines = dict.fromkeys(filter(None, map(str.strip, text.splitlines())))
        if len(lines) > MAX_CAPTIONS:
            raise InputError(
                "media.too_many_captions", "text", count=len(lines), limit=MAX_CAPTIONS
            )
        captions = {line: self.reader.read(line) for line in lines}
        self.check_length(max(map(len, captions.values())))
        return captions

    def embed_photos(self, photos: Sequence[Photo]) -> Tensor:
        pooled = self.network.vision_model(self.pixel_values(photos)).pooler_output
        return normalize(self.network.visual_projection(pooled).float(), dim=-1)

    def embed_captions(self, rows: Collection[Sequence[Token]]) -> Tensor:
        """Padding needs no mask: the tower is causal, and its end token speaks for the caption."""
        pooled = self.network.text_model(self.batch(list(rows))).pooler_output
        return normalize(self.network.text_projection(pooled).float(), dim=-1)

    def sharpened(self, cosines: Tensor) -> Tensor:
        """The logits. Cosines differ by little, so CLIP learnt a factor for them: about 100."""
        return cosines * self.network.logit_scale.float().exp()

    def perceive(self, given: ModelInputs, recorder: Recorder) -> ModelOutputs:
        captions = self.captions(given.text)
        chosen = given.target.strip() if isinstance(given.target, str) else given.target
        if chosen and chosen not in list(captions):
            raise InputError("media.no_such_caption", "target", caption=shortened(str(chosen)))
        photo = self.see(given.image)
        patches, longest = self.tokens(photo), max(map(len, captions.values()))
        sides = {"vision": (len(patches), len(patches)), "text": (longest, longest)}
        self.check_room(self.kept_bytes(recorder, sides))
        with recording(recorder):
            seen = self.embed_photos([photo])[0]
        answer = self.answer(list(captions), self.embed_captions(captions.values()) @ seen)
        shown = str(chosen or answer.text)
        words = captions[shown]
        with recording(recorder):
            self.embed_captions([words])
        stacks = {
            "vision": recorder.stack("vision", patches, patches),
            "text": recorder.stack("text", words, words),
        }
        notes = reading_notes(self.info, shown, words, [stacks["text"]])
        notes += [Message("media.one_caption")] if len(captions) == 1 else []
        return ModelOutputs(stacks, answer, tuple(notes), photo=photo)

    def answer(self, captions: Sequence[str], cosines: Tensor) -> Answer:
        probabilities, best = self.sharpened(cosines).softmax(-1).tolist(), int(cosines.argmax())
        outcomes = tuple(
            Outcome(caption, probability, cosine=cosine)
            for caption, probability, cosine in zip(
                captions, probabilities, cosines.tolist(), strict=True
            )
        )
        return Answer(self.task, captions[best], outcomes, choices=(best,))

    @torch.inference_mode()
    def predict(
        self, texts: Sequence[Any], beams: int = 1, captions: str | Sequence[str] = ""
    ) -> list[str]:
        """The best of `captions` for each photo."""
        read = self.captions(captions if isinstance(captions, str) else "\n".join(captions))
        names, embedded = list(read), self.embed_captions(read.values())
        found = []
        for batch in self.batches(texts):
            cosines = self.embed_photos([self.see(each) for each in batch]) @ embedded.T
            found += [names[best] for best in cosines.argmax(-1).tolist()]
        return found

    def replay(self, trace: Trace) -> Replay:
        towers = {
            "vision": partial(self.embed_photos, [photo_of(trace)]),
            "text": partial(self.embed_captions, self.captions(trace.text).values()),
        }
        intact = {stack: cache(tower) for stack, tower in towers.items()}

        def again(copies: int, changed: Collection[str]) -> Tensor:
            seen, read = ((towers if stack in changed else intact)[stack]() for stack in towers)
            return self.sharpened(seen @ read.T)[None]

        return again
