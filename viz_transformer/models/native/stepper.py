"""Our networks, one token at a time."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from viz_transformer import nn
from viz_transformer.models.fast_linear import MIN_WEIGHTS, linear, with_fast_products
from viz_transformer.models.native.vocabulary import START


class NativeStepper:
    def __init__(self, network: Any, ids: Tensor) -> None:
        # For one sentence and a narrow network, making the twin would cost more than it saves.
        work = len(ids) * network.config.d_model * network.config.d_ff
        self.network: Any = with_fast_products(network) if work >= MIN_WEIGHTS else network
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
