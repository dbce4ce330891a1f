"""The block that only this page has. It is painted by ui/static/numbers.js."""

from collections.abc import Sequence
from dataclasses import dataclass

from viz_transformer.ui.components.blocks import Control


@dataclass(frozen=True)
class Numbers(Control):
    """A small matrix of whole numbers to edit. Its value lists them row by row, with commas."""

    kind = "numbers"
    is_typed = True
    rows: Sequence[str]
    columns: int
    largest: int
