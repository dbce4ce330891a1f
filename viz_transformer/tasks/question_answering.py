"""Extractive question answering: the text is a question, and the answer a span of its pair."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from viz_transformer.errors import InputError
from viz_transformer.tasks.base import OUTCOMES_SHOWN, Task
from viz_transformer.tasks.encoding import TextProcessor
from viz_transformer.trace import Answer, Outcome, Token

if TYPE_CHECKING:
    from torch import Tensor

LONGEST_SPAN = 30  # tokens


class QuestionAnswering(Task):
    name = "question_answering"
    auto_class, auto_mapping = "QuestionAnswering", "QUESTION_ANSWERING"

    def check_tokens(self, tokens: Sequence[Token], model_name: str) -> None:
        if not any(map(in_passage, tokens)):
            raise InputError("hub.needs_passage", "pair", model=model_name)

    def split_inputs(self, inputs: Sequence[Any], model_name: str) -> list[tuple[Any, ...]]:
        """Each is a (question, passage) pair."""
        if any(isinstance(each, str) for each in inputs):
            raise InputError("hub.needs_passage", "pair", model=model_name)
        return [(each[0], each[1]) for each in inputs]

    def decision_logits(self, logits: Tensor, rows: Sequence[Sequence[Token]]) -> Tensor:
        """Two decisions, the start and the end, each among the tokens of the passage."""
        length = logits.size(1)
        allowed = [[*map(in_passage, row), *[False] * (length - len(row))] for row in rows]
        return logits.transpose(1, 2).where(logits.new_tensor(allowed).bool()[:, None], -math.inf)

    def answer(self, tokens: Sequence[Token], logits: Tensor, processor: TextProcessor) -> Answer:
        starts, ends = logits.float().softmax(-1)
        spans = starts.outer(ends).triu().tril(LONGEST_SPAN - 1)
        best = spans.flatten().topk(min(OUTCOMES_SHOWN, int(spans.count_nonzero())) or 1)
        bounds = [divmod(index, len(ends)) for index in best.indices.tolist()]
        texts = [span_text(tokens, start, end) for start, end in bounds]
        outcomes = tuple(map(Outcome, texts, best.values.tolist()))
        return Answer(self.name, texts[0], outcomes, choices=bounds[0])


def in_passage(token: Token) -> bool:
    return getattr(token, "second", False) and not token.special


def span_text(tokens: Sequence[Token], start: int, end: int) -> str:
    while not tokens[start].text and tokens[start].continues:  # inside a character
        start -= 1
    return "".join(token.text for token in tokens[start : end + 1]).strip()
