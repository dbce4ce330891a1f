"""Tagging schemes, and how each becomes the IOB2 tags that a tagger is trained on."""

import re
from collections.abc import Sequence
from itertools import pairwise

from viz_transformer.tasks.iob import BEGINNING

TYPED_TAG = re.compile(r"O|[BIESLUM]-\S+")  # IOB2, BIOES and their like, which stay as they are
POSITION_TAG = re.compile("[BMESIO]")  # a place in a word or an entity, without a type


def iob_names(sentences: Sequence[Sequence[str]]) -> dict[str, str] | None:
    """The IOB2 tag for each tag in the `sentences`. None if they mix several schemes."""
    tags = set[str]().union(*sentences)
    typed = set(filter(TYPED_TAG.fullmatch, tags))
    if typed == tags:
        return {tag: tag for tag in tags}
    if typed - {"O"} or "" in tags:
        return None
    if all(map(POSITION_TAG.fullmatch, tags)):  # word segmentation, unless some are outside
        kind = "ENTITY" if "O" in tags else "WORD"
        begins = {tag: f"{tag}-".startswith(BEGINNING) for tag in tags}
        return {tag: f"{'B' if begins[tag] else 'I'}-{kind}" for tag in tags} | {"O": "O"}
    if all(tag.isascii() and tag.isdigit() and len(tag) < 6 for tag in tags):
        return numbered_names(tags, sentences)
    # Types alone: with O, a run of them is one entity. Without, as for parts of speech, a word is.
    return {tag: f"{'I' if 'O' in tags else 'B'}-{tag}" for tag in tags} | {"O": "O"}


def numbered_names(tags: set[str], sentences: Sequence[Sequence[str]]) -> dict[str, str]:
    """The Hub numbers IOB2 tags so: 0 is O, 1 and 2 are B- and I- of one type, 3 and 4 of the next.

    If the data does not bear that out, each number is a type, and each word an entity of its own.
    """
    beginnings = {tag: str(int(tag) - 1) for tag in tags if int(tag) and int(tag) % 2 == 0}
    continues = [
        before in (tag, beginnings[tag])
        for sentence in sentences
        for before, tag in pairwise(("0", *sentence))
        if tag in beginnings
    ]
    inside = beginnings if sum(continues) >= 0.95 * len(continues) else {}
    return {tag: f"I-{inside[tag]}" if tag in inside else f"B-{tag}" for tag in tags} | {"0": "O"}
