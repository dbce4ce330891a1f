"""The interface of a task, and the task of a model that has no task head."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from viz_transformer.strings import Message, Text
from viz_transformer.tasks.tokenization import UNKNOWN_LABEL, EncodedExample, Row, TextProcessor
from viz_transformer.trace import Answer, Token

if TYPE_CHECKING:
    from torch import Tensor

OUTCOMES_SHOWN = 5
UNUSED = -1  # among an answer's choices: a decision that is no part of the answer


class Evaluation(NamedTuple):
    """What metrics are computed from. The three lists run in step."""

    examples: Sequence[Any]
    rows: Sequence[Row]
    predictions: Sequence[Any]  # of `model.predict`, or else of `Task.decide`
    loss: float


@dataclass(frozen=True)
class Task:
    """An answer is made of decisions, each a choice among options with a logit apiece.

    A class or a next token is one decision, tags and translations have one for each token, and a
    span has two. Only a task with an `example_type` needs the methods for training.
    """

    name: ClassVar[str]  # as examples, saved runs and the strings spell it
    model_task: ClassVar[str]  # `model.info.task`: a classifier of pairs is still a classifier
    auto_class: ClassVar[str] = ""  # transformers' loader for text: AutoModelFor…
    auto_mapping: ClassVar[str] = ""  # and its table of classes: MODEL_FOR_…_MAPPING_NAMES
    architecture: ClassVar[Any] = None  # of our own network for it; see `nn.Config`
    prefers_rotary: ClassVar[bool] = False  # from scratch, since it needs each token's neighbours

    has_answer: ClassVar[bool] = True
    has_labels: ClassVar[bool] = False  # the options are named labels, not tokens
    scores_vocabulary: ClassVar[bool] = False  # the options are all tokens of the vocabulary
    generates: ClassVar[bool] = False  # token by token, so that it can be decoded in several ways
    is_seq2seq: ClassVar[bool] = False  # a decoder generates a new sequence from an encoded input
    continues_text: ClassVar[bool] = False  # a decoder generates what follows its input
    takes_target: ClassVar[bool] = False  # the user may give the answer, to have it scored
    is_batched: ClassVar[bool] = True  # several inputs can share a forward pass

    example_type: ClassVar[type | None] = None
    main_metric: ClassVar[str] = ""
    label_smoothing: ClassVar[float] = 0.1
    has_sparse_labels: ClassVar[bool] = False  # few positions have one, so only they get logits
    is_scored_by_predict: ClassVar[bool] = False  # its metrics need `model.predict`
    can_rehearse: ClassVar[bool] = False  # see training/rehearsal.py
    can_paraphrase: ClassVar[bool] = False  # an example keeps its answer if its text is reworded
    prefers_lora: ClassVar[bool] = False
    needs_chat_template: ClassVar[bool] = False
    can_distil: ClassVar[bool] = True  # each label has a softmax that a student can imitate
    has_exact_outputs: ClassVar[bool] = True  # a good model gives the very reference

    # Keys in strings/
    input_names: ClassVar[tuple[str, str]] = ("train.text", "train.pair")
    loss_note: ClassVar[str] = ""  # what the loss counts, where the examples don't show it
    empty_output: ClassVar[str] = ""  # what an empty prediction means, if it is one

    labels: Sequence[str] = ()

    # Inference

    def prepare(self, text: str) -> str:
        """The text to tokenize."""
        return text

    def check_tokens(self, tokens: Sequence[Token], model_name: str) -> None:
        """Raises `InputError` for an input that this task cannot answer."""

    def windows(self, tokens: list[Token], limit: int) -> list[list[Token]]:
        """Parts of an input that is longer than the model's `limit`, if the task can use them."""
        return [tokens]

    def window_score(self, logits: Tensor) -> float:
        """The answer is taken from the window where this is highest."""
        return 0.0

    def decision_positions(self, tokens: Sequence[Token]) -> list[int] | None:
        """The positions whose logits the answer needs. None stands for all."""
        return None

    def decision_logits(self, logits: Tensor, rows: Sequence[Sequence[Token]]) -> Tensor:
        """The network's logits at those positions → (text, decision, option)"""
        return logits

    def log_probabilities(self, logits: Tensor) -> Tensor:
        return logits.float().log_softmax(-1)

    def answer(self, tokens: Sequence[Token], logits: Tensor, processor: Any) -> Answer:
        """From one text's (decision, option) logits, which may end in padding."""
        raise NotImplementedError

    def prediction(self, answer: Answer) -> Any:
        """What `model.predict` returns for an answer."""
        return answer.text

    def readable(self, output: str) -> Text:
        """A prediction or a reference for display, where a blank would look like a fault."""
        return output or (Message(self.empty_output) if self.empty_output else "–")

    def default_output_length(self, input_length: int) -> int:
        """How many tokens to generate at most, if the user names no limit."""
        raise NotImplementedError

    # Training

    def labels_of(self, examples: Sequence[Any]) -> list[str]:
        """The labels that a task head needs for these examples."""
        return []

    def head_settings(self, examples: Sequence[Any]) -> dict[str, Any]:
        """The fields of this task that training on these examples decides, and a model saves."""
        return {"labels": self.labels_of(examples)}

    def fits(self, trained_for: Task) -> bool:
        """Whether a task head that was trained for that task serves this one too."""
        return trained_for.model_task == self.model_task

    def with_settings(self, **settings: Any) -> Self:
        """With those of the settings that this task has a field for."""
        known = {field.name for field in fields(self)}
        return replace(self, **{name: value for name, value in settings.items() if name in known})

    def split_key(self, example: Any) -> str:
        """Examples with the same key stay on one side when some are held out."""
        return example.text

    def model_input(self, example: Any) -> Any:
        """What `model.predict` is given for this example."""
        return (example.text, example.pair) if getattr(example, "pair", "") else example.text

    def relabel(self, example: Any, names: Mapping[str, str]) -> Any:
        return example

    def text_and_reference(self, example: Any) -> tuple[str, str]:
        """An input, and the text of the right answer to it."""
        raise NotImplementedError

    def pair_excerpt(self, example: Any, length: int) -> str:
        """At most `length` characters of the second text: those that the answer depends on."""
        return getattr(example, "pair", "")[:length]

    def describe(self, examples: Sequence[Any]) -> Message | None:
        """What the references are like, for a task without classes to count."""
        return None

    def unlabelled(self, example: Any) -> Any:
        """An example of this task with the text of a `Pair`, for a loss that needs no label."""
        return example

    def encode(
        self, examples: Sequence[Any], processor: TextProcessor, limit: int, overlapping: bool
    ) -> Iterator[EncodedExample]:
        """Rows of at most `limit` tokens. `overlapping` cuts running text at more places."""
        raise NotImplementedError

    def corrupt(self, row: Row, rng: np.random.Generator) -> Row:
        """The row as one step reads it, for a task that changes it at random."""
        return row

    def training_logits(self, logits: Tensor) -> Tensor:
        """The network's logits → (batch, label, option)"""
        return logits

    def loss(self, logits: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
        """The loss to report, and the one to minimise: cross-entropy, plain and label-smoothed."""
        from viz_transformer.nn.losses import FusedCrossEntropy

        return FusedCrossEntropy.apply(logits, labels, smoothing)

    def decide(self, logits: Tensor) -> list[Any]:
        """One row's (label, option) logits → the option chosen for each label"""
        return logits.argmax(-1).tolist()

    def metrics(self, evaluation: Evaluation) -> dict[str, float]:
        """The main one first."""
        raise NotImplementedError

    @cached_property
    def label_ids(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.labels)}

    def label_id(self, label: str) -> int:
        return self.label_ids.get(label, UNKNOWN_LABEL)


class FeatureExtraction(Task):
    """A base model without a trained task head. It has attention to show, but no answer."""

    name = model_task = "encoding"
    has_answer = False


def most_likely(probabilities: Tensor) -> tuple[list[int], list[float]]:
    best = probabilities.topk(min(OUTCOMES_SHOWN, len(probabilities)))
    return best.indices.tolist(), best.values.tolist()


def f1(right: int, predicted: int, wanted: int) -> float:
    """The harmonic mean of precision (right / predicted) and recall (right / wanted), in %."""
    return 200 * right / (predicted + wanted) if right else 0.0
