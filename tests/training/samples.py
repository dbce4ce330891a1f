"""Small generated data sets, one for each task."""

import random

from viz_transformer.training.examples import Labelled, Pair, Passage, Tagged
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
