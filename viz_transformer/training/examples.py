"""What a model learns from: one kind of example for each task."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

TrainingTask = Literal["translation", "classification", "tagging", "language_model"]

LONGEST_PIECE = 250_000  # characters
UNSPACED = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")


@dataclass(frozen=True)
class Pair:
    """A text and what to write for it."""

    task: ClassVar[TrainingTask] = "translation"
    text: str
    target: str


@dataclass(frozen=True)
class Labelled:
    task: ClassVar[TrainingTask] = "classification"
    text: str
    label: str


@dataclass(frozen=True)
class Tagged:
    """A sentence with an IOB2 tag for each word."""

    task: ClassVar[TrainingTask] = "tagging"
    words: tuple[str, ...]
    tags: tuple[str, ...]
    unspaced: bool = field(default=False, kw_only=True)  # even if it is mostly in Latin letters

    @property
    def text(self) -> str:
        """The sentence as people would type it: Chinese has no spaces between its words."""
        joined = "".join(self.words)
        return joined if self.unspaced or is_unspaced(joined) else " ".join(self.words)


@dataclass(frozen=True)
class Passage:
    """Running text of any length. A language model never reads across two passages."""

    task: ClassVar[TrainingTask] = "language_model"
    text: str


Example = Pair | Labelled | Tagged | Passage


@dataclass(frozen=True)
class Splits:
    """Examples of one kind. `splitting.hold_out` makes this from a single list."""

    train: Sequence[Example]
    dev: Sequence[Example]
    earlier: "Splits | None" = None  # some of what the model was fine-tuned on before

    @property
    def task(self) -> TrainingTask:
        return self.train[0].task


def in_pieces(examples: Sequence[Example]) -> Iterator[Example]:
    """A tokenizer takes some hundred bytes for each character that it is given at once."""
    for example in examples:
        if isinstance(example, Passage) and len(example.text) > LONGEST_PIECE:
            starts = range(0, len(example.text), LONGEST_PIECE)
            yield from (Passage(example.text[start : start + LONGEST_PIECE]) for start in starts)
        else:
            yield example


def is_unspaced(text: str) -> bool:
    """True when at least a fifth of the characters are Chinese or Japanese."""
    return 5 * len(UNSPACED.findall(text)) >= len(text)
