"""Small generated data sets, one for each task."""

import random

from viz_transformer.training.examples import (
    Conversation,
    Labelled,
    LabelledPair,
    MaskedPassage,
    MultiLabelled,
    Pair,
    Passage,
    Question,
    Scored,
    Tagged,
)
from viz_transformer.training.loop import Trainer
from viz_transformer.training.settings import Settings
from viz_transformer.training.splitting import hold_out

SMALLEST = {"layers": 1, "d_model": 32, "heads": 2, "d_ff": 64, "max_length": 32}


def words(chance, letters="abcdefgh"):
    return [chance.choice(letters) for _ in range(chance.randint(3, 6))]


def examples(task, count=300):
    chance = random.Random(0)
    rows = [words(chance) for _ in range(count)]
    if task == "translation":
        return [Pair("".join(row), "".join(reversed(row))) for row in rows]
    if task == "classification":
        return [Labelled(" ".join(row), "with a" if "a" in row else "without") for row in rows]
    if task == "tagging":
        tags = {"a": "B-PER", "b": "B-LOC"}
        return [Tagged(tuple(row), tuple(tags.get(word, "O") for word in row)) for row in rows]
    texts = [" ".join(row) for row in rows]
    pairs = list(zip(texts, reversed(texts), strict=True))
    if task == "pair_classification":  # only the segment tells which "a" counts
        return [LabelledPair(a, b, "with a" if "a" in b else "without") for a, b in pairs]
    if task == "regression":
        return [Scored(a, float(("a" in b) - ("b" in b)), b) for a, b in pairs]
    if task == "multi_label":
        return [MultiLabelled(text, tuple(c for c in "abc" if c in text)) for text in texts]
    if task == "question_answering":  # the letter after "s", if there is one
        return [
            Question("s", f"{a} s {b}", (b[0],), len(a) + 3)
            if i % 4
            else Question("s", f"{a} h {b}", ())
            for i, (a, b) in enumerate(pairs)
        ]
    if task == "fill_mask":
        return [MaskedPassage("a b c d e f g h " * count)]
    if task == "chat":
        return [Conversation(("user", "assistant"), (text, "the cat sat")) for text in texts]
    return [Passage("a b c d e f g h " * count)]


def trainer(task, device="cpu", count=300, **settings):
    settings = {"model": "tiny", "batch_size": 16, "steps": 60} | settings
    if settings["model"] in ("tiny", "lstm"):
        settings["network"] = SMALLEST | settings.get("network", {})
        settings.setdefault("vocabulary_size", 0)
    return Trainer(hold_out(examples(task, count)), Settings(**settings), device)


def trained(task, **settings):
    made = trainer(task, **settings)
    made.advance(made.plan.steps)
    return made
