"""Held-out examples that share no text with those trained on."""

import random
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.tasks import TASKS
from viz_transformer.training.examples import Example, Passage, Splits

MAX_HELD_OUT = 1000  # more would slow every evaluation and barely sharpen it
MIN_PASSAGES = 10


def fingerprint(text: str) -> str:
    """Equal for texts that differ only in case, spacing, width or closing punctuation."""
    plain = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return plain.rstrip(".!?。") or plain


def hold_out(examples: Sequence[Example], share: float = 0.1, seed: int = 0) -> Splits:
    """All copies of a sentence land on one side, and so do all questions on one article."""
    if 0 < len(examples) < MIN_PASSAGES and isinstance(examples[0], Passage):
        return hold_out_endings(examples, share)
    keys = [fingerprint(TASKS[example.task].split_key(example)) for example in examples]
    distinct = list(dict.fromkeys(keys))
    if len(distinct) < 2:
        raise InputError("training.too_few_examples", "data", count=len(distinct))
    count = max(1, min(MAX_HELD_OUT, round(share * len(distinct))))
    held = set(random.Random(seed).sample(distinct, count))
    return Splits(
        [example for example, key in zip(examples, keys, strict=True) if key not in held],
        [example for example, key in zip(examples, keys, strict=True) if key in held],
    )


def hold_out_endings(passages: Sequence[Any], share: float) -> Splits:
    """A book is one passage, so its last pages are held out."""
    cuts = [(passage, int(len(passage.text) * (1 - share))) for passage in dict.fromkeys(passages)]
    return Splits(
        [replace(passage, text=passage.text[:cut]) for passage, cut in cuts],
        [replace(passage, text=passage.text[cut:]) for passage, cut in cuts],
    )


def without_overlap(data: Splits) -> Splits:
    """For a split made elsewhere: leave out the held-out examples whose text is trained on."""
    return Splits(data.train, unseen(data.dev, data.train))


def unseen(examples: Sequence[Example], trained: Sequence[Example]) -> list[Example]:
    """The same question on another passage is another example."""

    def key(example: Example) -> str:
        return fingerprint(example.text + getattr(example, "pair", ""))

    known = set(map(key, trained))
    return [example for example in examples if key(example) not in known]
