"""Multi-label classification: any number of labels for a text, each with a sigmoid of its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from viz_transformer.tasks.base import Evaluation, Task, f1
from viz_transformer.tasks.classification import MULTI_LABEL, Classification

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class MultiLabelled:
    task: ClassVar[str] = "multi_label"
    text: str
    labels: tuple[str, ...]


class MultiLabel(Classification):
    name = MultiLabelled.task
    example_type = MultiLabelled
    main_metric = "micro_f1"
    label_smoothing = 0.0
    can_rehearse = can_distil = False

    def labels_of(self, examples: Sequence[Any]) -> list[str]:
        return sorted({label for example in examples for label in example.labels})

    def head_settings(self, examples: Sequence[Any]) -> dict[str, Any]:
        return {"labels": self.labels_of(examples), "problem_type": MULTI_LABEL}

    def fits(self, trained_for: Task) -> bool:
        return isinstance(trained_for, Classification) and trained_for.problem_type == MULTI_LABEL

    def relabel(self, example: Any, names: Mapping[str, str]) -> Any:
        return replace(example, labels=tuple(names.get(label, label) for label in example.labels))

    def text_and_reference(self, example: Any) -> tuple[str, str]:
        return example.text, ", ".join(sorted(example.labels))

    def row_labels(self, example: MultiLabelled) -> NDArray[Any]:
        return np.array([label in example.labels for label in self.labels], np.float32)

    def loss(self, logits: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
        """Binary cross-entropy."""
        from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

        scores, smoothed = logits[:, 0].float(), labels * (1 - smoothing) + smoothing / 2
        return cross_entropy(scores.detach(), labels), cross_entropy(scores, smoothed)

    def decide(self, logits: Tensor) -> list[Any]:
        return (logits[0] > 0).nonzero()[:, 0].tolist()

    def metrics(self, evaluation: Evaluation) -> dict[str, float]:
        """In %. Micro F1 counts all labels together, and macro F1 averages over the labels."""
        predicted = [{self.labels[index] for index in ids} for ids in evaluation.predictions]
        rows = list(zip(predicted, (set(each.labels) for each in evaluation.examples), strict=True))
        counts = [
            np.sum([(label in a & b, label in a, label in b) for a, b in rows], axis=0).tolist()
            for label in set().union(*(a | b for a, b in rows))
        ] or [[0, 0, 0]]
        return {
            "micro_f1": f1(*np.sum(counts, axis=0).tolist()),
            "macro_f1": fmean(f1(*each) for each in counts),
            "exact_match": 100 * fmean(a == b for a, b in rows),
        }
