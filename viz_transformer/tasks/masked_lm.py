"""Masked language modelling: predict the tokens that [MASK] hides."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from viz_transformer.errors import InputError
from viz_transformer.tasks.base import Evaluation, Task, most_likely
from viz_transformer.tasks.causal_lm import Passage, perplexity
from viz_transformer.tasks.tokenization import (
    IGNORED,
    EncodedExample,
    Row,
    TextProcessor,
    is_unspaced,
)
from viz_transformer.trace import Answer, Outcome, Token

if TYPE_CHECKING:
    from torch import Tensor

MASKED_SHARE = 0.15  # of the tokens, as in BERT (Devlin et al., 2019)
MAX_WINDOW = 128  # tokens in a training row
SAMPLE_CHARACTERS = 60


@dataclass(frozen=True)
class MaskedPassage(Passage):
    """Running text, of which training masks some tokens."""

    task: ClassVar[str] = "fill_mask"


@dataclass(frozen=True)
class MaskedLM(Task):
    """A text without [MASK] has attention like any other, but no answer."""

    name = model_task = "fill_mask"
    auto_class, auto_mapping = "MaskedLM", "MASKED_LM"
    architecture = "masked_lm"
    scores_vocabulary = has_sparse_labels = prefers_rotary = True
    is_batched = False  # each text has its masks at positions of its own
    example_type = MaskedPassage
    main_metric = "masked_accuracy"
    can_distil = has_exact_outputs = False
    loss_note = "train.loss_of_masks"
    label_smoothing = 0.0  # it would raise the perplexity

    mask_token: str = "[MASK]"
    mask_id: int = -1
    vocab_size: int = 0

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
        return Answer(self.model_task, ", ".join(words), tuple(outcomes), choices=choices)

    def text_and_reference(self, example: Passage) -> tuple[str, str]:
        """The first line's beginning with a word near its middle masked, and that word."""
        line = example.text.strip().partition("\n")[0][:SAMPLE_CHARACTERS]
        words = list(re.finditer(r"\w" if is_unspaced(line) else r"\w+", line))
        if not words:
            return f"{line} [MASK]", ""
        word = words[len(words) // 2]
        return f"{line[: word.start()]}[MASK]{line[word.end() :]}", word[0]

    def model_input(self, example: Passage) -> str:
        return self.text_and_reference(example)[0]

    def encode(
        self, examples: Sequence[Any], processor: TextProcessor, limit: int, overlapping: bool
    ) -> Iterator[EncodedExample]:
        """Each token of the text is its own label, until `corrupt` keeps some of them."""
        for encoding in processor.encode_batch([passage.text for passage in examples]):
            labels = np.where(encoding.is_special, IGNORED, encoding.ids)
            windows = encoding.windows(min(limit, MAX_WINDOW), overlap=0)
            yield EncodedExample(encoding.text, [encoding.row(w, labels[w]) for w in windows])

    def corrupt(self, row: Row, rng: np.random.Generator) -> Row:
        """Of the tokens to predict, 80% become [MASK], 10% a random token, and 10% stay.

        [MASK] never occurs in fine-tuning, so the model must not learn to rely on it.
        """
        candidates = np.flatnonzero(row.labels != IGNORED)
        count = max(1, rng.binomial(len(candidates), MASKED_SHARE))
        chosen = rng.choice(candidates, count, replace=False)
        inputs, labels = row.inputs.copy(), np.full_like(row.labels, IGNORED)
        labels[chosen] = row.labels[chosen]
        draw, others = rng.random(count), rng.integers(1, self.vocab_size, count)
        inputs[chosen] = np.select([draw < 0.8, draw < 0.9], [self.mask_id, others], labels[chosen])
        return row._replace(inputs=inputs, labels=labels)

    def metrics(self, evaluation: Evaluation) -> dict[str, float]:
        wanted = np.concatenate([row.labels[row.labels != IGNORED] for row in evaluation.rows])
        accuracy = 100 * float(np.mean(np.concatenate(evaluation.predictions) == wanted))
        return {"masked_accuracy": accuracy, "perplexity": perplexity(evaluation.loss)}
