"""A model's loss and its task's metrics on examples that it does not learn from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.smaller import check_text_model
from viz_transformer.models.text import TextModel
from viz_transformer.strings import Message
from viz_transformer.tasks import TASKS
from viz_transformer.tasks.base import Evaluation
from viz_transformer.tasks.tokenization import IdArray, Row
from viz_transformer.trace import Token
from viz_transformer.training.batches import (
    batch_logits,
    collate,
    corrupted,
    encode,
    label_count,
)
from viz_transformer.training.examples import Example, labels_of
from viz_transformer.training.label_matching import LABELS_NAMED
from viz_transformer.training.learners.base import Learner, wrong_task

TOKENS_PER_BATCH = 2048
LOGITS_PER_BATCH = 25_000_000  # 100 MB: 500 tokens of GPT-2's
CHARACTERS_PER_CALL = 10_000  # of the tokenizer, which takes some hundred bytes for each

Item = TypeVar("Item")


@dataclass(frozen=True)
class Scores:
    loss: float  # for each label, without smoothing
    metrics: dict[str, float]  # the main one first

    def with_loss(self) -> dict[str, float]:
        return {"loss": self.loss, **self.metrics}


def evenly_spaced(items: Sequence[Item], most: int | None) -> list[Item]:
    """Some from every part, since files are often sorted by label."""
    count = min(most or len(items), len(items))
    return [items[index * len(items) // count] for index in range(count)]


def model_for_task(model: Model, task: str) -> TextModel:
    """The model, if it can be scored on examples of this task."""
    checked = check_text_model(model)
    if not TASKS[task].fits(model.task):
        raise wrong_task(model.info.name, task)
    return checked.with_task(TASKS[task])


class Evaluator:
    """Tokenizes once, and scores the weights as they are at each call."""

    def __init__(self, model: Model | Learner, examples: Sequence[Example]) -> None:
        if not examples:
            raise InputError("training.nothing_to_score", "data")
        self.model = (
            model if isinstance(model, Learner) else model_for_task(model, examples[0].task)
        )
        has_pairs = bool(getattr(examples[0], "pair", ""))
        if has_pairs and isinstance(model, Model) and not model.info.takes_pair:
            raise InputError("training.no_pairs", "data", model=model.info.name)
        self.task = self.model.backend.task
        self.data = encode(self.model, examples, characters_at_once=CHARACTERS_PER_CALL)
        self.rows = corrupted(self.model, self.data.rows, 0)  # the same masks at every call
        self.notes = self.data.notes
        if unknown := [label for label in labels_of(examples) if label not in self.task.labels]:
            labels, known = (", ".join(each[:LABELS_NAMED]) for each in (unknown, self.task.labels))
            self.notes += (Message("training.unknown_labels", labels=labels, known=known),)

    def score(self, limit: int | None = None, beams: int = 1) -> Scores:
        rows, examples = (
            evenly_spaced(self.rows, limit),
            evenly_spaced(self.data.examples, limit),
        )
        loss, predictions = self.forward(rows)
        if self.task.is_scored_by_predict:
            model = self.model.model() if isinstance(self.model, Learner) else self.model
            model = model.with_task(self.task)  # a new head is scored too, though it only guesses
            examples = [next(copies) for _, copies in groupby(examples, id)]  # of several windows
            predictions = model.predict([*map(self.task.model_input, examples)], beams)
        return Scores(loss, self.task.metrics(Evaluation(examples, rows, predictions, loss)))

    def loss(self) -> float:
        return self.forward(self.rows)[0]

    @torch.no_grad()
    def forward(
        self, rows: Sequence[Row], watch: Callable[[int, Tensor, Any], None] | None = None
    ) -> tuple[float, list[IdArray]]:
        """The mean loss, and what the task decides for each row.

        `watch` gets each row's index, its (label, option) logits and any such decision.
        """
        total = 0.0
        decided: dict[int, IdArray] = {}
        decides = self.task.has_labels or self.task.has_sparse_labels
        for indices in self.batches(rows):
            chosen = [rows[index] for index in indices]
            batch = collate(self.model, chosen)
            logits = batch_logits(self.model, batch)
            total += label_count(chosen) * float(self.task.loss(logits, batch.labels, 0)[0])
            for index, own in zip(indices, self.by_row(logits, chosen), strict=True):
                if decides:
                    decided[index] = np.array(self.task.decide(own))
                if watch:
                    watch(index, own, decided.get(index))
        return total / max(label_count(rows), 1), [decided[index] for index in sorted(decided)]

    def by_row(self, logits: Tensor, rows: Sequence[Row]) -> Sequence[Tensor]:
        if self.task.has_sparse_labels:
            return logits[:, 0].split([label_count([row]) for row in rows])
        logits = logits.cpu() if self.task.has_labels else logits
        return [own[: len(row.labels)] for own, row in zip(logits, rows, strict=True)]

    def batches(self, rows: Sequence[Row]) -> Iterator[list[int]]:
        """Indices, longest first, so that little of a batch is padding."""
        backend, tokens = self.model.backend, TOKENS_PER_BATCH
        if self.task.scores_vocabulary and not self.task.has_sparse_labels:
            tokens = min(tokens, LOGITS_PER_BATCH // backend.vocab_size)
        if self.task.has_labels and not backend.takes_batches:
            tokens = 0
        order = sorted(range(len(rows)), key=lambda i: (-rows[i].size, -len(rows[i].inputs)))
        pads = not tokens or self.ignores_padding(rows[order[-1]], rows[order[0]])
        for _, group in groupby(order, key=lambda index: pads or len(rows[index].inputs)):
            for first in group:
                yield [first, *islice(group, max(0, tokens // rows[first].size - 1))]  # noqa: B031

    def ignores_padding(self, *rows: Row) -> bool:
        """Whether these two rows, a short and a long one, get the same labels in one batch."""
        if not isinstance(self.model, TextModel) or not self.task.has_labels:
            return True
        short, long = ([Token(token_id, "") for token_id in row.inputs.tolist()] for row in rows)
        return len(short) >= len(long) or self.model.ignores_padding(short, long)
