"""The interface of a task, and the task of a model that has no task head."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from viz_transformer.tasks.encoding import UNKNOWN_LABEL, EncodedExample, Row, TextProcessor
from viz_transformer.trace import Answer, Token

if TYPE_CHECKING:
    from torch import Tensor

OUTCOMES_SHOWN = 5
UNUSED = -1  # among an answer's choices: a decision that is no part of the answer


class Evaluation(NamedTuple):
    """What metrics are computed from. The three lists run in step."""

    examples: Sequence[Any]
    rows: Sequence[Row]
    predictions: Sequence[Any]  # generated texts, or the label ids of `Task.best_labels`
    loss: float


@dataclass(frozen=True)
class Task:
    """An answer is made of decisions, each a choice among options with a logit apiece.

    A class or a next token is one decision, tags and translations have one for each token, and a
    span has two. Only a task with an `example_type` needs the methods for training.
    """

    name: ClassVar[str]  # as `model.info.task`, saved runs and the strings spell it
    auto_class: ClassVar[str] = ""  # transformers' loader for text: AutoModelFor…
    auto_mapping: ClassVar[str] = ""  # and its table of classes: MODEL_FOR_…_MAPPING_NAMES
    architecture: ClassVar[Any] = None  # of our own network for it; see `nn.Config`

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

    labels: Sequence[str] = ()

    # Inference

    def prepare(self, text: str) -> str:
        """The text to tokenize."""
        return text

    def check_tokens(self, tokens: Sequence[Token], model_name: str) -> None:
        """Raises `InputError` for an input that this task cannot answer."""

    def split_inputs(self, inputs: Sequence[Any], model_name: str) -> list[tuple[Any, ...]]:
        """The items given to `predict`, each as (text,) or (text, pair)."""
        return [(text,) for text in inputs]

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

    def default_output_length(self, input_length: int) -> int:
        """How many tokens to generate at most, if the user names no limit."""
        raise NotImplementedError

    # Training

    def labels_of(self, examples: Sequence[Any]) -> list[str]:
        """The labels that a task head needs for these examples."""
        return []

    def relabel(self, example: Any, names: Mapping[str, str]) -> Any:
        return example

    def text_and_reference(self, example: Any) -> tuple[str, str]:
        """An input, and the text of the right answer to it."""
        raise NotImplementedError

    def unlabelled(self, example: Any) -> Any:
        """An example of this task with the text of a `Pair`, for a loss that needs no label."""
        return example

    def encode(
        self, examples: Sequence[Any], processor: TextProcessor, limit: int, overlapping: bool
    ) -> Iterator[EncodedExample]:
        """Rows of at most `limit` tokens. `overlapping` cuts running text at more places."""
        raise NotImplementedError

    def loss(self, logits: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
        """The loss to report, and the one to minimise: cross-entropy, plain and label-smoothed."""
        from viz_transformer.nn.losses import FusedCrossEntropy

        return FusedCrossEntropy.apply(logits, labels, smoothing)

    def best_labels(self, log_probs: Tensor) -> list[int]:
        """(decision, option) → the option chosen in each decision"""
        return log_probs.argmax(-1).tolist()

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

    name = "encoding"
    has_answer = False


def most_likely(probabilities: Tensor) -> tuple[list[int], list[float]]:
    best = probabilities.topk(min(OUTCOMES_SHOWN, len(probabilities)))
    return best.indices.tolist(), best.values.tolist()


def f1(right: int, predicted: int, wanted: int) -> float:
    """The harmonic mean of precision (right / predicted) and recall (right / wanted), in %."""
    return 200 * right / (predicted + wanted) if right else 0.0
