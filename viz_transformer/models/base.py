"""`Model`: a backend, a task and a processor behind the interface that users and pages call."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor

from viz_transformer.decoding.result import Decoding
from viz_transformer.decoding.session import DecodingSession
from viz_transformer.decoding.settings import Settings
from viz_transformer.errors import InputError
from viz_transformer.models import limits
from viz_transformer.models.backend import Backend
from viz_transformer.models.generation import Generator
from viz_transformer.models.info import Intermediates, ModelInfo
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.run_with_hooks import Hooks, Replay, run_with_hooks
from viz_transformer.models.value_norms import ValueNorms
from viz_transformer.nn import Hook, using_hooks
from viz_transformer.nn.hooks import has_hooks
from viz_transformer.strings import Message
from viz_transformer.tasks import Task
from viz_transformer.trace import Answer, Photo, Sound, Stack, Token, Trace

if TYPE_CHECKING:
    from viz_transformer.explain.attribution import Attribution
    from viz_transformer.explain.contributions import Contributions
    from viz_transformer.explain.lens import Lens
    from viz_transformer.explain.patching import Ablation, Over, Patching, Replacement
    from viz_transformer.explain.report import Report
    from viz_transformer.explain.report_heads import HeadReport
    from viz_transformer.explain.result import Progress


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


class Model(ABC):
    """`text.TextModel` serves all text. Images and audio have a class for each family."""

    max_trace_bytes = limits.MAX_TRACE_BYTES
    shares_weights = False  # with a network of the user's, which may be trained between two calls

    def __init__(
        self, info: ModelInfo, intermediates: Intermediates, backend: Backend, processor: Any
    ) -> None:
        self.info, self.intermediates = info, intermediates
        self.backend, self.task, self.processor = backend, backend.task, processor

    def __repr__(self) -> str:
        info = self.info
        stacks = ", ".join(f"{name}={n} layers × {h} heads" for name, (n, h) in info.stacks.items())
        return f"Model({info.name!r}, task={info.task!r}, {stacks}, max_length={info.max_length})"

    @property
    def network(self) -> Any:
        return self.backend.network

    @property
    def device(self) -> torch.device:
        return self.backend.device

    @property
    def has_value_norms(self) -> bool:
        return "attention_output" in self.intermediates.widths  # its W_O is known

    @property
    def generator(self) -> Generator:
        self.check_generates()
        return Generator(self.info, self.backend, self.processor, self.max_trace_bytes)

    @abstractmethod
    def forward(self, inputs: ModelInputs, recorder: Recorder) -> ModelOutputs:
        """Process the inputs and answer, with `recorder` watching each attention layer once."""

    @abstractmethod
    def predict(self, texts: Sequence[Any], beams: int = 1) -> list[Any]:
        """A translation, continuation, label or entity list for each text, image or clip."""

    @abstractmethod
    def replay(self, trace: Trace) -> Replay:
        """Runs the pass that gave the trace's answer again, as often as one likes."""

    def batch_size(self, longest: int) -> int:
        """The most inputs of this many tokens that can share a forward pass."""
        return 1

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
        norms: bool = False,
    ) -> Trace:
        """Run the model on a text, an image or a clip of audio, and record every head.

        `target`, as text or token ids, replaces a translation or a transcript, continues a language
        model's text, or picks a caption. `ablate` switches (stack, layer, head) off. `capture`
        keeps activations too: all, or those named. `observers` are hooks that may change them.
        `norms` also measures what each weight carries: see models/value_norms.py.
        """
        if isinstance(target, Tensor | np.ndarray):
            target = target.tolist()
        inputs = ModelInputs(text, pair or None, target, image, audio)
        limits.check_inputs(self.info, text, image, audio)
        if pair and not self.info.takes_pair:
            raise InputError("errors.no_pair", "pair", model=self.info.name)
        if target and not self.task.takes_target:
            raise InputError("errors.no_target", "target", model=self.info.name)
        if norms and not self.has_value_norms:
            raise InputError("errors.cannot_weigh", "norms", model=self.info.name)
        recorder = Recorder(self.info.stacks, ablate, capture)
        recorder.is_only_hook = not observers and not has_hooks()
        hooks = [*observers, recorder.ablate] if recorder.ablated else observers
        if hooks:
            self.check_takes_hooks()
        measure = ValueNorms(self.network, self.info) if norms else None
        with torch.inference_mode(), using_hooks(*hooks, *([measure.hook] if measure else [])):
            outputs = self.forward(inputs, recorder)
        return Trace(
            self.info.name,
            text,
            measure.added_to(outputs.stacks) if measure else outputs.stacks,
            outputs.answer,
            recorder.ablated,
            (*self.info.notes, *outputs.notes),
            recorder.internals,
            inputs.pair,
            outputs.photo,
            outputs.sound,
            self.info.removed,
        )

    def run_with_hooks(self, text: str | Trace, hooks: Hooks = (), copies: int = 1) -> Tensor:
        """One forward pass → (copy, decision, option) logits, with gradients unless they are off.

        Each of `hooks` is (where, function): see docs/hooks.md. A trace in place of `text` gives
        its whole input again, with any pair, target, image or audio. The batch has `copies` of it.
        """
        if hooks:
            self.check_takes_hooks()
        if copies != 1 and self.batch_size(1) == 1:
            raise InputError("hub.no_batches", "copies", model=self.info.name)
        trace = text if isinstance(text, Trace) else self.trace(text)
        return run_with_hooks(self.replay(trace), self.info.stacks, hooks, copies)

    def attribute(self, text: Any = "", method: str = "auto", **options: Any) -> "Attribution":
        """A signed score for each input token or patch: how much it made each output.

        `text` may be a list of messages. The options are pair, image, target, against,
        max_new_tokens, output, compare and progress: see docs/explain.md.
        """
        from viz_transformer.explain.attribution import attribute

        return attribute(self, text, method, **options)

    def lens(
        self,
        text: str,
        *,
        pair: str | None = None,
        target: str | None = None,
        position: int | None = None,
        token: str | int | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> "Lens":
        """The logit lens: the five most probable predictions at each position, after each layer.

        It also follows one `token` (text, label or id) at one `position`: by default the answer.
        """
        from viz_transformer.explain.lens import lens

        return lens(self, text, pair, target, position, token, progress)

    def decode(
        self, text: str = "", beams: int = 4, *, audio: Any = None, **settings: Any
    ) -> Decoding:
        """Greedy and beam search side by side, with every candidate that they considered.

        Settings: length_penalty, max_new_tokens, no_repeat_ngram and prefix (text or token ids).
        Any of temperature, top_k, top_p and seed adds a sampled output.
        """
        session = self.begin_decoding(text, audio=audio, beams=beams, **settings)
        session.loop.finish()
        return session.result()

    def evaluate(self, data: Any = None, **options: Any) -> "Report":
        """Scores, a prediction for each row and a confusion matrix, for a file or some examples.

        Without `data`: the held-out rows of the model's run, or else a built-in set. The options
        are `rows`, `run`, `beams`, `progress`, and those of reading a file, such as `encoding`.
        """
        from viz_transformer.explain.report import evaluate

        return evaluate(self, data, **options)

    def score_heads(self, data: Any = None, **options: Any) -> "HeadReport":
        """Each head's scores over what `evaluate` takes, or over texts, with its best examples."""
        from viz_transformer.explain.report_heads import score_heads

        return score_heads(self, data, **options)

    def begin_decoding(
        self, text: str = "", settings: Settings | None = None, audio: Any = None, **options: Any
    ) -> DecodingSession:
        """`decode`, for a caller who wants to watch or stop it."""
        self.check_generates()
        limits.check_inputs(self.info, text, audio=audio)
        settings = settings or Settings.of(options.pop("beams", 4), options)
        return self.decoding_session(ModelInputs(text, audio=audio), settings)

    def decoding_session(self, inputs: ModelInputs, settings: Settings) -> DecodingSession:
        """Only for a task that generates."""
        raise NotImplementedError

    def patch(
        self,
        clean: str | tuple[str, str],
        corrupt: str | tuple[str, str],
        *,
        over: "Over" = "heads",
        stack: str | None = None,
        progress: "Progress | None" = None,
        **contrast: Any,
    ) -> "Patching":
        """Activation patching: how much of the clean logit difference each activation restores.

        `contrast` is any of answer, against, decision and start_token: see docs/explain.md.
        """
        from viz_transformer.explain.contrast import find_contrast
        from viz_transformer.explain.patching import patch

        return patch(self, find_contrast(self, clean, corrupt, **contrast), over, stack, progress)

    def contributions(self, text: str | tuple[str, str], **contrast: Any) -> "Contributions":
        """Direct logit attribution: each head's and MLP's term of the logit difference."""
        from viz_transformer.explain.contrast import find_contrast
        from viz_transformer.explain.contributions import contributions

        return contributions(self, find_contrast(self, text, None, **contrast))

    def ablate_heads(
        self,
        text: str | tuple[str, str],
        *,
        replacement: "Replacement" = "mean",
        reference: Sequence[str | tuple[str, str]] = (),
        stack: str | None = None,
        progress: "Progress | None" = None,
        **contrast: Any,
    ) -> "Ablation":
        """How far the logit difference falls with each head's output set to its mean or zero."""
        from viz_transformer.explain.contrast import find_contrast
        from viz_transformer.explain.patching import ablate_heads

        found = find_contrast(self, text, None, **contrast)
        return ablate_heads(self, found, replacement, reference, stack, progress)

    def in_language(self, language: str = "", target: str = "") -> "Model":
        """The same model, told its input's language: Whisper, or a multilingual translator.

        The latter also takes the `target` language.
        """
        raise InputError("media.no_languages", "language", model=self.info.name)

    def with_network(self, network: Any) -> Self:
        """The same model around a network of the same shape, such as one with faster layers."""
        changed = copy.copy(self)
        changed.backend = copy.copy(self.backend)
        changed.backend.network = network
        return changed

    def with_task(self, task: Task) -> Self:
        """The same model on examples of another task that its head `fits`, such as pairs."""
        changed = self.with_network(self.network)
        changed.task = changed.backend.task = task.with_settings(**vars(self.task))
        return changed

    def check_takes_hooks(self) -> None:
        if self.info.weights_only:
            raise InputError("hub.cannot_change", "ablate", model=self.info.name)

    def check_generates(self) -> None:
        if not self.task.generates:
            raise InputError("decoding.cannot_write", "model", model=self.info.name)

    def check_has_answer(self) -> None:
        if not self.task.has_answer:
            raise InputError("hub.no_answer", "model", model=self.info.name)

    def trace_bytes(self, recorder: Recorder, inputs: int, outputs: int) -> int:
        """At most this much is kept for so many input and output tokens."""
        decoded = outputs if "cross" in self.info.stacks else inputs
        shapes = {
            "encoder": (inputs, inputs),
            "decoder": (decoded, decoded),
            "cross": (decoded, inputs),
        }
        return limits.recorded_bytes(self.info, self.intermediates, recorder, shapes)


def recorded_stacks(
    recorder: Recorder,
    tokens: Sequence[Token],
    decoder_tokens: Sequence[Token] = (),
    predicted: Sequence[Token] = (),
) -> dict[str, Stack]:
    if "cross" not in recorder.shapes:
        return {name: recorder.stack(name, tokens, tokens) for name in recorder.shapes}
    return {
        "encoder": recorder.stack("encoder", tokens, tokens),
        "decoder": recorder.stack("decoder", decoder_tokens, decoder_tokens, predicted),
        "cross": recorder.stack("cross", decoder_tokens, tokens, predicted),
    }
