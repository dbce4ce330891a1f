"""Notes on a model's input: a script that it can't read, normalised text, and unknown tokens.

A picture states these, so that it does not mislead. A script is a writing system, such as Latin.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from viz_transformer.models import catalog
from viz_transformer.models.catalog import Script
from viz_transformer.models.info import ModelInfo
from viz_transformer.paths import short_name
from viz_transformer.strings import Message
from viz_transformer.trace import Stack, Token

QUOTED_CHARACTERS = 60
# About how many words a letter is worth, so that one long Latin name does not outweigh a sentence.
WORDS_PER_LETTER: dict[Script, float] = {"chinese": 0.6, "latin": 0.15, "other": 0.3}
MIN_READABLE_SHARE = 0.25  # with more than this in a script that the model knows, a text is mixed
MIN_UNREADABLE_TOKENS = 3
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
    sizes = {script: count * WORDS_PER_LETTER[script] for script, count in words.items()}
    total = sum(sizes.values())
    return {script: sizes[script] / total for script in sorted(sizes, key=lambda s: -sizes[s])}


def unknown_script(text: str, known: Collection[Script]) -> Script | None:
    """The text's main script, if too little of the text is in those that are `known`."""
    shares = script_shares(text)
    readable = sum(shares.get(script, 0) for script in known)
    return next(iter(shares), None) if readable < MIN_READABLE_SHARE else None


def unreadable_script(text: str, tokens: Sequence[Token]) -> Script | None:
    """The text's main script, if a third of its tokens are <unk> or mere bytes of a character."""
    ordinary = [token for token in tokens if not token.special]
    broken = [t for t in ordinary if not t.text or (t.unknown and any(map(str.isalpha, t.text)))]
    is_unreadable = len(broken) >= max(MIN_UNREADABLE_TOKENS, len(ordinary) / 3)
    return next(iter(script_shares(text)), None) if is_unreadable else None


class WrongScript(NamedTuple):
    """A model was given text in a script that it does not read."""

    model: str
    task: str | None
    script: Script

    @property
    def better(self) -> catalog.CatalogEntry:
        return catalog.model_for(self.script, self.task)

    @property
    def problem(self) -> Message:
        return Message(f"notes.not_for_{self.script}", model=self.model)

    @property
    def note(self) -> Message:
        if self.task == "matching":  # no model of the catalog takes other captions than English
            return self.problem
        return Message(
            "notes.wrong_script", problem=self.problem, better=short_name(self.better.name)
        )


def wrong_script(info: ModelInfo, text: str, tokens: Sequence[Token]) -> WrongScript | None:
    entry = catalog.find(info.name)
    known = entry.scripts if entry else info.scripts
    script = unreadable_script(text, tokens) if known is None else unknown_script(text, known)
    return script and WrongScript(info.name, info.task, script)


def input_notes(
    info: ModelInfo, text: str, tokens: Sequence[Token], stacks: Iterable[Stack] = ()
) -> list[Message]:
    notes = [wrong.note] if (wrong := wrong_script(info, text, tokens)) else []
    tokenized = "".join(token.text for token in tokens).strip()
    if "".join(tokenized.casefold().split()) != "".join(text.casefold().split()):
        notes.append(Message("notes.read_as", text=shortened(tokenized)))
    seen = [*tokens, *(key for stack in stacks for key in stack.keys)]
    unknown = {token.label: None for token in seen if token.unknown}
    unknown.pop("<unk>", None)  # the model generated it
    if unknown:
        notes.append(Message("notes.unknown_tokens", tokens=shortened(" ".join(unknown))))
    return notes


def one_line(text: str) -> str:
    return " ".join(text.split())


def shortened(text: str) -> str:
    """One short line, since a note is drawn on the picture."""
    line = one_line(text)
    return line if len(line) <= QUOTED_CHARACTERS else line[:QUOTED_CHARACTERS] + "…"
