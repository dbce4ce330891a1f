"""Causal language modelling: predict each token from those before it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from viz_transformer.tasks.base import Evaluation, Task, most_likely
from viz_transformer.tasks.tokenization import EncodedExample, IdArray, Row, TextProcessor
from viz_transformer.trace import CHARACTER_BYTES, Answer, Outcome, Token

if TYPE_CHECKING:
    from torch import Tensor

CONTINUATION_LENGTH = 40  # tokens; a language model seldom ends by itself
MAX_WINDOW = 256  # tokens in a training row
PROMPT_CHARACTERS = 32
MAX_LOSS = 700  # e to any more overflows


@dataclass(frozen=True)
class Passage:
    """Running text of any length. A language model never reads across two passages."""

    task: ClassVar[str] = "language_model"
    text: str


class CausalLM(Task):
    name = model_task = Passage.task
    auto_class, auto_mapping = "CausalLM", "CAUSAL_LM"
    architecture: ClassVar[str | None] = "language_model"
    generates = continues_text = scores_vocabulary = takes_target = True
    example_type: ClassVar[type] = Passage
    main_metric = "perplexity"
    has_exact_outputs = False
    label_smoothing = 0.0  # it would raise the perplexity

    def decision_positions(self, tokens: Sequence[Token]) -> list[int]:
        return [len(tokens) - 1]

    def answer(self, tokens: Sequence[Token], logits: Tensor, processor: TextProcessor) -> Answer:
        """The likeliest next tokens."""
        ids, probabilities = most_likely(logits[0].float().softmax(-1))
        # A candidate may be the last byte of a character that the text began.
        context = [token.id for token in tokens[-CHARACTER_BYTES:]]
        labels = [processor.tokens_of_ids([*context, candidate])[-1].label for candidate in ids]
        outcomes = tuple(map(Outcome, labels, probabilities))
        return Answer(self.model_task, labels[0], outcomes, choices=(ids[0],))

    def default_output_length(self, input_length: int) -> int:
        return CONTINUATION_LENGTH

    def text_and_reference(self, example: Any) -> tuple[str, str]:
        """The beginning of the passage, and what follows it."""
        text = example.text
        cut = min(PROMPT_CHARACTERS, (len(text) + 1) // 2)
        space = text.rfind(" ", cut // 2 + 1, cut + 1)
        cut = space if space > 0 else cut  # half a word is another token, which no model expects
        return text[:cut], text[cut : cut + PROMPT_CHARACTERS]

    def encode(
        self, examples: Sequence[Any], processor: TextProcessor, limit: int, overlapping: bool
    ) -> Iterator[EncodedExample]:
        for text, ids, *_ in processor.encode_batch([passage.text for passage in examples]):
            yield EncodedExample(text, list(windows(ids, min(limit, MAX_WINDOW), overlapping)))

    def metrics(self, evaluation: Evaluation) -> dict[str, float]:
        return {"perplexity": perplexity(evaluation.loss)}


def perplexity(loss: float) -> float:
    return math.exp(min(loss, MAX_LOSS))


def windows(ids: IdArray, length: int, overlapping: bool) -> Iterator[Row]:
    """The label of each token is the next one: a b c d gives inputs a b c and labels b c d."""
    stride = length // 2 + 1 if overlapping and len(ids) > length + 1 else length
    for start in range(0, len(ids) - 1, stride):
        window = ids[start : start + length + 1]
        yield Row(window[:-1], window[1:])
