"""Classification: one label for a whole text or photo."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from viz_transformer.tasks.base import Evaluation, Task, f1, most_likely
from viz_transformer.tasks.tokenization import EncodedExample, Encoding, TextProcessor
from viz_transformer.trace import Answer, Outcome, Token

if TYPE_CHECKING:
    from torch import Tensor

SINGLE_LABEL, MULTI_LABEL = "single_label_classification", "multi_label_classification"


@dataclass(frozen=True)
class Labelled:
    task: ClassVar[str] = "classification"
    text: str
    label: str


@dataclass(frozen=True)
class Classification(Task):
    name = model_task = Labelled.task
    auto_class, auto_mapping = "SequenceClassification", "SEQUENCE_CLASSIFICATION"
    architecture = "classifier"
    has_labels = True
    example_type: ClassVar[type] = Labelled
    main_metric = "accuracy"
    can_rehearse = can_paraphrase = True
    empty_output = "train.no_labels"

    problem_type: str | None = None  # as in transformers' config

    def log_probabilities(self, logits: Tensor) -> Tensor:
        """Labels that don't exclude each other, or a lone one, each have their own sigmoid."""
        from torch.nn.functional import logsigmoid

        if logits.size(-1) == 1 or self.problem_type == MULTI_LABEL:
            return logsigmoid(logits.float())
        return super().log_probabilities(logits)

    def answer(self, tokens: Sequence[Token], logits: Tensor, processor: Any) -> Answer:
        if self.problem_type == "regression":  # numbers, not probabilities
            return Answer(
                self.model_task, ", ".join(f"{value:.4g}" for value in logits[0].tolist())
            )
        classes, probabilities = most_likely(self.log_probabilities(logits[0]).exp())
        labels = [self.labels[index] for index in classes]
        outcomes = tuple(map(Outcome, labels, probabilities))
        if self.problem_type == MULTI_LABEL:  # all with a probability above a half
            chosen = (logits[0] > 0).nonzero()[:, 0].tolist()
            labels[0] = ", ".join(sorted(self.labels[index] for index in chosen))
        return Answer(self.model_task, labels[0], outcomes, choices=(classes[0],))

    def labels_of(self, examples: Sequence[Any]) -> list[str]:
        return sorted({example.label for example in examples})

    def head_settings(self, examples: Sequence[Any]) -> dict[str, Any]:
        return {"labels": self.labels_of(examples), "problem_type": SINGLE_LABEL}

    def fits(self, trained_for: Task) -> bool:
        is_regression = getattr(trained_for, "problem_type", None) == "regression"
        return super().fits(trained_for) and not is_regression

    def relabel(self, example: Any, names: Mapping[str, str]) -> Any:
        return replace(example, label=names.get(example.label, example.label))

    def text_and_reference(self, example: Any) -> tuple[str, str]:
        return example.text, example.label

    def unlabelled(self, example: Any) -> Labelled:
        return Labelled(example.text, self.labels[0])

    def encode(
        self, examples: Sequence[Any], processor: TextProcessor, limit: int, overlapping: bool
    ) -> Iterator[EncodedExample]:
        pairs = [getattr(example, "pair", "") for example in examples]
        texts = [example.text for example in examples]
        encodings = processor.encode_batch(texts, pairs if any(pairs) else ())
        for example, encoding in zip(examples, encodings, strict=True):
            is_long = len(encoding.ids) > limit
            kept = truncated(encoding, limit) if is_long else slice(None)
            yield EncodedExample(
                encoding.text, [encoding.row(kept, self.row_labels(example))], is_long
            )

    def row_labels(self, example: Any) -> NDArray[Any]:
        return np.array([self.label_id(example.label)])

    def metrics(self, evaluation: Evaluation) -> dict[str, float]:
        predicted = [self.labels[ids[0]] for ids in evaluation.predictions]
        return classification_metrics(predicted, [each.label for each in evaluation.examples])


def truncated(encoding: Encoding, limit: int) -> list[int]:
    """The positions to keep: all special tokens, and the texts without the end of the longer."""
    texts = encoding.text_positions()
    room = limit - sum(encoding.is_special)
    # Tokens in the order 1st of one text, 1st of the other, 2nd of one text, and so on.
    by_rank = sorted((rank, position) for text in texts for rank, position in enumerate(text))
    dropped = {position for _, position in by_rank[room:]}
    return [position for position in range(len(encoding.ids)) if position not in dropped]


def classification_metrics(
    predicted: Sequence[Hashable], wanted: Sequence[Hashable]
) -> dict[str, float]:
    """In %. Macro F1 gives a rare class the same weight as a common one."""
    right = Counter(a for a, b in zip(predicted, wanted, strict=True) if a == b)
    times_predicted, times_wanted = Counter(predicted), Counter(wanted)
    classes = times_predicted | times_wanted
    each = [f1(right[c], times_predicted[c], times_wanted[c]) for c in classes]
    return {"accuracy": 100 * right.total() / len(wanted), "macro_f1": fmean(each)}
