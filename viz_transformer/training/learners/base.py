"""All that the loop needs to know about a model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.entities import entity_spans
from viz_transformer.strings import Message
from viz_transformer.training.batches import Batch, Row, collate
from viz_transformer.training.examples import Example, Labelled, Splits, Tagged, TrainingTask
from viz_transformer.training.settings import Start


class Reading(NamedTuple):
    text: str  # as the model reads it, after any cleaning
    ids: list[int]  # with the special tokens
    offsets: list[tuple[int, int]]  # each token's place in `text`; empty where it takes no tag


class Learner(ABC):
    network: torch.nn.Module
    task: TrainingTask
    start: Start
    labels: list[str]  # of a classifier or tagger
    width: int  # d_model
    max_length: int
    pad_id: int
    untrained_head: bool = False  # the outputs are new, so a score before training is chance
    notes: tuple[Message, ...] = ()  # what was changed to fit the data

    @abstractmethod
    def read(self, texts: Sequence[str]) -> list[Reading]: ...

    @abstractmethod
    def target_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """What a decoder should write, with its end token."""

    @abstractmethod
    def logits(self, batch: Batch) -> Tensor:
        """(batch, labels, class): the scores for each of `batch.labels`."""

    @abstractmethod
    def model(self, name: str = "run") -> Model:
        """For `trace` and `predict`. It shares the weights, so use it before the next step."""

    @abstractmethod
    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        """Write a folder that `vt.load` opens."""

    def clean(self, text: str) -> str:
        return text

    def choose(self, log_probs: Tensor) -> list[int]:
        """(labels, class) → the answer for one row, as `model().predict` would choose it."""
        return log_probs.argmax(-1).tolist()

    def with_unknowns(self, batch: Batch, rate: float) -> Batch:
        return batch

    def reconstruction_loss(self, batch: Batch) -> Tensor:
        raise InputError("training.own_encoders_only", "reconstruction")

    def trainable(self) -> dict[str, Tensor]:
        return {name: p for name, p in self.network.named_parameters() if p.requires_grad}

    def pace(self, name: str) -> float:
        """How many times the learning rate this parameter moves at."""
        return 1.0

    def batch(self, rows: Sequence[Row]) -> Batch:
        return collate(rows, self.pad_id, next(self.network.parameters()).device)

    @contextmanager
    def training(self, dropout: bool = True) -> Iterator[None]:
        """Dropout is on only in here: with it, attention rows would not sum to 1."""
        self.network.train(dropout)
        try:
            yield
        finally:
            self.network.eval()


def labels_of(examples: Sequence[Example]) -> list[str]:
    """The outputs that a classifier or tagger needs. Other tasks have none."""
    if examples[0].task != "tagging":
        return sorted({example.label for example in examples if isinstance(example, Labelled)})
    tags = (example.tags for example in examples if isinstance(example, Tagged))
    kinds = sorted({kind for row in tags for _, _, kind in entity_spans(row)})
    return ["O", *(f"{place}-{kind}" for kind in kinds for place in "BI")]


def labels_in(data: Splits) -> list[str]:
    return enough(labels_of([*data.train, *data.dev]))


def enough(labels: list[str]) -> list[str]:
    if len(labels) == 1:
        raise InputError("training.one_label", "data", label=labels[0])
    return labels


def wrong_task(model: str, task: TrainingTask) -> InputError:
    return InputError("training.wrong_task", "model", model=model, task=Message(f"training.{task}"))
