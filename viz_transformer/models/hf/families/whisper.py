"""Whisper: a translator from a spectrogram to text."""

import copy
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from hashlib import sha256
from numbers import Real
from os import PathLike
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from viz_transformer.decoding.loop import DecodingLoop
from viz_transformer.decoding.rules import GenerationRules, Ids
from viz_transformer.decoding.session import DecodingSession
from viz_transformer.decoding.settings import Settings
from viz_transformer.decoding.stepper import Stepper
from viz_transformer.errors import InputError
from viz_transformer.models.base import Model, ModelInputs, ModelOutputs, Replay
from viz_transformer.models.fast_linear import with_fast_products
from viz_transformer.models.generation import WORD_GAP, Generator, chosen_search
from viz_transformer.models.hf.families.base import MediaModel, recording, several
from viz_transformer.models.hf.families.whisper_decoding import (
    SpeechStepper,
    prompt_template,
    prompts,
)
from viz_transformer.models.hf.generation_config import checkpoint_rules
from viz_transformer.models.hf.tokenizer import HfTokenizer
from viz_transformer.models.media import Clip, ClipSource, read_clip
from viz_transformer.models.media.audio import SAMPLE_RATE
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.tasks import UNUSED, written_answer
from viz_transformer.nn.hooks import HookPoint
from viz_transformer.strings import Message
from viz_transformer.trace import Floats, Sound, Stack, Token, Trace

FRAMES_A_POSITION = 2  # the stride of the encoder's second convolution
ROWS_AT_ONCE = 8  # each holds the keys and values of 1,500 positions
SILENCE = 1e-3  # of full scale


@dataclass(frozen=True, eq=False)
class EncoderOutput(Stack):
    """The encoder's attention with its output, which is all that the decoder needs of a clip."""

    output: Floats = field(kw_only=True)


class Transcriber(MediaModel, Generator):
    task = "transcription"

    @cached_property
    def reader(self) -> HfTokenizer:
        reader = HfTokenizer(self.processor.tokenizer)
        reader.special |= set(reader.added)  # timestamps, too, are no part of the text
        return reader

    @cached_property
    def heard(self) -> WeakValueDictionary[bytes, EncoderOutput]:
        """By the clip's digest, for as long as some trace holds it."""
        return WeakValueDictionary()

    @cached_property
    def told(self) -> dict[Ids, Model]:
        """One twin for each language, since the app remembers results by their model."""
        return {}

    @cached_property
    def template(self) -> list[int]:
        return prompt_template(self.network)

    @cached_property
    def positions(self) -> tuple[Token, ...]:
        step = FRAMES_A_POSITION * self.processor.feature_extractor.hop_length
        starts = [i * step / SAMPLE_RATE for i in range(self.network.config.max_source_positions)]
        return tuple(Token(i, f"{start:.2f}s", seconds=start) for i, start in enumerate(starts))

    @property
    def vocab_size(self) -> int:
        return self.network.config.vocab_size

    def in_language(self, language: str = "", target: str = "") -> Model:
        if target:
            raise InputError("media.no_target_language", "target_language", model=self.info.name)
        if not getattr(self.network.generation_config, "lang_to_id", None):
            return super().in_language(language)
        template = prompt_template(self.network, language)
        if (key := tuple(template)) not in self.told:
            told = copy.copy(self)
            told.template, told.told = template, {}
            told.info = replace(self.info, max_length=told.longest_text())
            self.told[key] = told
        return self.told[key]

    def longest_text(self) -> int:
        return self.network.config.max_target_positions - len(self.template)

    def usual_length(self, ids: Ids) -> int:
        return self.info.max_length

    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]:
        return self.reader.tokens_of_ids(ids)

    def prefix_ids(self, prefix: str) -> Ids:
        """Whisper begins a transcript with a space, unless its script has none."""
        text = prefix.strip()
        spaced = f" {text}" if WORD_GAP.match(f".{text}") or text[0].isascii() else text
        return tuple(self.reader.encode(text=spaced, add_special_tokens=False)["input_ids"])

    def target_tokens(self, target: str) -> list[Token]:
        return self.tokens_of_ids([*self.prefix_ids(target), self.reader.tokenizer.eos_token_id])

    def own_rules(self, ids: Ids, limit: int) -> GenerationRules:
        # The language is not known yet, and only a penalty on repeats would ever look at it.
        context = tuple(token if token >= 0 else self.template[0] for token in self.template)
        return checkpoint_rules(self.network.generation_config, ids, context, limit, self.device)

    def stepper(self, inputs: Sequence[Ids]) -> Stepper:
        self.refuse_text()

    def listen(self, source: ClipSource) -> Clip:
        return read_clip(source, self.processor.feature_extractor.n_samples / SAMPLE_RATE)

    def spectrograms(self, clips: Sequence[Clip]) -> Tensor:
        """(clip, mel band, frame), each padded with silence to the model's whole window."""
        samples = [clip.samples for clip in clips]
        made = self.processor.feature_extractor(
            samples, sampling_rate=SAMPLE_RATE, return_tensors="pt"
        )
        return made["input_features"]

    def encode(self, spectrograms: Tensor) -> Tensor:
        return self.network.model.encoder(spectrograms.to(self.device, self.network.dtype))[0]

    def clip_stepper(self, clips: Sequence[Clip]) -> Stepper:
        def hear() -> tuple[Tensor, Tensor]:
            encoded = self.encode(self.spectrograms(clips))
            return encoded, prompts(self.network, self.template, encoded)

        return SpeechStepper(with_fast_products(self.network), len(clips), hear)

    def begin_decoding(self, text: str, settings: Settings, audio: Any = None) -> DecodingSession:
        self.check_inputs(text, audio=audio)
        clip, rules = self.listen(audio), self.rules((), settings)
        rules = replace(rules, notes=(*clip_notes(clip), *rules.notes))
        return DecodingSession(self, "", settings, rules, self.clip_stepper([clip]))

    def predict(self, texts: Sequence[Any], beams: int = 1, **settings: Any) -> list[str]:
        """The transcript of each clip. Settings are those of `decode`."""
        chosen, sources = Settings.of(beams, settings), several(texts, is_one_clip(texts))
        found, size = [], max(1, ROWS_AT_ONCE // beams)
        for first in range(0, len(sources), size):
            clips = [self.listen(source) for source in sources[first : first + size]]
            found += self.transcribe(self.clip_stepper(clips), len(clips), chosen)
        return [self.output_text(ids) for ids in found]

    def transcribe(self, stepper: Stepper, clips: int, settings: Settings) -> list[Ids]:
        searches = [chosen_search(self.rules((), settings), settings) for _ in range(clips)]
        DecodingLoop(stepper, [[search] for search in searches]).finish()
        return [search.best()[0].ids for search in searches]

    def perceive(self, given: ModelInputs, recorder: Recorder) -> ModelOutputs:
        clip, target = self.listen(given.audio), given.target
        output = self.given_tokens(target) if target else []
        self.check_length(len(output), "target")
        self.check_room(self.trace_bytes(recorder, len(self.positions), len(self.template)))
        spectrogram = self.spectrograms([clip])
        heard = self.hear(clip, spectrogram, recorder, again=bool(target))
        encoded = torch.tensor(heard.output).to(self.device, self.network.dtype)
        prompt = prompts(self.network, self.template, encoded)
        if not target:
            stepper = SpeechStepper(with_fast_products(self.network), 1, lambda: (encoded, prompt))
            output = self.tokens_of_ids(self.transcribe(stepper, 1, Settings(beams=1))[0])
        tokens = [*self.tokens_of_ids(prompt[0].tolist()), *output]
        self.check_room(self.trace_bytes(recorder, len(self.positions), len(tokens) - 1))
        with recording(recorder):
            logits = self.decoder_logits(encoded, tokens[:-1])[0]
        forced = len(self.template) - 1  # rows that predict the prompt, and so decide nothing
        ended = output[-1].id in self.own_rules((), 1).eos_ids
        answer, notes = written_answer(self, logits[forced:], output, target, ended)
        read, predicted = tokens[:-1], tokens[1:]
        return ModelOutputs(
            {
                "encoder": heard,
                "decoder": recorder.stack("decoder", read, read, predicted),
                "cross": recorder.stack("cross", read, self.positions, predicted),
            },
            replace(answer, choices=(UNUSED,) * forced + answer.choices),
            (*clip_notes(clip), *notes),
            sound=self.sound(clip, spectrogram[0]),
        )

    def hear(
        self, clip: Clip, spectrogram: Tensor, recorder: Recorder, again: bool
    ) -> EncoderOutput:
        """The encoder's one pass. Traces of other transcripts of the clip share it, if `again`."""
        digest = sha256(clip.samples.data).digest()
        is_plain = recorder.alone and not (recorder.ablated or recorder.capture or self.wrapped)
        if again and is_plain and (known := self.heard.get(digest)):
            return known
        with recording(recorder):
            output = self.encode(spectrogram).float().cpu().numpy()
        stack = recorder.stack("encoder", self.positions, self.positions)
        heard = EncoderOutput(**vars(stack), output=output)
        if is_plain:
            self.heard[digest] = heard
        return heard

    def decoder_logits(self, encoded: Tensor, read: Sequence[Token]) -> Tensor:
        output = self.network(
            encoder_outputs=(encoded,), decoder_input_ids=self.batch([read]), use_cache=False
        )
        return HookPoint("decoder")("logits", output.logits)

    def sound(self, clip: Clip, spectrogram: Tensor) -> Sound:
        frames = math.ceil(len(clip.samples) / self.processor.feature_extractor.hop_length)
        heard = spectrogram[:, :frames].numpy().copy()
        heard.flags.writeable = False
        return Sound(heard, clip.seconds, math.ceil(frames / FRAMES_A_POSITION), clip.samples)

    def replay(self, trace: Trace) -> Replay:
        if trace.sound is None or trace.sound.samples is None:
            raise InputError("hub.nothing_to_measure", "ablate")
        spectrogram = self.spectrograms([Clip(trace.sound.samples)])
        intact = cache(lambda: self.encode(spectrogram))

        def again(copies: int, changed: Collection[str]) -> Tensor:
            encoded = self.encode(spectrogram) if "encoder" in changed else intact()
            return self.decoder_logits(encoded, trace.stack("cross").queries)

        return again


def clip_notes(clip: Clip) -> tuple[Message, ...]:
    return (Message("media.silent"),) if np.abs(clip.samples).max() < SILENCE else ()


def is_one_clip(source: Any) -> bool:
    is_pair = isinstance(source, tuple | list) and len(source) == 2 and isinstance(source[0], Real)
    return is_pair or isinstance(source, str | PathLike | bytes | Clip)
