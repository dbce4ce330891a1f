"""What training adds to a model's backend and processor."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.backend import Backend
from viz_transformer.models.base import Model
from viz_transformer.strings import Message
from viz_transformer.tasks.tokenization import TextProcessor
from viz_transformer.training.batches import Batch, batch_logits
from viz_transformer.training.settings import WeightsOrigin


class Learner(ABC):
    notes: tuple[Message, ...] = ()  # what was changed to fit the data

    def __init__(
        self, backend: Backend, processor: TextProcessor, start: WeightsOrigin, untrained_head: bool
    ) -> None:
        """With an `untrained_head`, a score before training is mere chance."""
        self.backend, self.task, self.processor = backend, backend.task, processor
        self.start, self.untrained_head = start, untrained_head
        self.network: Any = backend.network.eval()

    @abstractmethod
    def model(self, name: str = "run") -> Model:
        """For `trace` and `predict`. It shares the weights, so use it before the next step."""

    @abstractmethod
    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        """Write a folder that `vt.load` opens."""

    def logits(self, batch: Batch) -> Tensor:
        """The forward pass of a training step."""
        return batch_logits(self, batch)

    def with_unknowns(self, batch: Batch, rate: float) -> Batch:
        """Token dropout: the model learns not to lean on one word, and what <unk> means."""
        if not rate:
            return batch
        if (unknown := self.processor.unknown) is None:
            raise InputError("training.no_unknown_token", "unknown_rate")
        ids = batch.inputs
        drawn = torch.rand(ids.shape, device=ids.device) < rate
        is_special = torch.isin(ids, ids.new_tensor(list(self.processor.special)))
        return batch._replace(inputs=ids.masked_fill(drawn & ~is_special, unknown))

    def masked_lm_loss(self, batch: Batch) -> Tensor:
        raise InputError("training.own_encoders_only", "reconstruction")

    def trainable(self) -> dict[str, Tensor]:
        return {name: p for name, p in self.network.named_parameters() if p.requires_grad}

    def lr_scale(self, name: str) -> float:
        """This parameter's learning rate, as a multiple of the schedule's."""
        return 1.0

    @contextmanager
    def training(self, dropout: bool = True) -> Iterator[None]:
        """Dropout is on only in here: with it, attention rows would not sum to 1."""
        self.network.train(dropout)
        try:
            yield
        finally:
            self.network.eval()


def not_multilingual(name: str) -> InputError:
    return InputError("media.no_languages", "source_language", model=Path(name).name)


def wrong_task(model: str, task: str) -> InputError:
    return InputError("training.wrong_task", "model", model=model, task=Message(f"training.{task}"))
