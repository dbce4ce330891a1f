"""Our networks, one token at a time."""

from collections.abc import Sequence

import torch
from torch import Tensor

from viz_transformer import nn
from viz_transformer.models.vocabulary import START


class TranslationStepper:
    def __init__(self, network: nn.EncoderDecoder, source: Tensor) -> None:
        self.network, self.source, self.cache = network, source, nn.KeyValueCache()

    def start(self) -> Tensor:
        self.memory = self.network.encode(self.source)
        self.mask = self.network.source_mask(self.source)
        self.texts = list(range(len(self.source)))  # which text each row translates
        return self.read([START] * len(self.source))

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        rows = torch.tensor(parents, device=self.source.device)
        texts = [self.texts[parent] for parent in parents]
        # Rows of one text have the same cross-attention keys: trading places moves none of them.
        self.cache.select(rows, ("decoder",) if texts == self.texts else ("decoder", "cross"))
        self.mask, self.texts = self.mask[rows], texts
        return self.read(tokens)

    def read(self, tokens: Sequence[int]) -> Tensor:
        ids = torch.tensor(tokens, device=self.source.device)[:, None]
        return self.network.decode(ids, self.memory, self.mask, self.cache)[:, -1]


class ContinuationStepper:
    def __init__(self, network: nn.LanguageModel, prompts: Tensor) -> None:
        self.network, self.prompts, self.cache = network, prompts, nn.KeyValueCache()

    def start(self) -> Tensor:
        return self.network(self.prompts, self.cache)[:, -1]

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        rows, ids = torch.tensor([parents, tokens], device=self.prompts.device)
        self.cache.select(rows)
        return self.network(ids[:, None], self.cache)[:, -1]
