"""Text normalization: one spelling for the many ways in which people type the same sentence.

A small model has no capacity to spare for learning that 貓 is 猫, so training and inference both
normalize their text with the function that the checkpoint names.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Literal

import opencc

Normalization = Literal["verbatim", "spaced", "chinese", "chinese_sentence"]

FULL_WIDTH = str.maketrans(",?!:;()", "，？！：；（）")
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
INVISIBLE = re.compile("[\u200b\u2060\ufeff\u00ad]")
FULL_STOP = re.compile(r"(?<![A-Za-z0-9.])\.(?![0-9.])|(?<!\.)\.$")  # not in 3.14, Mr. or ...
LATIN = "0-9A-Za-zÀ-ÖØ-öø-ɏ"
NEEDLESS_SPACE = re.compile(f"(?<![{LATIN}.]) | (?![{LATIN}])|(?<=[^{LATIN}]\\.) ")
CLOSED_SENTENCE = re.compile("[。？！.][”’\"'」』）]*$")


@cache
def converter(direction: str) -> opencc.OpenCC:
    return opencc.OpenCC(direction)


def simplify(text: str) -> str:
    """Traditional characters, in mainland, Taiwanese or Hong Kong forms, as simplified ones."""
    simplified = converter("hk2s").convert(text)
    # Only Taiwan's table turns 看著 into 看着, but it misreads simplified text (么 becomes 幺).
    taiwanese = converter("tw2s").convert(text)
    pairs = zip(simplified, taiwanese, strict=True)
    return "".join(other if own == "著" else own for own, other in pairs).replace("妳", "你")


def nfkc(text: str) -> str:
    return INVISIBLE.sub("", unicodedata.normalize("NFKC", text))


def spaced(text: str) -> str:
    """Words with one space before each, so that the first is the same token as anywhere else."""
    return "".join(f" {word}" for word in nfkc(text).translate(STRAIGHT_QUOTES).split())


def chinese(text: str) -> str:
    """Simplified characters and full-width punctuation, with spaces only between Latin words."""
    text = NEEDLESS_SPACE.sub("", " ".join(nfkc(text).split()))
    return simplify(FULL_STOP.sub("。", text).translate(FULL_WIDTH))


def chinese_sentence(text: str) -> str:
    """The same, with the full stop that people often leave out."""
    text = chinese(text)
    return text if not text or CLOSED_SENTENCE.search(text) else text.removesuffix("，") + "。"


NORMALIZERS: dict[Normalization, Callable[[str], str]] = {
    "verbatim": str,
    "spaced": spaced,
    "chinese": chinese,
    "chinese_sentence": chinese_sentence,
}
