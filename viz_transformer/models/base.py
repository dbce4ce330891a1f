"""What every model offers, whoever built it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from viz_transformer.decoding.result import Decoding
from viz_transformer.decoding.stepper import padded
from viz_transformer.errors import InputError
from viz_transformer.models.limits import Limits
from viz_transformer.models.notes import reading_notes
from viz_transformer.models.recorder import Recorder
from viz_transformer.nn import Hook, observing
from viz_transformer.nn.hooks import is_observed
from viz_transformer.strings import Message
from viz_transformer.trace import Answer, Photo, Sound, Stack, Token, Trace

PREDICT_BATCH = 64
TAKE_TARGETS = ("translation", "language_model", "transcription", "matching")

# (copies of the input, the stacks that observers change) → (copy, decision, option) logits
Replay = Callable[[int, Collection[str]], Tensor]


@dataclass(frozen=True)
class ModelInputs:
    text: str = ""
    pair: str | None = None
    target: str | Sequence[int] | None = None
    image: Any = None  # see models/media for what these two may be
    audio: Any = None


@dataclass(frozen=True)
class ModelOutputs:
    stacks: dict[str, Stack]
    answer: Answer | None
    notes: tuple[Message, ...] = ()
    photo: Photo | None = None
    sound: Sound | None = None


class Model(Limits, ABC):
    network: torch.nn.Module
    pad_id: int

    @abstractmethod
    def read(self, text: str, pair: str | None = None) -> list[Token]:
        """The tokens that the network gets, special ones included."""

    @abstractmethod
    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]:
        """Readable tokens for ids that the model wrote."""

    @abstractmethod
    def logits(
        self, rows: Sequence[Sequence[Token]], written: Sequence[Token] = (), full: bool = False
    ) -> Tensor:
        """One forward pass → (text, decision, option): the logits that the answer is made of.

        A class or a next token is one decision, tags and translations have one a token, and a
        span has two. `written` is what a translator's decoder reads. With `full`, observers see
        the logits of every position, even of those that decide nothing.
        """

    @abstractmethod
    def run(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> ModelOutputs:
        """Answer, calling `recorded_logits` exactly once."""

    @abstractmethod
    def predict(self, texts: Sequence[Any], beams: int = 1) -> list[Any]:
        """A translation, continuation, label or entity list for each text, photo or clip."""

    def decode(
        self, text: str = "", beams: int = 4, *, audio: Any = None, **settings: Any
    ) -> Decoding:
        """Greedy and beam search side by side, for the models that write text."""
        raise InputError("decoding.cannot_write", "model", model=self.info.name)

    def in_language(self, language: str = "", target: str = "") -> "Model":
        """The same model, told its input's language: Whisper, or a multilingual translator.

        The latter also takes the `target` language.
        """
        raise InputError("media.no_languages", "language", model=self.info.name)

    def trace(
        self,
        text: str = "",
        *,
        image: Any = None,
        audio: Any = None,
        pair: str | None = None,
        target: str | Sequence[int] | None = None,
        ablate: Iterable[tuple[str, int, int]] = (),
        capture: bool | Collection[str] = False,
        observers: Sequence[Hook] = (),
    ) -> Trace:
        """Run the model on a text, an image or a clip of audio, and record every head.

        `target`, as text or token ids, replaces a translation or a transcript, continues a language
        model's text, or picks a caption. `ablate` switches (stack, layer, head) off. `capture`
        keeps intermediates too: all, or those named. `observers` may change them on their way.
        """
        if isinstance(target, Tensor | np.ndarray):
            target = target.tolist()
        given = ModelInputs(text, pair or None, target, image, audio)
        self.check_inputs(text, image, audio)
        if pair and not self.info.takes_pair:
            raise InputError("errors.no_pair", "pair", model=self.info.name)
        if target and self.info.task not in TAKE_TARGETS:
            raise InputError("errors.no_target", "target", model=self.info.name)
        recorder = Recorder(self.info.stacks, ablate, capture)
        recorder.alone = not observers and not is_observed()
        changers = [*observers, recorder.switch_off] if recorder.ablated else observers
        if changers:
            self.check_changeable()
        with torch.inference_mode(), observing(*changers):
            run = self.perceive(given, recorder)
        return Trace(
            self.info.name,
            text,
            run.stacks,
            run.answer,
            recorder.ablated,
            (*self.info.notes, *run.notes),
            recorder.internals,
            given.pair,
            run.photo,
            run.sound,
            self.info.removed,
        )

    def perceive(self, given: ModelInputs, recorder: Recorder) -> ModelOutputs:
        """Read the input and answer. A model of photos or sound has its own way."""
        tokens = self.read(given.text, given.pair)
        self.check_memory(recorder, len(tokens), 1)  # a translator has not written anything yet
        run = self.run(tokens, given.target, recorder)
        typed = f"{given.text} {given.pair}" if given.pair else given.text
        notes = reading_notes(self.info, typed, tokens, run.stacks.values())
        return replace(run, notes=(*notes, *run.notes))

    def replay(self, trace: Trace) -> Replay:
        """Runs the pass that gave the trace's answer again, as often as one likes."""
        tokens = trace.stack(trace.stacks[0]).keys
        written = trace.stack("cross").queries if "cross" in trace.stacks else ()
        return lambda copies, changed: self.logits([tokens] * copies, written)

    def replay_size(self, longest: int) -> int:
        """The most copies of an input of this many tokens that can share a batch."""
        return PREDICT_BATCH

    def recorded_logits(
        self, recorder: Recorder, tokens: Sequence[Token], written: Sequence[Token] = ()
    ) -> Tensor:
        """(decision, option): `logits` for one text, with `recorder` watching."""
        self.check_memory(recorder, len(tokens), len(written))
        with observing(recorder.record):
            return self.logits([tokens], written, recorder.captures("logits"))[0]

    def log_probabilities(self, logits: Tensor) -> Tensor:
        return logits.float().log_softmax(-1)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def batch(self, rows: Sequence[Sequence[Token]]) -> Tensor:
        """(batch, length) ids on the network's device, padded on the right."""
        return padded([[token.id for token in row] for row in rows], self.pad_id, self.device)
