"""Every sentence that a user reads, in English and Chinese.

The key "errors.empty_text" names the table [empty_text] of errors.toml in this folder.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

Language = Literal["en", "zh"]


@cache
def area_strings(area: str) -> dict[str, dict[Language, str]]:
    return tomllib.loads((files(__name__) / f"{area}.toml").read_text(encoding="utf-8"))


class Message:
    """A sentence whose language is chosen when it is shown. Its values may be messages too."""

    def __init__(self, key: str, /, **values: object) -> None:
        self.key, self.values = key, values

    def render(self, language: Language = "en") -> str:
        area, name = self.key.split(".")
        values = {
            field: value.render(language) if isinstance(value, Message) else value
            for field, value in self.values.items()
        }
        return area_strings(area)[name][language].format(**values)

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"Message({self.render()!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.key, self.values) == (other.key, other.values)

    def __hash__(self) -> int:
        return hash(self.key)


Text = str | Message  # a plain string is the user's own text or a symbol, and is never translated


def render(text: Text, language: Language) -> str:
    return text.render(language) if isinstance(text, Message) else text
