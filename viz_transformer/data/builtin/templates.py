"""Evaluation sentences generated from templates, for scoring the shipped models without a download.

A language model wrote and labelled templates.toml. A | separates the columns of a template or of a
slot's value, {slot} stands for one of the slot's values, and (a/b) for one of its alternatives.
"""

import random
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from viz_transformer.training.examples import Labelled, Pair, Tagged

SAMPLES = 40  # for each template; those that come out the same count once
SLOT = re.compile(r"\{([A-Za-z_]+)\d?\}")  # {PER} and {PER2} are filled apart
ALTERNATIVES = re.compile(r"\(([^()]*)\)")
ENTITIES = ("PER", "LOC", "ORG")

Piece = tuple[str, str]  # a stretch of text, and the slot that it fills, if any


@cache
def load_templates() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def fill_templates(kind: str) -> Iterator[list[list[Piece]]]:
    """The columns of each different sentence."""
    rng, slots = random.Random(kind), load_templates()["slots"]
    for template in load_templates()["templates"][kind]:
        sentences = {}
        for _ in range(SAMPLES):
            line = ALTERNATIVES.sub(lambda found: rng.choice(found[1].split("/")), template)
            chosen = {slot[0]: rng.choice(slots[slot[1]]) for slot in SLOT.finditer(line)}
            columns = [pieces(part, chosen, side) for side, part in enumerate(line.split("|"))]
            if len(set(chosen.values())) == len(chosen):  # nobody meets themselves
                sentences[tuple(map(sentence_of, columns))] = columns
        yield from sentences.values()


def pieces(template: str, chosen: dict[str, str], side: int) -> list[Piece]:
    return [
        (column_of(chosen[part], side), part.strip("{2}")) if part in chosen else (part, "")
        for part in re.split(r"(\{\w+\})", template)
    ]


def column_of(value: str, side: int) -> str:
    return value.split("|")[side] if "|" in value else value


def sentence_of(column: list[Piece]) -> str:
    text = "".join(piece for piece, _ in column)
    return text[0].upper() + text[1:]


def chinese_to_english() -> list[Pair]:
    return [
        Pair(sentence_of(chinese), sentence_of(english))
        for chinese, english in fill_templates("everyday")
    ]


def english_to_chinese() -> list[Pair]:
    return [Pair(pair.target, pair.text) for pair in chinese_to_english()]


def questions() -> list[Pair]:
    """Each with the passage that answers it."""
    return [
        Pair(sentence_of(asked), sentence_of(passage))
        for asked, passage in fill_templates("questions")
    ]


def requests() -> list[Labelled]:
    return [Labelled(sentence_of(text), label[0][0]) for text, label in fill_templates("requests")]


def names() -> list[Tagged]:
    sentences = []
    for (column,) in fill_templates("names"):
        tags = [
            f"{'I' if index else 'B'}-{slot}" if slot in ENTITIES else "O"
            for text, slot in column
            for index in range(len(text))
        ]
        sentences.append(Tagged(tuple(sentence_of(column)), tuple(tags)))
    return sentences
