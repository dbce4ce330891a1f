"""A text whose tokens are shaded by their scores, once for each row of scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viz_transformer.strings import Language, Text, render
from viz_transformer.trace import Floats
from viz_transformer.views.specs.base import Axis, Picture
from viz_transformer.views.specs.colours import Levels, Scale
from viz_transformer.views.specs.matrix import Matrix
from viz_transformer.views.text import format_number


@dataclass(frozen=True, kw_only=True, eq=False)
class ShadedText(Picture):
    """A lone row prints its numbers. Several are named, and each has a scale of its own."""

    kind = "shaded"
    derived = ("levels", "numbers")
    values: Floats  # (row, token)
    tokens: Axis
    scale: Scale  # with several rows, of each value as a share of its row's largest
    names: Sequence[Text] = ()
    details: Sequence[Text] = ()  # in small print, under each name

    @property
    def levels(self) -> Levels:
        largest = np.abs(self.values).max(axis=1, keepdims=True) if self.names else 1
        return self.scale.levels(self.values / np.where(largest > 0, largest, 1))

    @property
    def numbers(self) -> list[list[str]]:
        """With two or three digits of the largest in each row."""
        sizes = np.abs(self.values).max(axis=1).clip(1e-4, 10)
        decimals = np.where(sizes < 1, 1 - np.floor(np.log10(sizes)), 2 - (sizes == 10)).astype(int)
        return [
            [format_number(value, f".{count}f") for value in row]
            for row, count in zip(self.values.tolist(), decimals, strict=True)
        ]

    def as_matrix(self, language: Language) -> Matrix:
        return Matrix(
            title=self.title,
            subtitle=self.subtitle,
            values=self.values,
            rows=Axis([render(name, language) for name in self.names or [self.title]]),
            columns=self.tokens,
            scale=self.scale,
        )
