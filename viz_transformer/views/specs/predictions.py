"""A table of tokens with their probabilities, such as the logit lens."""

from collections.abc import Sequence
from dataclasses import dataclass

from viz_transformer.strings import Text
from viz_transformer.views.specs.base import Axis, Picture


@dataclass(frozen=True)
class TokenPrediction:
    text: str
    probability: float  # drawn as a bar
    detail: str  # the probability as text
    is_marked: bool
    option: int  # its id, for a click
    top: Sequence[tuple[str, str]]  # (text, detail) of it and its runners-up, shown on pointing


@dataclass(frozen=True, kw_only=True, eq=False)
class PredictionTable(Picture):
    kind = "predictions"
    rows: Sequence[Text]
    columns: Axis
    cells: Sequence[Sequence[TokenPrediction]]  # (row, column)
    column: int | None = None  # the chosen one
    marking: Text  # what a marked cell means, for a saved figure
