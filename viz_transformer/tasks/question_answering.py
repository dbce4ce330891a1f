"""Extractive question answering: the text is a question, and the answer a span of its pair."""

from __future__ import annotations

import math
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from string import punctuation
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.tasks.base import OUTCOMES_SHOWN, Evaluation, Task, f1
from viz_transformer.tasks.tokenization import (
    UNSPACED,
    EncodedExample,
    Encoding,
    PairToken,
    TextProcessor,
    characters_before,
    sliding_windows,
)
from viz_transformer.trace import Answer, Outcome, Token

if TYPE_CHECKING:
    from torch import Tensor

MAX_SPAN = 30  # tokens
MAX_WINDOW, OVERLAP = 384, 128  # tokens, as in BERT's recipe for SQuAD


@dataclass(frozen=True)
class Question:
    """`text` is the question. With no `answers`, the passage does not answer it."""

    task: ClassVar[str] = "question_answering"
    text: str
    passage: str
    answers: tuple[str, ...]
    start: int = -1  # the offset of the first answer in the passage; by default, its first mention
    article: str = ""

    @property
    def pair(self) -> str:
        return self.passage


@dataclass(frozen=True)
class QuestionAnswering(Task):
    """Pointing at the first token, [CLS], stands for "no answer here"."""

    name = model_task = Question.task
    auto_class, auto_mapping = "QuestionAnswering", "QUESTION_ANSWERING"
    architecture = "span_extractor"
    example_type = Question
    main_metric = "answer_f1"
    label_smoothing = 0.0  # it would reward pointing at padding
    is_scored_by_predict = prefers_rotary = can_paraphrase = True
    can_distil = False
    input_names = ("train.question", "train.passage")
    empty_output = "train.no_answer"

    allows_no_answer: bool = False  # it was trained on unanswerable questions too

    def check_tokens(self, tokens: Sequence[Token], model_name: str) -> None:
        if not any(map(in_passage, tokens)):
            raise InputError("hub.needs_passage", "pair", model=model_name)

    def windows(self, tokens: list[Token], limit: int) -> list[list[Token]]:
        passage = [position for position, token in enumerate(tokens) if in_passage(token)]
        text = range(passage[0], passage[-1] + 1)
        windows = sliding_windows(len(tokens), text, min(limit, MAX_WINDOW), OVERLAP)
        return [[tokens[position] for position in window] for window in windows] or [tokens]

    def decision_logits(self, logits: Tensor, rows: Sequence[Sequence[Token]]) -> Tensor:
        """Two decisions, the start and the end, each among the tokens of the passage."""
        length = logits.size(1)
        allowed = [[*map(in_passage, row), *[False] * (length - len(row))] for row in rows]
        mask = logits.new_tensor(allowed).bool()
        mask[:, 0] |= self.allows_no_answer
        return self.training_logits(logits).where(mask[:, None], -math.inf)

    def window_score(self, logits: Tensor) -> float:
        """Logits compare across windows, and probabilities, which sum to 1 in each, do not."""
        scores = span_logits(logits)
        return float(scores[1:].max() - (scores[0, 0] if self.allows_no_answer else 0))

    def answer(self, tokens: Sequence[Token], logits: Tensor, processor: TextProcessor) -> Answer:
        spans = span_logits(logits.float().log_softmax(-1)).exp()
        best = spans.flatten().topk(min(OUTCOMES_SHOWN, int(spans.count_nonzero())) or 1)
        bounds = [divmod(index, len(spans)) for index in best.indices.tolist()]
        texts = [span_text(tokens, start, end) for start, end in bounds]
        outcomes = tuple(map(Outcome, texts, best.values.tolist()))
        return Answer(self.model_task, texts[0], outcomes, choices=bounds[0])

    def head_settings(self, examples: Sequence[Question]) -> dict[str, Any]:
        unanswerable = not all(example.answers for example in examples)
        return {"labels": ["start", "end"], "allows_no_answer": unanswerable}

    def split_key(self, example: Question) -> str:
        return example.article or example.passage

    def text_and_reference(self, example: Question) -> tuple[str, str]:
        return example.text, example.answers[0] if example.answers else ""

    def pair_excerpt(self, example: Question, length: int) -> str:
        """Centred on the answer, and without a broken word at either end."""
        passage, answer = example.passage, self.text_and_reference(example)[1]
        first = example.start if example.start >= 0 else max(0, passage.find(answer))
        start = max(0, min(first - max(0, length - len(answer)) // 2, len(passage) - length))
        stop = start + length
        if start:
            start = max(start, passage.find(" ", start, first) + 1)
        if stop < len(passage) and (space := passage.rfind(" ", first + len(answer), stop)) > 0:
            stop = space
        return passage[start:stop]

    def describe(self, examples: Sequence[Question]) -> Message:
        passages = len({example.passage for example in examples})
        unanswerable = sum(not example.answers for example in examples)
        return Message("runs.questions", passages=passages, unanswerable=unanswerable)

    def encode(
        self, examples: Sequence[Question], processor: TextProcessor, limit: int, overlapping: bool
    ) -> Iterator[EncodedExample]:
        """A row for each window of the passage. One without the whole answer points at [CLS]."""
        questions, passages = [each.text for each in examples], [each.passage for each in examples]
        encodings = processor.encode_batch(questions, passages, with_offsets=True)
        for example, encoding in zip(examples, encodings, strict=True):
            rows = []
            if len(encoding.text_positions()) == 2:
                span = answer_positions(example, encoding, processor)
                for window in encoding.windows(min(limit, MAX_WINDOW), OVERLAP):
                    is_inside = all(position in window for position in span)
                    labels = list(map(window.index, span)) if is_inside else [0, 0]
                    rows.append(encoding.row(window, np.array(labels)))
            yield EncodedExample(encoding.text, rows)

    def training_logits(self, logits: Tensor) -> Tensor:
        return logits.transpose(1, 2)

    def metrics(self, evaluation: Evaluation) -> dict[str, float]:
        references = [example.answers for example in evaluation.examples]
        return squad_metrics(evaluation.predictions, references)


def span_logits(logits: Tensor) -> Tensor:
    """(start, end): the sum of the two logits, or −∞ for a span that cannot be an answer."""
    starts, ends = logits
    allowed = starts.new_ones(len(starts), len(ends)).triu().tril(MAX_SPAN - 1).bool()
    allowed[0, 1:] = False
    return (starts[:, None] + ends).where(allowed, -math.inf)


def answer_positions(
    example: Question, encoding: Encoding, processor: TextProcessor
) -> tuple[int, int]:
    """The first and the last token of the answer."""
    if not example.answers:
        return 0, 0
    answer, passage = example.answers[0], example.passage
    start = example.start if example.start >= 0 else passage.find(answer)
    if not answer.strip() or start < 0 or not passage.startswith(answer, start):
        raise InputError("training.answer_not_in_passage", "data", answer=answer[:60])
    first, stop = (
        len("".join(processor.normalize(passage[:offset]).split()))
        for offset in (start, start + len(answer))
    )
    positions, counted = encoding.text_positions()[-1], characters_before(encoding.text)
    starts, ends = ([counted[encoding.offsets[i][side]] for i in positions] for side in (0, 1))
    # A character that the tokenizer drops, such as a control character, has no token.
    begin = min(bisect_right(ends, first), len(positions) - 1)
    return positions[begin], positions[max(begin, bisect_left(starts, stop) - 1)]


def in_passage(token: Token) -> bool:
    return isinstance(token, PairToken) and token.second and not token.special


def span_text(tokens: Sequence[Token], start: int, end: int) -> str:
    while not tokens[start].text and tokens[start].continues:  # inside a character
        start -= 1
    return "".join(token.text for token in tokens[start : end + 1]).strip()


def squad_metrics(
    predictions: Sequence[str], references: Sequence[Sequence[str]]
) -> dict[str, float]:
    """In %, each against the closest of a question's answers (Rajpurkar et al., 2016)."""
    overlaps, matches = [], []
    for prediction, answers in zip(predictions, references, strict=True):
        given, wanted = answer_words(prediction), list(map(answer_words, answers or [""]))
        matches.append(given in wanted)
        shared = [((Counter(given) & Counter(words)).total(), len(words)) for words in wanted]
        overlaps.append(100.0 if matches[-1] else max(f1(n, len(given), of) for n, of in shared))
    return {"answer_f1": fmean(overlaps), "exact_match": 100 * fmean(matches)}


def answer_words(text: str) -> list[str]:
    """Without case, punctuation and articles. Each Chinese character counts as a word."""
    kept = (c for c in text.lower() if c not in punctuation and unicodedata.category(c)[0] != "P")
    return re.sub(r"\b(a|an|the)\b", " ", UNSPACED.sub(r" \g<0> ", "".join(kept))).split()
