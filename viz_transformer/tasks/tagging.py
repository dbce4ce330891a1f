"""Tagging, or token classification: a label for each token, as in named-entity recognition."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from viz_transformer.tasks.base import UNUSED, Evaluation, Task, f1
from viz_transformer.tasks.iob import entity_spans, viterbi
from viz_transformer.tasks.tokenization import (
    IGNORED,
    EncodedExample,
    Encoding,
    IdArray,
    Row,
    TextProcessor,
    characters_before,
    is_unspaced,
)
from viz_transformer.trace import Answer, Outcome, Token

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Tagged:
    """A sentence with an IOB2 tag for each word."""

    task: ClassVar[str] = "tagging"
    words: tuple[str, ...]
    tags: tuple[str, ...]
    unspaced: bool = field(default=False, kw_only=True)  # even if it is mostly in Latin letters

    @property
    def text(self) -> str:
        """The sentence as people would type it: Chinese has no spaces between its words."""
        joined = "".join(self.words)
        return joined if self.unspaced or is_unspaced(joined) else " ".join(self.words)


@dataclass(frozen=True)
class Tagging(Task):
    name = model_task = Tagged.task
    auto_class, auto_mapping = "TokenClassification", "TOKEN_CLASSIFICATION"
    architecture = "tagger"
    has_labels = True
    example_type = Tagged
    main_metric = "entity_f1"
    prefers_rotary = can_rehearse = True

    by_word: bool = False  # as in BERT's paper, only the first subword of a word carries its tag

    def decide(self, logits: Tensor) -> list[int]:
        if self.by_word:
            return super().decide(logits)
        return viterbi(logits.float().numpy(force=True), self.labels)

    def answer(self, tokens: Sequence[Token], logits: Tensor, processor: TextProcessor) -> Answer:
        log_probs = logits[: len(tokens)].float().log_softmax(-1).cpu()
        ids = self.decide(log_probs)
        probabilities = log_probs[range(len(ids)), ids].exp().tolist()
        find = word_entities if self.by_word else entities
        found = find(tokens, [self.labels[i] for i in ids], probabilities)
        choices = tuple(
            UNUSED if self.by_word and (token.special or token.continues) else i
            for i, token in zip(ids, tokens, strict=True)
        )
        text = ", ".join(f"{entity.text} ({entity.tag})" for entity in found)
        return Answer(self.model_task, text, tuple(found), choices=choices)

    def prediction(self, answer: Answer) -> list[Outcome]:
        return list(answer.outcomes)

    def labels_of(self, examples: Sequence[Tagged]) -> list[str]:
        kinds = sorted({kind for each in examples for _, _, kind in entity_spans(each.tags)})
        return ["O", *(f"{prefix}-{kind}" for kind in kinds for prefix in "BI")]

    def relabel(self, example: Tagged, names: Mapping[str, str]) -> Tagged:
        return replace(example, tags=tuple(names.get(tag, tag) for tag in example.tags))

    def text_and_reference(self, example: Tagged) -> tuple[str, str]:
        spans = entity_spans(example.tags)
        found = (f"{Tagged(example.words[a:b], ()).text} ({kind})" for a, b, kind in spans)
        return example.text, ", ".join(found)

    def unlabelled(self, example: Any) -> Tagged:
        words = tuple(example.text.split())
        return Tagged(words, ("O",) * len(words))

    def encode(
        self, examples: Sequence[Tagged], processor: TextProcessor, limit: int, overlapping: bool
    ) -> Iterator[EncodedExample]:
        encodings = processor.encode_batch([each.text for each in examples], with_offsets=True)
        for example, encoding in zip(examples, encodings, strict=True):
            tags = token_tags(example, encoding, processor)
            labels = [IGNORED if tag is None else self.label_id(tag) for tag in tags]
            row = Row(encoding.ids[:limit], np.array(labels[:limit]))
            yield EncodedExample(encoding.text, [row], len(encoding.ids) > limit)

    def metrics(self, evaluation: Evaluation) -> dict[str, float]:
        """Wanted entities are counted in the examples, so one in a truncated ending is a miss."""

        def spans(ids: IdArray) -> set[tuple[int, int, str]]:
            return set(entity_spans([self.labels[i] if i >= 0 else "O" for i in ids]))

        right = predicted = 0
        for row, ids in zip(evaluation.rows, evaluation.predictions, strict=True):
            tagged = np.flatnonzero(row.labels != IGNORED)
            found = spans(ids[tagged])
            right += len(found & spans(row.labels[tagged]))
            predicted += len(found)
        wanted = sum(len(entity_spans(example.tags)) for example in evaluation.examples)
        return entity_metrics(right, predicted, wanted)


def entity_metrics(right: int, predicted: int, wanted: int) -> dict[str, float]:
    """In %. An entity is right only when its start, end and type all are."""
    return {
        "entity_f1": f1(right, predicted, wanted),
        "precision": 100 * right / max(predicted, 1),
        "recall": 100 * right / max(wanted, 1),
    }


def entities(
    tokens: Sequence[Token], tags: Sequence[str], probabilities: Sequence[float]
) -> list[Outcome]:
    """Each entity with the mean probability of its tokens' tags."""
    return [
        Outcome(
            "".join(token.text for token in tokens[start:end]).strip(),
            fmean(probabilities[start:end]),
            kind,
        )
        for start, end, kind in entity_spans(tags)
    ]


def word_entities(
    tokens: Sequence[Token], tags: Sequence[str], probabilities: Sequence[float]
) -> list[Outcome]:
    """For taggers that were trained on each word's first subword only, as BERT's are."""
    words: list[tuple[Token, str, float]] = []
    for token, tag, probability in zip(tokens, tags, probabilities, strict=True):
        if token.continues and words:
            word, first_tag, first_probability = words[-1]
            words[-1] = replace(word, text=word.text + token.text), first_tag, first_probability
        else:
            words.append((token, "O" if token.special else tag, probability))
    return entities(*zip(*words, strict=True))


def token_tags(example: Tagged, encoding: Encoding, processor: TextProcessor) -> list[str | None]:
    """The tags of words, moved to tokens: 北京/B-LOC becomes 北/B-LOC 京/I-LOC.

    They are matched by counting characters other than spaces, which normalization may move.
    """
    sizes = [len("".join(processor.normalize(word).split())) for word in example.words]
    word_starts = [0, *accumulate(sizes)]
    spans = entity_spans(example.tags)
    entity_starts = [word_starts[start] for start, _, _ in spans]
    counted = characters_before(encoding.text)
    tags: list[str | None] = []
    begun = -1
    for start, end in encoding.offsets:
        entity = bisect_right(entity_starts, counted[end] - 1) - 1
        if start == end:
            tags.append(None)
        elif entity < 0 or counted[start] >= word_starts[spans[entity][1]]:
            tags.append("O")
        else:
            tags.append(f"{'I' if entity == begun else 'B'}-{spans[entity][2]}")
            begun = entity
    return tags
