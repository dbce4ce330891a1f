"""Runs a network of `viz_transformer.nn`, for a whole text or one token at a time."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from viz_transformer import nn
from viz_transformer.decoding.rules import GenerationRules, Ids
from viz_transformer.decoding.stepper import Stepper, padded
from viz_transformer.models.backend import Backend, Positions
from viz_transformer.models.fast_linear import MIN_WEIGHTS, linear, with_fast_linear
from viz_transformer.models.native.vocabulary import END, PAD, START
from viz_transformer.tasks import Task
from viz_transformer.tasks.tokenization import IGNORED


class NativeBackend(Backend):
    def __init__(self, network: Any, task: Task) -> None:
        super().__init__(network, task)
        self.max_length = network.config.max_length
        # In a language model's cache, all rows of a batch stand at one position.
        self.generates_padded_batches = not task.continues_text

    def forward(
        self,
        ids: Tensor,
        mask: Tensor,
        decoder_ids: Tensor | None = None,
        type_ids: Tensor | None = None,
        positions: Positions = None,
    ) -> Tensor:
        """The network finds the padding by its id."""
        given = {"target": decoder_ids, "type_ids": type_ids, "positions": positions}
        logits = self.network(
            ids, **{name: x for name, x in given.items() if isinstance(x, Tensor)}
        )
        return logits[:, None] if logits.dim() == 2 else logits

    def after_prefix(self, prefix: Tensor) -> Callable[[Tensor], Tensor] | None:
        if not self.network.config.look_ahead:
            return None  # without the causal mask, the prefix depends on what follows it
        self.network(prefix, cache := nn.KeyValueCache())

        def last_logits(ids: Tensor) -> Tensor:
            copies = copy.deepcopy(cache)
            copies.select(ids.new_zeros(len(ids)))
            return self.network(ids, copies)[:, -1:]

        return last_logits

    def shift_right(self, labels: Tensor) -> Tensor:
        return functional.pad(labels[:, :-1], (1, 0), value=START).where(labels != IGNORED, PAD)

    def stepper(self, inputs: Sequence[Ids]) -> Stepper:
        kind = NativeSeq2SeqStepper if self.task.is_seq2seq else NativeCausalStepper
        return kind(self.network, padded(inputs, PAD, self.device))

    def generation_rules(self, ids: Ids, limit: int) -> GenerationRules:
        return GenerationRules((START,) if self.task.is_seq2seq else ids, frozenset([END]), limit)


class NativeStepper:
    def __init__(self, network: Any, ids: Tensor) -> None:
        # For one sentence and a narrow network, making the copy would cost more than it saves.
        work = len(ids) * network.config.d_model * network.config.d_ff
        self.network: Any = with_fast_linear(network) if work >= MIN_WEIGHTS else network
        self.ids, self.cache = ids, nn.KeyValueCache()

    def last_logits(self, ids: Tensor, *source: Tensor) -> Tensor:
        """What the network's own `forward` does, but for the last position only."""
        network = self.network
        mask = network.target_mask(ids, self.cache)
        x = network.decoder(network.embed(ids), mask, *source, cache=self.cache)
        last, table = x[:, -1:], network.embedding
        is_float = table.weight.is_floating_point()
        logits = linear(last, table.weight) if is_float else table.scores(last)
        return nn.HookPoint("decoder")("logits", logits)[:, 0]


class NativeSeq2SeqStepper(NativeStepper):
    def start(self) -> Tensor:
        self.memory = self.network.encode(self.ids)
        self.mask = self.network.source_mask(self.ids)
        self.texts = list(range(len(self.ids)))  # which text each row translates
        return self.last_logits(torch.full_like(self.ids[:, :1], START), self.memory, self.mask)

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        rows, ids = torch.tensor([parents, tokens], device=self.ids.device)
        texts = [self.texts[parent] for parent in parents]
        if list(parents) != list(range(len(self.texts))):
            # Rows of one text have the same cross-attention keys: trading places moves none.
            self.cache.select(rows, ("decoder",) if texts == self.texts else ("decoder", "cross"))
            self.mask, self.texts = self.mask[rows], texts
        return self.last_logits(ids[:, None], self.memory, self.mask)


class NativeCausalStepper(NativeStepper):
    def start(self) -> Tensor:
        return self.last_logits(self.ids)

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        rows, ids = torch.tensor([parents, tokens], device=self.ids.device)
        self.cache.select(rows)
        return self.last_logits(ids[:, None])
