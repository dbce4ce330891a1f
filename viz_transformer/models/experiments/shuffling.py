"""Permutation equivariance: shuffles a text's words, with and without positional encoding."""

import random
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Self

import numpy as np

from viz_transformer.errors import InputError
from viz_transformer.models.experiments.model_positions import without_positions
from viz_transformer.models.experiments.rerun import final_hidden_states, trace_with_answer
from viz_transformer.models.text import TextModel
from viz_transformer.trace import Floats, Token, Trace


@dataclass(frozen=True, eq=False)
class ShuffleResult:
    before: Trace
    after: Trace
    change: Floats  # (token, d_model): each token's output after minus before, in the text's order
    masked: bool  # some token may not see some other, which itself tells of their order

    @classmethod
    def of(cls, before: Trace, after: Trace, order: Sequence[int]) -> Self:
        change = final_hidden_states(after)[np.argsort(order)] - final_hidden_states(before)
        masked = not before.stack(before.stacks[0]).mask.all()
        return cls(before, after, change, masked)


def shuffled_order(tokens: Sequence[Token], word_starts: Sequence[int], seed: int) -> list[int]:
    """Words move whole. Special tokens stay, and no word passes one."""
    words = [range(start, end) for start, end in pairwise([*word_starts, len(tokens)])]
    rng, order = random.Random(seed), list[int]()
    for special, group in groupby(words, key=lambda word: tokens[word[0]].special):
        stretch = list(group)
        mixed = stretch if special else rng.sample(stretch, len(stretch))
        if not special and same_ids(tokens, mixed, stretch):
            mixed = mixed[1:] + mixed[:1]
        order += [index for word in mixed for index in word]
    if same_ids(tokens, [order], words):
        raise InputError("positions.nothing_to_shuffle", "text")
    return order


def same_ids(tokens: Sequence[Token], *orders: Sequence[Sequence[int]]) -> bool:
    return len({tuple(tokens[i].id for word in order for i in word) for order in orders}) == 1


def trace_permuted(
    model: TextModel, tokens: Sequence[Token], order: Iterable[int], positions: bool
) -> Trace:
    with nullcontext() if positions else without_positions(model):
        return trace_with_answer(model, [tokens[index] for index in order])
