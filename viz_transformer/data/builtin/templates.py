"""Sentences made by filling in frames, for the shipped models to be scored on without a download.

A language model wrote and labelled the frames in frames.toml. A | parts the columns of a frame or a
filling, {slot} stands for one of the slot's fillings, and (a/b) for one of its alternatives.
"""

import random
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from viz_transformer.training.examples import Labelled, Pair, Tagged

DRAWS = 40  # for each frame; those that come out the same count once
SLOT = re.compile(r"\{([A-Za-z_]+)\d?\}")  # {PER} and {PER2} are filled apart
ALTERNATIVES = re.compile(r"\(([^()]*)\)")
ENTITIES = ("PER", "LOC", "ORG")

Piece = tuple[str, str]  # a stretch of text, and the slot that it fills, if any


@cache
def written() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def filled(kind: str) -> Iterator[list[list[Piece]]]:
    """The columns of each different sentence."""
    draw, slots = random.Random(kind), written()["slots"]
    for frame in written()["frames"][kind]:
        sentences = {}
        for _ in range(DRAWS):
            line = ALTERNATIVES.sub(lambda found: draw.choice(found[1].split("/")), frame)
            chosen = {slot[0]: draw.choice(slots[slot[1]]) for slot in SLOT.finditer(line)}
            columns = [pieces(part, chosen, side) for side, part in enumerate(line.split("|"))]
            if len(set(chosen.values())) == len(chosen):  # nobody meets themselves
                sentences[tuple(map(joined, columns))] = columns
        yield from sentences.values()


def pieces(frame: str, chosen: dict[str, str], side: int) -> list[Piece]:
    return [
        (column_of(chosen[part], side), part.strip("{2}")) if part in chosen else (part, "")
        for part in re.split(r"(\{\w+\})", frame)
    ]


def column_of(filling: str, side: int) -> str:
    return filling.split("|")[side] if "|" in filling else filling


def joined(column: list[Piece]) -> str:
    text = "".join(piece for piece, _ in column)
    return text[0].upper() + text[1:]


def chinese_to_english() -> list[Pair]:
    return [Pair(joined(chinese), joined(english)) for chinese, english in filled("everyday")]


def english_to_chinese() -> list[Pair]:
    return [Pair(pair.target, pair.text) for pair in chinese_to_english()]


def questions() -> list[Pair]:
    """Each with the passage that answers it."""
    return [Pair(joined(asked), joined(passage)) for asked, passage in filled("questions")]


def requests() -> list[Labelled]:
    return [Labelled(joined(text), label[0][0]) for text, label in filled("requests")]


def names() -> list[Tagged]:
    sentences = []
    for (column,) in filled("names"):
        tags = [
            f"{'I' if index else 'B'}-{slot}" if slot in ENTITIES else "O"
            for text, slot in column
            for index in range(len(text))
        ]
        sentences.append(Tagged(tuple(joined(column)), tuple(tags)))
    return sentences
