"""A dataset: examples of one task, split into those to train on and those held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from viz_transformer.errors import InputError
from viz_transformer.tasks import TASKS
from viz_transformer.tasks.causal_lm import Passage
from viz_transformer.tasks.classification import Labelled
from viz_transformer.tasks.seq2seq import Pair
from viz_transformer.tasks.tagging import Tagged

LONGEST_CHUNK = 250_000  # characters

Example = Pair | Labelled | Tagged | Passage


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


def labels_of(examples: Sequence[Example]) -> list[str]:
    return TASKS[examples[0].task].labels_of(examples)


def check_labels(labels: list[str]) -> list[str]:
    if len(labels) == 1:
        raise InputError("training.one_label", "data", label=labels[0])
    return labels


def in_chunks(examples: Sequence[Example]) -> Iterator[Example]:
    """A tokenizer takes some hundred bytes for each character that it is given at once."""
    for example in examples:
        if isinstance(example, Passage) and len(example.text) > LONGEST_CHUNK:
            starts = range(0, len(example.text), LONGEST_CHUNK)
            yield from (Passage(example.text[start : start + LONGEST_CHUNK]) for start in starts)
        else:
            yield example
