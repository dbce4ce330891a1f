"""From examples to the inputs and labels of each task."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeVar

import numpy as np

from viz_transformer.errors import InputError
from viz_transformer.models.entities import entity_spans
from viz_transformer.strings import Message
from viz_transformer.training.batches import IGNORED, UNKNOWN_LABEL, Row
from viz_transformer.training.examples import (
    LONGEST_PIECE,
    Example,
    Labelled,
    Pair,
    Tagged,
    in_pieces,
)
from viz_transformer.training.learners.base import Learner, Reading

LONGEST_WINDOW = 256

Read = TypeVar("Read")


@dataclass(frozen=True)
class Rows:
    rows: list[Row]
    examples: list[Example]  # the one that each row came from
    notes: tuple[Message, ...]  # counts of what was cut or left out


def make_rows(learner: Learner, examples: Sequence[Example], overlapping: bool = False) -> Rows:
    """`overlapping` is for training: it cuts running text at more places."""
    limit = learner.max_length
    examples = list(in_pieces(examples))
    readings = in_groups(learner.read, [example.text for example in examples])
    targets = in_groups(learner.target_ids, [e.target for e in examples if isinstance(e, Pair)])
    numbers = {label: number for number, label in enumerate(learner.labels)}
    rows, origins, cut, left_out = [], [], 0, 0
    for example, reading in zip(examples, readings, strict=True):
        ids = np.array(reading.ids, np.int64)
        if isinstance(example, Pair):
            # Half a translation would teach the model to stop in mid-sentence.
            target = np.array(next(targets))
            made = [Row(ids, target)] if max(len(ids), len(target)) <= limit else []
        elif isinstance(example, Labelled):
            kept = np.append(ids[:-1][: limit - 1], ids[-1:])  # BART reads its answer off </s>
            made = [Row(kept, np.array([numbers.get(example.label, UNKNOWN_LABEL)]))]
        elif isinstance(example, Tagged):
            tags = token_tags(example, reading, learner)
            labels = [IGNORED if tag is None else numbers.get(tag, UNKNOWN_LABEL) for tag in tags]
            made = [Row(ids[:limit], np.array(labels[:limit]))]
        else:
            made = list(windows(ids, min(limit, LONGEST_WINDOW), overlapping))
        if not made or not reading.text.strip():
            left_out += 1
            continue
        cut += isinstance(example, Labelled | Tagged) and len(ids) > limit
        rows += made
        origins += [example] * len(made)
    if not rows:
        raise InputError("training.no_usable_rows", "data", count=len(examples), limit=limit)
    counts = {"training.rows_cut": cut, "training.rows_left_out": left_out}
    notes = [
        Message(key, count=n, total=len(examples), limit=limit) for key, n in counts.items() if n
    ]
    return Rows(rows, origins, tuple(notes))


def in_groups(tokenize: Callable[[list[str]], list[Read]], texts: list[str]) -> Iterator[Read]:
    """Many texts a call for speed, but not all of a large file's at once."""
    size = max(1, 4 * LONGEST_PIECE * len(texts) // max(1, sum(map(len, texts))))
    for start in range(0, len(texts), size):
        yield from tokenize(texts[start : start + size])


def windows(ids: np.ndarray, length: int, overlapping: bool) -> Iterator[Row]:
    """The label of each token is the next one: a b c d gives inputs a b c and labels b c d."""
    stride = length // 2 + 1 if overlapping and len(ids) > length + 1 else length
    for start in range(0, len(ids) - 1, stride):
        window = ids[start : start + length + 1]
        yield Row(window[:-1], window[1:])


def token_tags(example: Tagged, reading: Reading, learner: Learner) -> list[str | None]:
    """The tags of words, moved to tokens: 北京/B-LOC becomes 北/B-LOC 京/I-LOC.

    Words and tokens are matched by counting characters other than spaces, which cleaning may move.
    """
    sizes = [len("".join(learner.clean(word).split())) for word in example.words]
    word_starts = [0, *accumulate(sizes)]
    spans = entity_spans(example.tags)
    entity_starts = [word_starts[start] for start, _, _ in spans]
    counted = [0, *accumulate(not character.isspace() for character in reading.text)]
    tags: list[str | None] = []
    begun = -1
    for start, end in reading.offsets:
        entity = bisect_right(entity_starts, counted[end] - 1) - 1
        if start == end:
            tags.append(None)
        elif entity < 0 or counted[start] >= word_starts[spans[entity][1]]:
            tags.append("O")
        else:
            tags.append(f"{'I' if entity == begun else 'B'}-{spans[entity][2]}")
            begun = entity
    return tags
