"""What a picture must say about how its text was read."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from viz_transformer.models import catalog
from viz_transformer.models.info import ModelInfo
from viz_transformer.models.scripts import Script, unknown_script, unreadable_script
from viz_transformer.strings import Message
from viz_transformer.trace import Stack, Token

QUOTED_CHARACTERS = 60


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
        return Message("notes.wrong_script", problem=self.problem, better=self.better.short_name)


def wrong_script(info: ModelInfo, text: str, tokens: Sequence[Token]) -> WrongScript | None:
    entry = catalog.find(info.name)
    known = entry.scripts if entry else info.scripts
    script = unreadable_script(text, tokens) if known is None else unknown_script(text, known)
    return script and WrongScript(info.name, info.task, script)


def reading_notes(
    info: ModelInfo, text: str, tokens: Sequence[Token], stacks: Iterable[Stack] = ()
) -> list[Message]:
    notes = [wrong.note] if (wrong := wrong_script(info, text, tokens)) else []
    read = "".join(token.text for token in tokens).strip()
    if "".join(read.casefold().split()) != "".join(text.casefold().split()):
        notes.append(Message("notes.read_as", text=shortened(read)))
    seen = [*tokens, *(key for stack in stacks for key in stack.keys)]
    unknown = {token.label: None for token in seen if token.unknown}
    unknown.pop("<unk>", None)  # the model wrote it itself
    if unknown:
        notes.append(Message("notes.unknown_tokens", tokens=shortened(" ".join(unknown))))
    return notes


def one_line(text: str) -> str:
    return " ".join(text.split())


def shortened(text: str) -> str:
    """One short line, since a note is drawn on the picture."""
    line = one_line(text)
    return line if len(line) <= QUOTED_CHARACTERS else line[:QUOTED_CHARACTERS] + "…"
