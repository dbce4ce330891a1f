"""The kinds of block that only this page has. Each is painted by views/web/<kind>.js."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from latex2mathml.converter import convert

from viz_transformer.ui.components.blocks import Block, Control

mathml = cache(convert)


@dataclass(frozen=True)
class Formula(Block):
    """It reaches the page as markup, so `latex` must never hold a user's text."""

    kind = "formula"
    latex: str

    def wire(self) -> dict[str, object]:
        return {"parts": [mathml(part, display="block") for part in self.latex.split(r"\quad")]}


@dataclass(frozen=True)
class Numbers(Control):
    """A small matrix of whole numbers to edit. Its value lists them row by row, with commas."""

    kind = "numbers"
    is_typed = True
    rows: Sequence[str]
    columns: int
    largest: int
