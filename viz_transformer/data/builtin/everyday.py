"""Everyday sentences in Chinese and English, written and translated by a language model.

rehearsal.tsv is replayed during fine-tuning, against catastrophic forgetting. everyday.tsv measures
that forgetting: no shipped model was trained on it.
"""

from functools import cache
from pathlib import Path

from viz_transformer.models.native.checkpoint import TextSettings
from viz_transformer.training.examples import Example, Pair, Splits


def everyday_pairs(text: TextSettings) -> Splits | None:
    """For a model that normalises its text like this. None unless just one side is Chinese."""
    from_chinese, to_chinese = (side.startswith("chinese") for side in (text.source, text.target))
    if from_chinese == to_chinese:
        return None
    return Splits(pairs("rehearsal.tsv", to_chinese), pairs("everyday.tsv", to_chinese))


@cache
def pairs(file: str, to_chinese: bool) -> list[Example]:
    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()[1:]
    return [Pair(*line.split("\t")[:: -1 if to_chinese else 1]) for line in lines]
