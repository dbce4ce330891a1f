"""Labels for tokens and numbers, which a reader can see and tell apart."""

import math
import unicodedata
from collections.abc import Iterable

WHITE_SPACE = {" ": "␣", "\n": "↵", "\r": "↵", "\t": "⇥"}
UNSEEN_CATEGORIES = ("Cc", "Cf", "Co", "Cs", "Zl", "Zp", "Zs")
# Variation selectors draw nothing, and the replacement character would look like our own bug.
UNSEEN_CHARACTERS = "\ufe0e\ufe0f\ufffd\ufffe\uffff"
MARK_CARRIER = "◌"
MAX_DECIMALS = 7  # float32 has no more


def visible(text: str) -> str:
    """The space before a word is implied. Any other blank or control character gets a sign."""
    if text[:1] == " " and text[1:2].strip():
        text = text[1:]
    label = "".join(visible_character(character) for character in text)
    # An accent or a vowel sign with no letter before it would sit on its neighbour in the picture.
    return MARK_CARRIER + label if label and unicodedata.category(label[0])[0] == "M" else label


def visible_character(character: str) -> str:
    if character in WHITE_SPACE:
        return WHITE_SPACE[character]
    if character in UNSEEN_CHARACTERS or unicodedata.category(character) in UNSEEN_CATEGORIES:
        return f"U+{ord(character):04X}"
    return character


def decimals_to_rank(values: Iterable[float], least: int = 2, most: int = 4) -> int:
    """The fewest that tell apart as many of the values as `most` would. Tiny values get more."""
    finite = [value for value in values if math.isfinite(value)]
    if 0 < (largest := max(map(abs, finite), default=0)) < 0.01:
        most = max(most, min(MAX_DECIMALS, 2 - math.floor(math.log10(largest))))
    return max(range(least, most + 1), key=lambda n: len({round(value, n) for value in finite}))
