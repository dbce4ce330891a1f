"""Sampling: draw each token at random, from a distribution whose unlikely tail was truncated."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from viz_transformer.decoding.base import StepScores
from viz_transformer.decoding.greedy import GreedySearch
from viz_transformer.decoding.rules import GenerationRules

TOKENS_RECORDED = 10


@dataclass(frozen=True)
class SamplingConfig:
    temperature: float = 1.0
    top_k: int = 0  # 0 keeps every token
    top_p: float = 1.0
    seed: int = 0


class TokenProbability(NamedTuple):
    token: int
    before: float  # the model's probability
    tempered: float  # after the temperature
    after: float  # after top-k and top-p, renormalised to sum to 1


class Draw(NamedTuple):
    token: int
    probabilities: tuple[TokenProbability, ...]  # of the most probable tokens, and of the drawn one
    n_kept: int  # how many tokens top-k and top-p left


def top_k(logits: Tensor, k: int) -> Tensor:
    """Keep the k most probable tokens."""
    if not 0 < k < len(logits):
        return logits
    return logits.masked_fill(logits < logits.topk(k).values[-1], -math.inf)


def top_p(logits: Tensor, p: float) -> Tensor:
    """Nucleus: the fewest tokens that hold probability p. Of .5 .3 .15 .05, p = 0.7 keeps two."""
    if p >= 1:
        return logits
    rising, order = logits.sort()
    tail = rising.softmax(-1).cumsum(-1) <= 1 - p
    return logits.index_fill(0, order[:-1][tail[:-1]], -math.inf)


class Sampler(GreedySearch):
    """Follows one path, as greedy search does, but chooses at random."""

    def __init__(self, rules: GenerationRules, sampling: SamplingConfig) -> None:
        super().__init__(rules)
        self.sampling = sampling
        # Its own generator, on the CPU: other users' draws and the device change nothing.
        self.generator = torch.Generator().manual_seed(sampling.seed)
        self.draws: list[Draw] = []

    def choose(self, row: StepScores) -> int:
        logits = row.logits.cpu()
        tempered = logits / self.sampling.temperature
        after = top_p(top_k(tempered, self.sampling.top_k), self.sampling.top_p).softmax(-1)
        token = int(torch.multinomial(after, 1, generator=self.generator))

        top = logits.topk(min(TOKENS_RECORDED, int(logits.isfinite().sum()))).indices.tolist()
        shown = list(dict.fromkeys([*top, token]))
        stages = [p[shown].tolist() for p in (logits.softmax(-1), tempered.softmax(-1), after)]
        probabilities = tuple(map(TokenProbability, shown, *stages))
        self.draws.append(Draw(token, probabilities, int(after.count_nonzero())))
        return token
