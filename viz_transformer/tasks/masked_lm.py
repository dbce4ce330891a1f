"""Masked language modelling: predict the tokens that [MASK] hides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from viz_transformer.errors import InputError
from viz_transformer.tasks.base import Task, most_likely
from viz_transformer.tasks.encoding import TextProcessor
from viz_transformer.trace import Answer, Outcome, Token

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class MaskedLM(Task):
    """A text without [MASK] has attention like any other, but no answer."""

    name = "fill_mask"
    auto_class, auto_mapping = "MaskedLM", "MASKED_LM"
    scores_vocabulary = True
    is_batched = False  # each text has its masks at positions of its own

    mask_token: str = "[MASK]"
    mask_id: int = -1

    def prepare(self, text: str) -> str:
        """[MASK] works for every family, though RoBERTa calls it <mask>."""
        return text.replace("[MASK]", self.mask_token)

    def decision_positions(self, tokens: Sequence[Token]) -> list[int]:
        return [position for position, token in enumerate(tokens) if token.id == self.mask_id]

    def answer(self, tokens: Sequence[Token], logits: Tensor, processor: TextProcessor) -> Answer:
        if not len(logits):
            raise InputError("hub.needs_mask", "text", mask=self.mask_token)
        outcomes: list[Outcome] = []
        best = []
        for number, row in enumerate(logits.float().softmax(-1), 1):
            ids, probabilities = most_likely(row)
            labels = [processor.tokens_of_ids([candidate])[0].label for candidate in ids]
            tag = f"{self.mask_token} {number}" if len(logits) > 1 else ""
            outcomes += map(Outcome, labels, probabilities, [tag] * len(ids))
            best.append((ids[0], labels[0]))
        choices, words = zip(*best, strict=True)
        return Answer(self.name, ", ".join(words), tuple(outcomes), choices=choices)
