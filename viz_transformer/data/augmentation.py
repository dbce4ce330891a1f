"""Data augmentation: changed copies of the training examples, so that a small set teaches more."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.models.input_warnings import script_shares
from viz_transformer.models.loading import load
from viz_transformer.models.text import TextModel, text_model
from viz_transformer.tasks import TASKS
from viz_transformer.tasks.iob import entity_spans
from viz_transformer.training.examples import Example, Labelled, Pair, Tagged
from viz_transformer.training.settings import Settings

CLOSING_PUNCTUATION = "。？！.?!"
ROUND_TRIPS = {"chinese": ("zh-en", "en-zh"), "latin": ("en-zh", "zh-en")}
TEMPERATURE = 0.8


def augment(examples: Sequence[Example], settings: Settings) -> list[Example]:
    rng = random.Random(settings.seed)
    kept = [strip_punctuation(e) if rng.random() < settings.unpunctuated else e for e in examples]
    tagged = [example for example in examples if isinstance(example, Tagged)]
    paraphrases = back_translate(examples, settings.back_translations, settings.seed)
    return [*kept, *swap_entities(tagged, settings.entity_swaps, rng), *paraphrases]


def back_translate(examples: Sequence[Any], copies: int, seed: int) -> list[Example]:
    """Paraphrases by a round trip through the shipped translators (Xie et al., 2020).

    The first is greedy, and later ones are sampled. One that repeats a text is left out.
    """
    if not copies:
        return []
    found = []
    for script, names in ROUND_TRIPS.items():
        there, back = (text_model(load(name, device="cpu")) for name in names)
        texts = {example.text for example in examples if TASKS[example.task].can_paraphrase}
        texts = {text for text in texts if next(iter(script_shares(text)), None) == script}
        pivots = translations(there, texts)
        for copy in range(copies):
            sampling = {"temperature": TEMPERATURE, "seed": (seed + copy) % 2**32} if copy else {}
            returned = translations(back, set(pivots.values()), **sampling)
            paraphrases = ((e, returned.get(pivots.get(e.text, ""))) for e in examples)
            found += [replace(example, text=text) for example, text in paraphrases if text]
    if not found:
        raise InputError("training.cannot_back_translate", "back_translations")
    known = set(examples)
    return [example for example in dict.fromkeys(found) if example not in known]


def translations(model: TextModel, texts: set[str], **settings: Any) -> dict[str, str]:
    """Of those texts that the model can read."""
    readable = []
    for text in sorted(texts):
        with suppress(InputError):
            model.tokenize(text)
            readable.append(text)
    return dict(zip(readable, model.predict(readable, **settings), strict=True))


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
