"""The interface between a task and a tokenizer, and the rows of ids that training reads."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.trace import Token

IGNORED = -100  # in place of a label: padding, or a token that has none
UNKNOWN_LABEL = -1  # a label that the model cannot give, so it is always wrong
UNSPACED = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")

IdArray = NDArray[np.int64]
Messages = list[dict[str, str]]  # each with a role and a content, as in transformers


@dataclass(frozen=True)
class PairToken(Token):
    """A token of a sentence pair."""

    second: bool = False  # part of the second text, or added after it
    type_id: int = 0  # for the networks that embed which text a token belongs to


class Encoding(NamedTuple):
    """Of one text or of a pair. Where there is a pair, `text` and `offsets` are the second's."""

    text: str  # as the model reads it, after normalization
    ids: IdArray  # with the special tokens
    offsets: Sequence[tuple[int, int]] = ()  # each token's span of `text`; empty if it takes no tag
    is_special: Any = ()  # for each token, whether the tokenizer added it
    type_ids: IdArray | None = None  # the segment of each token, for a model that embeds that

    def text_positions(self) -> list[range]:
        """Where each text lies between the special tokens."""
        edges = np.flatnonzero(
            np.diff(np.asarray(self.is_special, int), prepend=1, append=1)
        ).tolist()
        return list(map(range, edges[::2], edges[1::2]))

    def windows(self, limit: int, overlap: int) -> list[list[int]]:
        texts = self.text_positions()
        return sliding_windows(len(self.ids), texts[-1], limit, overlap) if texts else []

    def row(self, positions: Any, labels: NDArray[Any]) -> "Row":
        """With only the tokens at these positions."""
        types = None if self.type_ids is None else self.type_ids[positions]
        return Row(self.ids[positions], labels, types)


class Row(NamedTuple):
    inputs: IdArray
    labels: NDArray[Any]  # such as a class, a tag for each token, or the tokens to generate
    type_ids: IdArray | None = None

    @property
    def size(self) -> int:
        return max(len(self.inputs), len(self.labels))


class EncodedExample(NamedTuple):
    text: str  # after normalization
    rows: Sequence[Row]  # none if the example cannot be used, several for a long passage
    is_truncated: bool = False


class TextProcessor(ABC):
    """A tokenizer as the rest of the package sees it, be it ours or one of transformers'."""

    pad_id: int
    unknown: int | None  # the id of <unk>, which a tokenizer of bytes lacks
    special: set[int]  # the ids of padding, [CLS] and the like
    has_chat_template = False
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
    def encode_batch(
        self, texts: Sequence[str], pairs: Sequence[str] = (), with_offsets: bool = False
    ) -> list[Encoding]:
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

    def chat_prompt(self, messages: Messages) -> str:
        """The conversation in the model's chat template, ready for the assistant's turn."""
        raise InputError("training.no_chat_template", "model")

    def encode_chat(self, messages: Messages) -> tuple[IdArray, NDArray[np.bool_]]:
        """The ids of a whole conversation, and which of them the assistant generates."""
        raise InputError("training.no_chat_template", "model")


def sliding_windows(length: int, text: range, limit: int, overlap: int) -> list[list[int]]:
    """The positions of each window of at most `limit` tokens: a part of `text`, and all the rest.

    With room for 4 and an overlap of 1, a b c d e f g gives a b c d and d e f g.
    """
    room = limit - (length - len(text))
    if room < 1:
        return []
    overlap = min(overlap, room // 2)
    starts = range(0, max(len(text) - overlap, 1), room - overlap)
    return [[*range(text.start), *text[i : i + room], *range(text.stop, length)] for i in starts]


def characters_before(text: str) -> list[int]:
    """For each offset, the characters before it other than spaces, which normalization may move."""
    return [0, *accumulate(not character.isspace() for character in text)]


def is_unspaced(text: str) -> bool:
    """True when at least a fifth of the characters are Chinese or Japanese."""
    return 5 * len(UNSPACED.findall(text)) >= len(text)
