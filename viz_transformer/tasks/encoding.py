"""The interface between a task and a tokenizer, and the rows of ids that training reads."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from viz_transformer.strings import Message
from viz_transformer.trace import Token

IGNORED = -100  # in place of a label: padding, or a token that has none
UNKNOWN_LABEL = -1  # a label that the model cannot give, so it is always wrong
UNSPACED = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")

IdArray = NDArray[np.int64]


class Encoding(NamedTuple):
    text: str  # as the model reads it, after normalization
    ids: IdArray  # with the special tokens
    offsets: Sequence[tuple[int, int]] = ()  # each token's span of `text`; empty if it takes no tag


class Row(NamedTuple):
    inputs: IdArray
    labels: IdArray  # the target's tokens, one class, a tag for each token, or each next token


class EncodedExample(NamedTuple):
    text: str  # after normalization
    rows: Sequence[Row]  # none if the example cannot be used, several for a long passage
    is_truncated: bool = False


class TextProcessor(ABC):
    """A tokenizer as the rest of the package sees it, be it ours or one of transformers'."""

    pad_id: int
    prompt_notes: tuple[Message, ...] = ()  # what a picture must say about `prompt`

    def __deepcopy__(self, memo: object) -> Self:
        """Training changes nothing here, so copies of a model share one."""
        return self

    @abstractmethod
    def tokenize(self, text: str, pair: str | None = None) -> list[Token]:
        """The readable tokens that the network gets, special ones included."""

    @abstractmethod
    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]:
        """Readable tokens for ids that the model generated."""

    @abstractmethod
    def target_tokens(self, text: str, with_special_tokens: bool) -> list[Token]:
        """The tokens that a decoder would generate for `text`."""

    @abstractmethod
    def encode_batch(self, texts: Sequence[str], with_offsets: bool = False) -> list[Encoding]:
        """The ids of `tokenize` for many texts, without the cost of making them readable."""

    @abstractmethod
    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of `target_tokens` for many texts, with the special tokens."""

    def prefix_ids(self, prefix: str) -> tuple[int, ...]:
        """The first ids of an output that begins with `prefix`."""
        return tuple(token.id for token in self.target_tokens(prefix, with_special_tokens=False))

    def normalize(self, text: str) -> str:
        return text

    def prompt(self, text: str) -> str:
        """What a model generates from. Only a chat model's is more than `text` itself."""
        return text


def is_unspaced(text: str) -> bool:
    """True when at least a fifth of the characters are Chinese or Japanese."""
    return 5 * len(UNSPACED.findall(text)) >= len(text)
