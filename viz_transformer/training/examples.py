"""A dataset: examples of one task, split into those to train on and those held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.tasks import TASKS
from viz_transformer.tasks.causal_lm import Passage
from viz_transformer.tasks.chat import Conversation
from viz_transformer.tasks.classification import Labelled
from viz_transformer.tasks.masked_lm import MaskedPassage
from viz_transformer.tasks.multi_label import MultiLabelled
from viz_transformer.tasks.question_answering import Question
from viz_transformer.tasks.regression import Scored
from viz_transformer.tasks.sentence_pair import LabelledPair
from viz_transformer.tasks.seq2seq import Pair
from viz_transformer.tasks.tagging import Tagged

MAX_CHUNK = 250_000  # characters

Example = (
    Pair
    | Labelled
    | LabelledPair
    | Scored
    | MultiLabelled
    | Tagged
    | Question
    | Passage
    | MaskedPassage
    | Conversation
)


@dataclass(frozen=True)
class Splits:
    """`splitting.hold_out` makes this from a single list."""

    train: Sequence[Example]
    dev: Sequence[Example]
    earlier: "Splits | None" = None  # some of what the model was fine-tuned on before

    @property
    def task(self) -> str:
        return self.train[0].task

    def labels(self) -> list[str]:
        """Those that a task head needs."""
        return check_labels(labels_of([*self.train, *self.dev]))

    def head_settings(self) -> dict[str, Any]:
        return TASKS[self.task].head_settings([*self.train, *self.dev])

    @property
    def has_pairs(self) -> bool:
        return bool(getattr(self.train[0], "pair", ""))

    def texts(self) -> Iterator[str]:
        """All that a model in training reads as its input."""
        for example in in_chunks(self.train):
            pair = [example.pair] if hasattr(example, "pair") else []
            yield from getattr(example, "contents", [example.text, *pair])


def labels_of(examples: Sequence[Example]) -> list[str]:
    return TASKS[examples[0].task].labels_of(examples)


def check_labels(labels: list[str]) -> list[str]:
    if len(labels) == 1:
        raise InputError("training.one_label", "data", label=labels[0])
    return labels


def in_chunks(examples: Sequence[Example]) -> Iterator[Example]:
    """A tokenizer takes some hundred bytes for each character that it is given at once."""
    for example in examples:
        if isinstance(example, Passage) and len(example.text) > MAX_CHUNK:
            starts = range(0, len(example.text), MAX_CHUNK)
            yield from (replace(example, text=example.text[i : i + MAX_CHUNK]) for i in starts)
        else:
            yield example
