"""Classification: one label for a whole text or photo."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from viz_transformer.tasks.base import Evaluation, Task, f1, most_likely
from viz_transformer.tasks.encoding import EncodedExample, Row, TextProcessor
from viz_transformer.trace import Answer, Outcome, Token

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Labelled:
    task: ClassVar[str] = "classification"
    text: str
    label: str


@dataclass(frozen=True)
class Classification(Task):
    name = Labelled.task
    auto_class, auto_mapping = "SequenceClassification", "SEQUENCE_CLASSIFICATION"
    architecture = "classifier"
    has_labels = True
    example_type = Labelled
    main_metric = "accuracy"

    problem_type: str | None = None  # as in transformers' config

    def log_probabilities(self, logits: Tensor) -> Tensor:
        """Labels that don't exclude each other, or a lone one, each have their own sigmoid."""
        from torch.nn.functional import logsigmoid

        if logits.size(-1) == 1 or self.problem_type == "multi_label_classification":
            return logsigmoid(logits.float())
        return super().log_probabilities(logits)

    def answer(self, tokens: Sequence[Token], logits: Tensor, processor: Any) -> Answer:
        if self.problem_type == "regression":  # numbers, not probabilities
            return Answer(self.name, ", ".join(f"{value:.4g}" for value in logits[0].tolist()))
        classes, probabilities = most_likely(self.log_probabilities(logits[0]).exp())
        labels = [self.labels[index] for index in classes]
        outcomes = tuple(map(Outcome, labels, probabilities))
        return Answer(self.name, labels[0], outcomes, choices=(classes[0],))

    def labels_of(self, examples: Sequence[Labelled]) -> list[str]:
        return sorted({example.label for example in examples})

    def relabel(self, example: Labelled, names: Mapping[str, str]) -> Labelled:
        return replace(example, label=names.get(example.label, example.label))

    def text_and_reference(self, example: Labelled) -> tuple[str, str]:
        return example.text, example.label

    def unlabelled(self, example: Any) -> Labelled:
        return Labelled(example.text, self.labels[0])

    def encode(
        self, examples: Sequence[Labelled], processor: TextProcessor, limit: int, overlapping: bool
    ) -> Iterator[EncodedExample]:
        encodings = processor.encode_batch([example.text for example in examples])
        for example, (text, ids, _) in zip(examples, encodings, strict=True):
            kept = np.append(ids[:-1][: limit - 1], ids[-1:])  # BART reads its answer off </s>
            row = Row(kept, np.array([self.label_id(example.label)]))
            yield EncodedExample(text, [row], len(ids) > limit)

    def metrics(self, evaluation: Evaluation) -> dict[str, float]:
        predicted = [self.labels[ids[0]] for ids in evaluation.predictions]
        return classification_metrics(predicted, [each.label for each in evaluation.examples])


def classification_metrics(
    predicted: Sequence[Hashable], wanted: Sequence[Hashable]
) -> dict[str, float]:
    """In %. Macro F1 gives a rare class the same weight as a common one."""
    right = Counter(a for a, b in zip(predicted, wanted, strict=True) if a == b)
    times_predicted, times_wanted = Counter(predicted), Counter(wanted)
    classes = times_predicted | times_wanted
    each = [f1(right[c], times_predicted[c], times_wanted[c]) for c in classes]
    return {"accuracy": 100 * right.total() / len(wanted), "macro_f1": fmean(each)}
