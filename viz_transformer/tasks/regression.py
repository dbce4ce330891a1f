"""Regression: a number for a text, or for a pair of texts, such as how similar they are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from viz_transformer.strings import Message
from viz_transformer.tasks.base import Evaluation, Task
from viz_transformer.tasks.classification import Classification

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Scored:
    task: ClassVar[str] = "regression"
    text: str
    score: float
    pair: str = ""


class Regression(Classification):
    name = Scored.task
    example_type = Scored
    main_metric = "pearson"
    label_smoothing = 0.0
    can_rehearse = can_distil = has_exact_outputs = False

    def labels_of(self, examples: Sequence[Any]) -> list[str]:
        return []

    def head_settings(self, examples: Sequence[Any]) -> dict[str, Any]:
        return {"labels": ["score"], "problem_type": "regression"}

    def fits(self, trained_for: Task) -> bool:
        return trained_for.model_task == self.model_task and len(trained_for.labels) == 1

    def relabel(self, example: Any, names: Mapping[str, str]) -> Any:
        return example

    def text_and_reference(self, example: Any) -> tuple[str, str]:
        return example.text, f"{example.score:.4g}"

    def describe(self, examples: Sequence[Scored]) -> Message:
        scores = np.array([example.score for example in examples])
        low, high, mean = (float(each) for each in (scores.min(), scores.max(), scores.mean()))
        return Message("runs.scores", low=low, high=high, mean=mean)

    def row_labels(self, example: Scored) -> NDArray[Any]:
        return np.array([example.score], np.float32)

    def loss(self, logits: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
        """The mean squared error."""
        error = (logits[:, 0].float() - labels).square().mean()
        return error.detach(), error

    def decide(self, logits: Tensor) -> list[Any]:
        return logits[0].tolist()

    def metrics(self, evaluation: Evaluation) -> dict[str, float]:
        predicted = np.concatenate(evaluation.predictions)
        wanted = np.array([example.score for example in evaluation.examples])
        return {
            "pearson": correlation(predicted, wanted),
            "spearman": correlation(ranks(predicted), ranks(wanted)),
        }


def correlation(a: NDArray[Any], b: NDArray[Any]) -> float:
    """Pearson's, times 100. It is 0 where one side is constant."""
    return 100 * float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0


def ranks(values: NDArray[Any]) -> NDArray[Any]:
    """Equal values share the mean of their ranks."""
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[group]
