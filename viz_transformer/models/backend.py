"""The interface of a backend, which runs a network: one of `nn`'s, or one of transformers'."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from viz_transformer.decoding.rules import GenerationRules, Ids
from viz_transformer.decoding.stepper import Stepper
from viz_transformer.models.recorder import Recorder
from viz_transformer.nn import using_hooks
from viz_transformer.tasks import Task
from viz_transformer.trace import Token

# The same positions in every row, or a (batch, length) mask. None stands for all.
Positions = Sequence[int] | Tensor | None


class Backend(ABC):
    """Tracing, prediction, experiments and training all compute their logits through `forward`."""

    max_length: int  # in tokens
    takes_batches = True
    generates_padded_batches = True  # False: only equally long inputs can be decoded together
    ignores_padding: bool | None = True  # None until a batch first needs to know
    tolerance = 0.0  # by how much two computations of one logit may differ

    def __init__(self, network: Any, task: Task) -> None:
        self.network, self.task = network, task

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @property
    def nbytes(self) -> int:
        return sum(parameter.nbytes for parameter in self.network.parameters())

    @property
    def vocab_size(self) -> int:
        return self.network.config.vocab_size

    @property
    def d_model(self) -> int:
        return self.network.config.d_model

    @abstractmethod
    def forward(
        self,
        ids: Tensor,  # (batch, length), padded on the right
        mask: Tensor,  # (batch, length); False at padding
        decoder_ids: Tensor | None = None,
        type_ids: Tensor | None = None,  # which text of a pair each token belongs to
        positions: Positions = None,
    ) -> Tensor:
        """(batch, position, option) logits. A classifier's have one position.

        `positions` allows the backend to leave out all others, if that is faster. For a mask, the
        result is then (count, 1, option).
        """

    @abstractmethod
    def after_prefix(self, prefix: Tensor) -> Callable[[Tensor], Tensor] | None:
        """Runs a language model on its first tokens once, and keeps their keys and values.

        The result takes (batch, length) ids that follow the (1, length) `prefix`, and gives the
        last position's logits. None if this model must read its text in one piece.
        """

    @abstractmethod
    def shift_right(self, labels: Tensor) -> Tensor:
        """Teacher forcing: to predict I like cats </s>, the decoder reads <s> I like cats."""

    @abstractmethod
    def stepper(self, inputs: Sequence[Ids]) -> Stepper:
        """The decoder with its key/value cache, ready to generate for these inputs."""

    @abstractmethod
    def generation_rules(self, ids: Ids, limit: int) -> GenerationRules:
        """How the network generates for the input `ids`, when the user sets nothing else."""

    def forced_first_ids(self) -> Ids:
        """Any token that every output begins with, such as a language's tag."""
        return ()

    def min_new_tokens(self) -> int:
        return 0

    def decoder_start_for_labels(self, tokens: Sequence[Token]) -> int | None:
        """The first id that the decoder reads, in an encoder-decoder that generates nothing."""
        return None

    @contextmanager
    def recording(self, recorder: Recorder) -> Iterator[None]:
        with using_hooks(recorder.record):
            yield
