"""A model's loss and its task's metrics on examples that it does not learn from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np
import torch

from viz_transformer.errors import InputError
from viz_transformer.models.entities import entity_spans
from viz_transformer.strings import Message
from viz_transformer.training import losses, metrics
from viz_transformer.training.batches import IGNORED, Ids, Row, by_length
from viz_transformer.training.examples import Example, Labelled, Pair, Tagged
from viz_transformer.training.label_matching import LABELS_NAMED
from viz_transformer.training.learners.base import Learner, labels_of
from viz_transformer.training.rows import make_rows

TOKENS_IN_A_BATCH = 2048
LARGEST_LOSS = 700  # e to any more overflows

Item = TypeVar("Item")


@dataclass(frozen=True)
class Scores:
    loss: float  # nats for each label, without smoothing
    metrics: dict[str, float]  # the main one first

    def with_loss(self) -> dict[str, float]:
        return {"loss": self.loss, **self.metrics}


def spread(items: Sequence[Item], most: int | None) -> list[Item]:
    """Some from every part, since files are often sorted by label."""
    count = min(most or len(items), len(items))
    return [items[index * len(items) // count] for index in range(count)]


class Scorer:
    """Tokenizes once, and scores the learner's weights as they are at each call."""

    def __init__(self, learner: Learner, examples: Sequence[Example]) -> None:
        if not examples:
            raise InputError("training.nothing_to_score", "data")
        self.learner, self.made = learner, make_rows(learner, examples)
        self.notes = self.made.notes
        if unknown := [label for label in labels_of(examples) if label not in learner.labels]:
            labels, known = (", ".join(names[:LABELS_NAMED]) for names in (unknown, learner.labels))
            self.notes += (Message("training.unknown_labels", labels=labels, known=known),)

    def score(self, limit: int | None = None, beams: int = 1) -> Scores:
        rows, examples = spread(self.made.rows, limit), spread(self.made.examples, limit)
        loss, best = self.read(rows)
        match self.learner.task:
            case "translation":
                pairs = cast(list[Pair], examples)
                written = self.learner.model().predict([pair.text for pair in pairs], beams)
                found = metrics.translation_metrics(written, [pair.target for pair in pairs])
            case "classification":
                given = [self.learner.labels[numbers[0]] for numbers in best]
                wanted = [example.label for example in cast(list[Labelled], examples)]
                found = metrics.classification_metrics(given, wanted)
            case "tagging":
                found = self.entity_metrics(rows, best, cast(list[Tagged], examples))
            case "language_model":
                found = {"perplexity": math.exp(min(loss, LARGEST_LOSS))}
        return Scores(loss, found)

    def loss(self) -> float:
        return self.read(self.made.rows)[0]

    @torch.no_grad()
    def read(self, rows: Sequence[Row]) -> tuple[float, list[Ids]]:
        """The mean loss, and a classifier's or tagger's answer for each row."""
        size = max(1, TOKENS_IN_A_BATCH // max(len(ids) for row in rows for ids in row))
        total, count = 0.0, 0
        best: dict[int, Ids] = {}
        for indices in by_length(rows, range(len(rows)), size):
            batch = self.learner.batch([rows[index] for index in indices])
            log_probs = self.learner.logits(batch).log_softmax(-1)
            labels = int((batch.labels >= 0).sum())
            total += labels * float(losses.cross_entropy(log_probs, batch.labels))
            count += labels
            if self.learner.labels:
                for index, row in zip(indices, log_probs.cpu(), strict=True):
                    best[index] = np.array(self.learner.choose(row[: len(rows[index].labels)]))
        return total / max(count, 1), [best[index] for index in sorted(best)]

    def entity_metrics(
        self, rows: Sequence[Row], best: Sequence[Ids], examples: Sequence[Tagged]
    ) -> dict[str, float]:
        """Wanted entities are counted in the examples, so one in a cut-off ending is a miss."""

        def spans(numbers: Ids) -> set[tuple[int, int, str]]:
            return set(entity_spans([self.learner.labels[n] if n >= 0 else "O" for n in numbers]))

        right = given = 0
        for row, numbers in zip(rows, best, strict=True):
            tagged = np.flatnonzero(row.labels != IGNORED)
            found = spans(numbers[tagged])
            right += len(found & spans(row.labels[tagged]))
            given += len(found)
        wanted = sum(len(entity_spans(example.tags)) for example in examples)
        return metrics.entity_metrics(right, given, wanted)
