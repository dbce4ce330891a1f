"""Maps a picture's rows and columns to token positions, which hiding and merging leave alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.trace import Token, check_position
from viz_transformer.views.builders.captions import token_axis, token_label
from viz_transformer.views.specs.base import Axis


@dataclass(frozen=True)
class TokenPositions:
    """One axis. A `query` or a `key` in an address is a position among the model's own tokens."""

    name: str  # "query" or "key"
    tokens: Sequence[Token]  # all that the model has
    shown: Sequence[Sequence[int]]  # for each row or column, the positions that it stands for

    @classmethod
    def of(cls, name: str, tokens: Sequence[Token]) -> Self:
        return cls(name, tokens, [(position,) for position in range(len(tokens))])

    def keeping(self, indices: Sequence[int]) -> Self:
        return replace(self, shown=[self.shown[index] for index in indices])

    def merged(self, starts: Sequence[int]) -> Self:
        words = (self.shown[a:b] for a, b in pairwise([*starts, len(self.shown)]))
        return replace(self, shown=[[p for piece in word for p in piece] for word in words])

    def index(self, position: int) -> int:
        """The row or column that shows this token."""
        name = self.name
        check_position(name, position, len(self.tokens))
        for index, positions in enumerate(self.shown):
            if position in positions:
                return index
        token = token_label(self.tokens[position])
        raise InputError("picture.marked_is_hidden", name, name=name, index=position, token=token)

    def axis(self, tokens: Sequence[Token], title: Message) -> Axis:
        """A merged word is named by its first piece."""
        axis, is_whole = token_axis(tokens, title), len(self.shown) == len(self.tokens)
        return axis if is_whole else replace(axis, positions=[each[0] for each in self.shown])
