"""The trained model that suits a user's data, going by its task and its language."""

import re
from collections.abc import Sequence
from typing import Literal

from viz_transformer.training.examples import Data, Pair, TrainingTask

Script = Literal["chinese", "latin", ""]

HAN = re.compile("[\u3400-\u9fff]")
KANA = re.compile("[\u3040-\u30ff]")
WORD = re.compile("[A-Za-z]{2,}")
TEXTS_READ = 200

# (task, the script of its texts, that of its targets)
FITTING: dict[tuple[TrainingTask, Script, Script], str] = {
    ("translation", "chinese", "latin"): "zh-en",
    ("translation", "chinese", "chinese"): "zh-en",
    ("translation", "latin", "chinese"): "en-zh",
    ("translation", "latin", "latin"): "google-t5/t5-small",
    ("classification", "chinese", ""): "intent-zh",
    ("classification", "latin", ""): "en-zh",  # its encoder has read English
    ("tagging", "chinese", ""): "ner-zh",
    ("tagging", "latin", ""): "en-zh",
    ("language_model", "latin", ""): "shakespeare",
}


def proposed_model(data: Data) -> str | None:
    """None where no model knows the language, as with digits, or Chinese running text."""
    examples = data.train[:: max(1, len(data.train) // TEXTS_READ)]
    targets = [example.target for example in examples if isinstance(example, Pair)]
    return FITTING.get((data.task, script_of([e.text for e in examples]), script_of(targets)))


def script_of(texts: Sequence[str]) -> Script:
    joined = " ".join(text[:2000] for text in texts)
    size, han = len("".join(joined.split())), len(HAN.findall(joined))
    if 5 * han > size and 10 * len(KANA.findall(joined)) < han:
        return "chinese"
    return "latin" if sum(map(len, WORD.findall(joined))) > 0.6 * size else ""
