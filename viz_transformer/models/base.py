"""What every model offers, whoever built it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from viz_transformer.decoding.result import Decoding
from viz_transformer.errors import InputError
from viz_transformer.models.notes import reading_notes
from viz_transformer.models.recorder import Recorder
from viz_transformer.nn import Observer, observing
from viz_transformer.nn.observe import is_observed
from viz_transformer.strings import Message
from viz_transformer.trace import Answer, Head, Photo, Sound, Stack, Task, Token, Trace

MAX_CHARACTERS = 20_000  # refused before tokenizing, so that a pasted book costs nothing
MAX_TRACE_BYTES = 2_000_000_000  # attention weights, masks and captured intermediates together
PREDICT_BATCH = 64
TAKE_TARGETS = ("translation", "language_model", "transcription", "matching")

Sides = Mapping[str, tuple[int, int]]  # stack → (queries, keys)
# (copies of the input, the stacks that observers change) → (copy, decision, option) logits
Replay = Callable[[int, Collection[str]], Tensor]


@dataclass(frozen=True)
class Info:
    name: str
    task: Task
    stacks: Mapping[str, tuple[int, int]]  # stack → (layers, heads)
    max_length: int
    nbytes: int  # of the weights in memory
    family: str = "viz-transformer"  # or transformers' model type, like "bert"
    weights_only: bool = False  # heatmaps, but no Q, K or V, no ablation and no observers
    takes_pair: bool = False
    mask_token: str = ""  # what a fill-mask model fills in
    notes: tuple[Message, ...] = ()  # what this model lacks; every trace repeats them
    inputs: tuple[Literal["text", "image", "audio"], ...] = ("text",)
    removed: tuple[Head, ...] = ()  # pruned away; `stacks` still counts them


@dataclass(frozen=True)
class Intermediates:
    """What a model can capture, in enough detail to tell its size before running."""

    squares: tuple[str, ...] = ()  # shaped like the attention weights
    widths: Mapping[str, int] = field(default_factory=dict)  # numbers a token, in every layer
    logits: int = 0  # numbers a token, once


@dataclass(frozen=True)
class Given:
    text: str = ""
    pair: str | None = None
    target: str | Sequence[int] | None = None
    image: Any = None  # see models/media for what these two may be
    audio: Any = None


@dataclass(frozen=True)
class Run:
    stacks: dict[str, Stack]
    answer: Answer | None
    notes: tuple[Message, ...] = ()
    photo: Photo | None = None
    sound: Sound | None = None


class Model(ABC):
    info: Info
    intermediates: Intermediates
    network: torch.nn.Module
    pad_id: int
    max_trace_bytes = MAX_TRACE_BYTES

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
    ) -> Run:
        """Answer, calling `recorded_logits` exactly once."""

    @abstractmethod
    def predict(self, texts: Sequence[Any], beams: int = 1) -> list[Any]:
        """A translation, continuation, label or entity list for each text, photo or clip."""

    def decode(
        self, text: str = "", beams: int = 4, *, audio: Any = None, **settings: Any
    ) -> Decoding:
        """Greedy and beam search side by side, for the models that write text."""
        raise InputError("decoding.cannot_write", "model", model=self.info.name)

    def in_language(self, language: str) -> "Model":
        """For Whisper: the same model, told the spoken language so that it need not guess."""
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
        observers: Sequence[Observer] = (),
    ) -> Trace:
        """Run the model on a text, an image or a clip of audio, and record every head.

        `target`, as text or token ids, replaces a translation or a transcript, continues a language
        model's text, or picks a caption. `ablate` switches (stack, layer, head) off. `capture`
        keeps intermediates too: all, or those named. `observers` may change them on their way.
        """
        given = Given(text, pair or None, target, image, audio)
        self.check_inputs(given)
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

    def perceive(self, given: Given, recorder: Recorder) -> Run:
        """Read the input and answer. A model of photos or sound has its own way."""
        tokens = self.read(given.text, given.pair)
        self.check_memory(recorder, len(tokens), 1)  # a translator has not written anything yet
        run = self.run(tokens, given.target, recorder)
        typed = f"{given.text} {given.pair}" if given.pair else given.text
        return replace(run, notes=(*reading_notes(typed, tokens, run.stacks.values()), *run.notes))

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
        ids = [torch.tensor([token.id for token in row]) for row in rows]
        return pad_sequence(ids, batch_first=True, padding_value=self.pad_id).to(self.device)

    def check_inputs(self, given: Given) -> None:
        has = {"image": given.image is not None, "audio": given.audio is not None}
        for kind, present in (has | {"text": bool(given.text.strip())}).items():
            if present and kind not in self.info.inputs:
                raise self.wrong_input(kind)
        for kind, present in has.items():
            if not present and kind in self.info.inputs:
                raise InputError(f"media.needs_{kind}", kind, model=self.info.name)

    def wrong_input(self, kind: str) -> InputError:
        takes, given = (Message(f"media.kind_{each}") for each in (self.info.inputs[0], kind))
        return InputError("media.wrong_input", kind, model=self.info.name, takes=takes, given=given)

    def check_changeable(self) -> None:
        if self.info.weights_only:
            raise InputError("hub.cannot_change", "ablate", model=self.info.name)

    def check_text(self, text: str, field: str = "text") -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                "errors.too_many_characters", field, characters=len(text), limit=MAX_CHARACTERS
            )
        if not text.strip():
            raise InputError("errors.empty_text", field)
        if re.search("[\ud800-\udfff]", text):
            raise InputError("errors.broken_character", field)

    def check_length(self, tokens: int, field: str = "text") -> None:
        if tokens > self.info.max_length:
            raise InputError(
                "errors.too_long",
                field,
                tokens=tokens,
                model=self.info.name,
                limit=self.info.max_length,
            )

    def check_memory(self, recorder: Recorder, read: int, written: int) -> None:
        needed = self.trace_bytes(recorder, read, written)
        if needed > self.max_trace_bytes:
            raise InputError(
                "hub.trace_too_large",
                "text",
                tokens=max(read, written),
                needed=needed / 1e6,
                limit=self.max_trace_bytes / 1e6,
            )

    def trace_bytes(self, recorder: Recorder, read: int, written: int) -> int:
        """At most this much is kept for a text of `read` tokens and an output of `written`."""
        decoded = written if "cross" in self.info.stacks else read
        sides = {"encoder": (read, read), "decoder": (decoded, decoded), "cross": (decoded, read)}
        return self.kept_bytes(recorder, sides)

    def kept_bytes(self, recorder: Recorder, sides: Sides) -> int:
        kept = self.intermediates
        squares = 1 + sum(map(recorder.captures, kept.squares))
        width = sum(size for name, size in kept.widths.items() if recorder.captures(name))
        decoded, _ = sides.get("decoder", (1, 1))
        total = 4 * decoded * kept.logits * recorder.captures("logits")
        for stack, (layers, heads) in self.info.stacks.items():
            queries, keys = sides[stack]
            total += layers * queries * keys * (4 * heads * squares + 1)  # the 1 is the mask
            total += 4 * (layers + 1) * max(queries, keys) * width
        return total
