"""What every model offers, whoever built it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.nn import Observer
from viz_transformer.trace import Task, Trace

MAX_CHARACTERS = 20_000  # refused before tokenizing, so that a pasted book costs nothing


@dataclass(frozen=True)
class Info:
    name: str
    task: Task
    stacks: Mapping[str, tuple[int, int]]  # stack → (layers, heads)
    max_length: int
    nbytes: int  # of the weights in memory


class Model(ABC):
    info: Info

    @abstractmethod
    def trace(
        self,
        text: str,
        *,
        pair: str | None = None,
        target: str | Sequence[int] | None = None,
        ablate: Iterable[tuple[str, int, int]] = (),
        capture: bool | Collection[str] = False,
        observers: Sequence[Observer] = (),
    ) -> Trace:
        """Run the model on `text` and record every head.

        `target`, as text or token ids, replaces a translator's own output or continues a language
        model's text. `ablate` switches (stack, layer, head) off. `capture` keeps intermediates
        too: all, or those named. `observers` may change them on their way.
        """

    @abstractmethod
    def predict(self, texts: Sequence[str], beams: int = 1) -> list[Any]:
        """A translation, continuation, label or entity list for each text."""

    def check_text(self, text: str, field: str = "text") -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                "errors.too_many_characters", field, characters=len(text), limit=MAX_CHARACTERS
            )
        if not text.strip():
            raise InputError("errors.empty_text", field)
        if re.search("[\ud800-\udfff]", text):
            raise InputError("errors.broken_character", field)

    def check_length(self, tokens: int, field: str = "text") -> None:
        if tokens > self.info.max_length:
            raise InputError(
                "errors.too_long",
                field,
                tokens=tokens,
                model=self.info.name,
                limit=self.info.max_length,
            )
