"""Whisper: a sequence-to-sequence model from a spectrogram to text."""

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

from viz_transformer.decoding.rules import Ids
from viz_transformer.decoding.session import DecodingSession
from viz_transformer.decoding.settings import Settings
from viz_transformer.decoding.stepper import Stepper
from viz_transformer.errors import InputError
from viz_transformer.models import limits
from viz_transformer.models.base import Model, ModelInputs, ModelOutputs
from viz_transformer.models.fast_linear import with_fast_linear
from viz_transformer.models.generation import WORD_GAP, best_outputs
from viz_transformer.models.hf.families.base import MediaModel
from viz_transformer.models.hf.families.whisper_backend import (
    SpeechStepper,
    WhisperBackend,
    prompts,
)
from viz_transformer.models.hf.tokenizer import HfTokenizer
from viz_transformer.models.media import Clip, ClipSource, read_clip
from viz_transformer.models.media.audio import SAMPLE_RATE
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.run_with_hooks import Replay
from viz_transformer.nn.hooks import HookPoint
from viz_transformer.strings import Message
from viz_transformer.tasks.base import UNUSED
from viz_transformer.trace import Floats, Sound, Stack, Token, Trace

FRAMES_PER_POSITION = 2  # the stride of the encoder's second convolution
BATCH_ROWS = 8  # each holds the keys and values of 1,500 positions
SILENCE = 1e-3  # of full scale


@dataclass(frozen=True, eq=False)
class EncoderOutput(Stack):
    """The encoder's attention with its output, which is all that the decoder needs of a clip."""

    output: Floats = field(kw_only=True)


class SpeechProcessor(HfTokenizer):
    """The feature extractor, which turns audio into log-mel spectrograms, and the tokenizer."""

    def __init__(self, processor: Any, positions: int) -> None:
        super().__init__(processor.tokenizer)
        self.special |= set(self.added)  # timestamps, too, are no part of the text
        self.extractor = processor.feature_extractor
        step = FRAMES_PER_POSITION * self.extractor.hop_length
        starts = [i * step / SAMPLE_RATE for i in range(positions)]
        self.frames = tuple(Token(i, f"{at:.2f}s", seconds=at) for i, at in enumerate(starts))

    def prefix_ids(self, prefix: str) -> Ids:
        """Whisper begins a transcript with a space, unless its script has none."""
        text = prefix.strip()
        spaced = f" {text}" if WORD_GAP.match(f".{text}") or text[0].isascii() else text
        return tuple(self.encode(text=spaced, add_special_tokens=False)["input_ids"])

    def target_tokens(self, text: str, with_special_tokens: bool) -> list[Token]:
        return self.tokens_of_ids([*self.prefix_ids(text), self.tokenizer.eos_token_id])

    def clip(self, source: ClipSource) -> Clip:
        return read_clip(source, self.extractor.n_samples / SAMPLE_RATE)

    def spectrograms(self, clips: Sequence[Clip]) -> Tensor:
        """(clip, mel band, frame), each padded with silence to the model's whole window."""
        samples = [clip.samples for clip in clips]
        made = self.extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        return made["input_features"]

    def sound(self, clip: Clip, spectrogram: Tensor) -> Sound:
        frames = math.ceil(len(clip.samples) / self.extractor.hop_length)
        unpadded = spectrogram[:, :frames].numpy().copy()
        unpadded.flags.writeable = False
        return Sound(unpadded, clip.seconds, math.ceil(frames / FRAMES_PER_POSITION), clip.samples)


class WhisperModel(MediaModel):
    backend_class = WhisperBackend
    backend: WhisperBackend
    processor: SpeechProcessor

    def adapt_processor(self, processor: Any, network: Any) -> SpeechProcessor:
        return SpeechProcessor(processor, network.config.max_source_positions)

    @cached_property
    def encoder_outputs(self) -> WeakValueDictionary[bytes, EncoderOutput]:
        """By the clip's digest, for as long as some trace holds it."""
        return WeakValueDictionary()

    @cached_property
    def by_language(self) -> dict[Ids, Model]:
        """One copy for each language, since the app remembers results by their model."""
        return {}

    def in_language(self, language: str = "", target: str = "") -> Model:
        if target:
            raise InputError("media.no_target_language", "target_language", model=self.info.name)
        if not getattr(self.network.generation_config, "lang_to_id", None):
            return super().in_language(language)
        backend = WhisperBackend(self.network, self.task, language)
        if (key := tuple(backend.template)) not in self.by_language:
            changed = copy.copy(self)
            changed.backend, changed.by_language = backend, {}
            changed.info = replace(self.info, max_length=backend.max_length)
            self.by_language[key] = changed
        return self.by_language[key]

    def encode(self, spectrograms: Tensor) -> Tensor:
        return self.network.model.encoder(spectrograms.to(self.device, self.network.dtype))[0]

    def stepper(self, clips: Sequence[Clip]) -> Stepper:
        def encode() -> tuple[Tensor, Tensor]:
            encoded = self.encode(self.processor.spectrograms(clips))
            return encoded, prompts(self.network, self.backend.template, encoded)

        return SpeechStepper(with_fast_linear(self.network), len(clips), encode)

    def decoding_session(self, inputs: ModelInputs, settings: Settings) -> DecodingSession:
        clip, rules = self.processor.clip(inputs.audio), self.generator.rules((), settings)
        rules = replace(rules, notes=(*clip_notes(clip), *rules.notes))
        return DecodingSession(self.generator, "", settings, rules, self.stepper([clip]))

    def predict(self, texts: Sequence[Any], beams: int = 1, **settings: Any) -> list[str]:
        """The transcript of each clip. Settings are those of `decode`."""
        sources: list[Any] = [texts] if is_clip(texts) else list(texts)
        chosen = Settings.of(beams, settings)
        rules, size = self.generator.rules((), chosen), max(1, BATCH_ROWS // beams)
        outputs = []
        for first in range(0, len(sources), size):
            clips = [self.processor.clip(source) for source in sources[first : first + size]]
            outputs += best_outputs(self.stepper(clips), [rules] * len(clips), chosen)
        return [self.generator.output_text(ids) for ids in outputs]

    def forward(self, inputs: ModelInputs, recorder: Recorder) -> ModelOutputs:
        processor, generator, template = self.processor, self.generator, self.backend.template
        clip, target, greedy = processor.clip(inputs.audio), inputs.target, Settings(beams=1)
        output = generator.target_tokens(target) if target else []
        limits.check_length(self.info, len(output), "target")
        self.check_trace_size(self.trace_bytes(recorder, len(processor.frames), len(template)))
        spectrogram = processor.spectrograms([clip])
        encoder = self.recorded_encoder(clip, spectrogram, recorder, may_reuse=bool(target))
        encoded = torch.tensor(encoder.output).to(self.device, self.network.dtype)
        prompt, rules = prompts(self.network, template, encoded), generator.rules((), greedy)
        if not target:
            stepper = SpeechStepper(with_fast_linear(self.network), 1, lambda: (encoded, prompt))
            output = processor.tokens_of_ids(best_outputs(stepper, [rules], greedy)[0])
        tokens = [*processor.tokens_of_ids(prompt[0].tolist()), *output]
        read, predicted = tokens[:-1], tokens[1:]
        self.check_trace_size(self.trace_bytes(recorder, len(processor.frames), len(read)))
        with self.backend.recording(recorder):
            logits = self.decoder_logits(encoded, read)[0]
        forced = len(template) - 1  # rows that predict the prompt, and so decide nothing
        has_ended = output[-1].id in rules.eos_ids
        answer, notes = generator.scored(output, logits[forced:], target, has_ended)
        return ModelOutputs(
            {
                "encoder": encoder,
                "decoder": recorder.stack("decoder", read, read, predicted),
                "cross": recorder.stack("cross", read, processor.frames, predicted),
            },
            replace(answer, choices=(UNUSED,) * forced + answer.choices),
            (*clip_notes(clip), *notes),
            sound=processor.sound(clip, spectrogram[0]),
        )

    def recorded_encoder(
        self, clip: Clip, spectrogram: Tensor, recorder: Recorder, may_reuse: bool
    ) -> EncoderOutput:
        """The encoder's one pass, which traces of other transcripts of the clip can share."""
        digest = sha256(clip.samples.data).digest()
        may_differ = recorder.ablated or recorder.capture or self.shares_weights
        is_plain = recorder.is_only_hook and not may_differ
        if may_reuse and is_plain and (known := self.encoder_outputs.get(digest)):
            return known
        with self.backend.recording(recorder):
            output = self.encode(spectrogram).float().cpu().numpy()
        stack = recorder.stack("encoder", self.processor.frames, self.processor.frames)
        recorded = EncoderOutput(**vars(stack), output=output)
        if is_plain:
            self.encoder_outputs[digest] = recorded
        return recorded

    def decoder_logits(self, encoded: Tensor, tokens: Sequence[Token]) -> Tensor:
        ids = torch.tensor([[token.id for token in tokens]], device=self.device)
        output = self.network(encoder_outputs=(encoded,), decoder_input_ids=ids, use_cache=False)
        return HookPoint("decoder")("logits", output.logits)

    def replay(self, trace: Trace) -> Replay:
        if trace.sound is None or trace.sound.samples is None:
            raise InputError("hub.nothing_to_measure", "ablate")
        spectrogram = self.processor.spectrograms([Clip(trace.sound.samples)])
        intact = cache(lambda: self.encode(spectrogram))

        def run_again(copies: int, changed: Collection[str]) -> Tensor:
            encoded = self.encode(spectrogram) if "encoder" in changed else intact()
            return self.decoder_logits(encoded, trace.stack("cross").queries)

        return run_again


def clip_notes(clip: Clip) -> tuple[Message, ...]:
    return (Message("media.silent"),) if np.abs(clip.samples).max() < SILENCE else ()


def is_clip(source: Any) -> bool:
    """As opposed to a list of clips."""
    is_pair = isinstance(source, tuple | list) and len(source) == 2 and isinstance(source[0], Real)
    return is_pair or isinstance(source, str | PathLike | bytes | Clip)
