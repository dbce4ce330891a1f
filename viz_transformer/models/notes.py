"""What a picture must say about how its text was read."""

from collections.abc import Iterable, Sequence

from viz_transformer.strings import Message
from viz_transformer.trace import Stack, Token

QUOTED_CHARACTERS = 60


def reading_notes(
    text: str, tokens: Sequence[Token], stacks: Iterable[Stack] = ()
) -> list[Message]:
    notes = []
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
