"""The constraints on generation: which tokens may follow, and when a text ends."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from viz_transformer.strings import Message

Ids = tuple[int, ...]


@dataclass(frozen=True)
class GenerationRules:
    context: Ids  # what the decoder reads before it generates: <s>, or a language model's prompt
    eos_ids: frozenset[int]
    limit: int  # the most new tokens, prefix and end token included
    prefix: Ids = ()
    length_penalty: float = 1.0
    no_repeat_ngram: int = 0
    # The rest comes from a checkpoint's generation config, and means what it means there.
    early_stopping: bool | Literal["never"] = False
    logits_processor: Callable[[Tensor, Tensor], Tensor] | None = None  # (ids, scores) → scores
    scales_scores: bool = False  # the processor multiplies, so logits and log p fare differently
    forces_eos: bool = False  # the processor allows only an end token at the limit
    notes: tuple[Message, ...] = ()

    @property
    def restricts(self) -> bool:
        return bool(self.prefix or self.no_repeat_ngram or self.logits_processor)

    def has_ended(self, ids: Ids) -> bool:
        """By the model's own choice, and not because the limit was reached."""
        forced = self.forces_eos and len(ids) == self.limit
        return bool(ids) and ids[-1] in self.eos_ids and not forced

    def apply(self, generated: Sequence[Ids], scores: Tensor) -> Tensor:
        """(row, vocab): the scores of what follows each of `generated`, −∞ where it is banned."""
        allowed = scores.clone()
        if self.no_repeat_ngram:
            for row, ids in enumerate(generated):
                banned = banned_ngram_tokens(self.context + ids, self.no_repeat_ngram)
                allowed[row, banned] = -math.inf
        if self.logits_processor:
            input_ids = torch.tensor(
                [self.context + ids for ids in generated], device=scores.device
            )
            allowed = self.logits_processor(input_ids, allowed)
        step = len(generated[0])
        if step < len(self.prefix):
            # A forced token keeps its probability, so that a forced output's score compares with
            # a free one's. The user's prefix outranks any ban.
            token = self.prefix[step]
            forced = allowed[:, token].where(allowed[:, token].isfinite(), scores[:, token])
            allowed = torch.full_like(scores, -math.inf)
            allowed[:, token] = forced
        return allowed


def banned_ngram_tokens(ids: Ids, n: int) -> list[int]:
    """The tokens that would complete an n-gram a second time. "a b c a b" with n = 3 gives c."""
    starts = range(len(ids) - n + 1)
    return [ids[i + n - 1] for i in starts if ids[i : i + n - 1] == ids[len(starts) :]]
