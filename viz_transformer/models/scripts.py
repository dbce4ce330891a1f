"""Which script (writing system) a text is in, and whether a model can read it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal

from viz_transformer.trace import Token

Script = Literal["chinese", "latin", "other"]

# About how many words a letter is worth, so that one long Latin name does not outweigh a sentence.
WORDS_IN_A_LETTER: dict[Script, float] = {"chinese": 0.6, "latin": 0.15, "other": 0.3}
LEAST_READABLE_SHARE = 0.25  # with more than this in a script that the model knows, a text is mixed
LEAST_UNREADABLE_TOKENS = 3
MARKER = re.compile(r"\[[A-Z]+\]|</?[a-z_0-9]+>")  # such as [MASK]


def script_of(letter: str) -> Script:
    name = unicodedata.name(letter, "")
    return "chinese" if name.startswith("CJK") else "latin" if "LATIN" in name else "other"


def script_shares(text: str) -> dict[Script, float]:
    """The largest first. Digits and punctuation belong to no script."""
    words: Counter[Script] = Counter()
    for letter, count in Counter(filter(str.isalpha, MARKER.sub("", text))).items():
        words[script_of(letter)] += count
    if any("ぁ" <= character <= "ゖ" for character in text):  # with hiragana, it is Japanese
        words["other"] += words.pop("chinese", 0)
    sizes = {script: count * WORDS_IN_A_LETTER[script] for script, count in words.items()}
    total = sum(sizes.values())
    return {script: sizes[script] / total for script in sorted(sizes, key=lambda s: -sizes[s])}


def unknown_script(text: str, known: Collection[Script]) -> Script | None:
    """The text's main script, if too little of the text is in those that are `known`."""
    shares = script_shares(text)
    readable = sum(shares.get(script, 0) for script in known)
    return next(iter(shares), None) if readable < LEAST_READABLE_SHARE else None


def unreadable_script(text: str, tokens: Sequence[Token]) -> Script | None:
    """The text's main script, if a third of its tokens are <unk> or mere bytes of a character."""
    read = [token for token in tokens if not token.special]
    broken = [t for t in read if not t.text or (t.unknown and any(map(str.isalpha, t.text)))]
    is_unreadable = len(broken) >= max(LEAST_UNREADABLE_TOKENS, len(read) / 3)
    return next(iter(script_shares(text)), None) if is_unreadable else None
