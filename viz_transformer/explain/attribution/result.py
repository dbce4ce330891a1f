"""`Attribution`, what `Model.attribute` returns, and the `Comparison` of methods in it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from viz_transformer.explain.result import Result
from viz_transformer.strings import Message
from viz_transformer.trace import Floats, Photo, Token


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several methods on one output, and how faithful each is on this input."""

    scores: Mapping[str, Floats]  # method → (input,)
    removed: list[int]  # how many tokens are gone at each point of a curve
    curves: Mapping[str, Floats]  # method, or "random" → the output's probability at each point
    completeness_error: float | None = None  # of integrated gradients

    @property
    def areas(self) -> dict[str, float]:
        """The mean height of each curve. The lowest is the most faithful."""
        widths = np.diff(self.removed) / max(self.removed[-1], 1)
        return {
            name: float(widths @ (curve[1:] + curve[:-1]) / 2)
            for name, curve in self.curves.items()
        }


@dataclass(frozen=True, eq=False, repr=False)
class Attribution(Result):
    kind = "attribution"
    model: str
    method: str
    tokens: tuple[Token, ...]
    outputs: list[str]
    scores: Floats  # (output, input); positive supports the output
    values: Floats  # (output,): the log-odds that the scores explain, or a regression's number
    probabilities: Floats | None  # (output,); in a contrast, as if there were no third option
    against: list[str]  # for each output, or empty without a contrast
    written: tuple[Token, ...] = ()  # the generated tokens, up to the last output
    # Of integrated gradients, (output,): the scores' sum, less the change from the baseline.
    completeness_error: Floats | None = None
    output: int = 0  # the one that the pictures show, and that `comparison` is about
    comparison: Comparison | None = None
    photo: Photo | None = None
    notes: tuple[Message, ...] = ()

    @property
    def inputs(self) -> list[str]:
        return [token.label for token in self.tokens]

    def __repr__(self) -> str:
        row = self.scores[self.output]
        top = ", ".join(f"{self.inputs[i]!r} {row[i]:+.3g}" for i in np.argsort(-np.abs(row))[:5])
        return f"Attribution({self.outputs[self.output]!r} by {self.method}: {top})"
