"""Data augmentation: changed copies of the training examples, so that a small set teaches more."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from viz_transformer.tasks.iob import entity_spans
from viz_transformer.training.examples import Example, Labelled, Pair, Tagged
from viz_transformer.training.settings import Settings

CLOSING_PUNCTUATION = "。？！.?!"


def augment(examples: Sequence[Example], settings: Settings) -> list[Example]:
    rng = random.Random(settings.seed)
    kept = [strip_punctuation(e) if rng.random() < settings.unpunctuated else e for e in examples]
    tagged = [example for example in examples if isinstance(example, Tagged)]
    return [*kept, *swap_entities(tagged, settings.entity_swaps, rng)]


def strip_punctuation(example: Example) -> Example:
    """People type 你好吗 without its question mark, and still mean a question."""
    if not isinstance(example, Pair | Labelled):
        return example
    return replace(example, text=example.text.rstrip(CLOSING_PUNCTUATION) or example.text)


def swap_entities(examples: Sequence[Tagged], copies: int, rng: random.Random) -> Iterator[Tagged]:
    """Mention replacement: half of the entities become others of the same type.

    The model must then infer the type from the context, and not memorise the names.
    """
    names = defaultdict(list)
    for example in examples:
        for start, end, kind in entity_spans(example.tags):
            names[kind].append(example.words[start:end])
    for example in list(examples) * copies:
        words, tags = list(example.words), list(example.tags)
        for start, end, kind in reversed(entity_spans(example.tags)):
            name = rng.choice(names[kind]) if rng.random() < 0.5 else words[start:end]
            words[start:end] = name
            tags[start:end] = [f"B-{kind}"] + [f"I-{kind}"] * (len(name) - 1)
        yield replace(example, words=tuple(words), tags=tuple(tags))
