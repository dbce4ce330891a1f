"""From data and settings to a run's order, the same way for the page and the command line."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Self

from viz_transformer.data.builtin import BuiltinDataset, load_splits
from viz_transformer.data.files import ParsedFile
from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.models.entities import entity_spans
from viz_transformer.paths import short_name
from viz_transformer.strings import Message, Text
from viz_transformer.training.examples import Example, Labelled, Pair, Splits, Tagged, is_unspaced
from viz_transformer.training.runs.folder import FROM_SCRATCH, Run, run_of_model
from viz_transformer.training.runs.records import Order
from viz_transformer.training.runs.samples import make_probe
from viz_transformer.training.settings import FEW_EXAMPLES, Settings
from viz_transformer.training.splitting import hold_out, without_overlap

LABELS_NAMED = 12
MOST_EARLIER = 200
MOST_TRIED = 1_000_000  # characters; the form cannot wait for more to be tokenized
LONG_TEXT = 120  # characters; no shorter one can be too long for a model of ours


@dataclass(frozen=True)
class Dataset:
    """Examples that are ready to train on, and where they came from."""

    data: Splits
    source: Text
    notes: tuple[Message, ...] = ()
    task: BuiltinDataset | None = None
    unsplit: Sequence[Example] = ()  # if the split is ours

    @classmethod
    def of_task(cls, task: BuiltinDataset) -> Self:
        notes = (Message("builtin.model_written"),) * task.is_model_written
        return cls(load_splits(task.name), task.title, notes, task)

    @classmethod
    def of_files(cls, found: ParsedFile, source: Text, dev: ParsedFile | None = None) -> Self:
        if dev is None:
            return cls(hold_out(found.examples), source, found.notes, unsplit=found.examples)
        notes = (*found.notes, *(Message("training.held_out", note=note) for note in dev.notes))
        return cls.of_split(Splits(found.examples, dev.examples), source, notes)

    @classmethod
    def of_split(cls, given: Splits, source: Text, notes: tuple[Message, ...] = ()) -> Self:
        """Published splits often share some texts, which would flatter the score."""
        data = without_overlap(given)
        if not data.dev:
            raise InputError("training.nothing_to_score", "data")
        if shared := len(given.dev) - len(data.dev):
            notes = (*notes, Message("runs.overlap", count=shared))
        return cls(data, source, notes)

    def for_model(self, settings: Settings) -> Self:
        """As this model will get it. Raises now what the worker would raise after the queue."""
        from viz_transformer.models.loading import local_folder
        from viz_transformer.training.learners.checking import check_model

        folder = None if settings.model in FROM_SCRATCH else local_folder(settings.model)
        keeps_task = check_model(settings, folder, self.data.task, self.label_names)
        if self.shortest_pair > LONG_TEXT and self.characters < MOST_TRIED:
            check_lengths(self.data, settings, folder)
        is_few = 0 < len(self.unsplit) < FEW_EXAMPLES and self.data.task != "language_model"
        return (
            replace(self, data=Splits(self.unsplit, self.unsplit))
            if keeps_task and is_few
            else self
        )

    @property
    def holds_out(self) -> bool:
        return self.data.dev is not self.data.train

    @cached_property
    def label_names(self) -> list[str]:
        from viz_transformer.training.learners.base import labels_of

        return labels_of([*self.data.train, *self.data.dev])

    @cached_property
    def shortest_pair(self) -> int:
        """In characters, of its longer side. 0 for the other tasks, which cut a long text."""
        pairs = (e for e in self.data.train if isinstance(e, Pair))
        return min((max(len(pair.text), len(pair.target)) for pair in pairs), default=0)

    @cached_property
    def characters(self) -> int:
        """To train on. Cached like the rest, since the page asks again at every click."""
        return sum(len(example.text) for example in self.data.train)

    @cached_property
    def size(self) -> Message:
        train, dev, task = self.data.train, self.data.dev, Message(f"training.{self.data.task}")
        if not self.holds_out:
            return Message("runs.size_all", task=task, train=len(train))
        if self.data.task != "language_model":
            return Message("runs.size", task=task, train=len(train), dev=len(dev))
        held_out = sum(len(example.text) for example in dev)
        return Message("runs.size_of_text", task=task, train=self.characters, dev=held_out)

    @cached_property
    def labels(self) -> Message | None:
        examples = self.unsplit or (*self.data.train, *self.data.dev)
        counts = Counter(e.label for e in examples if isinstance(e, Labelled))
        tags = (e.tags for e in examples if isinstance(e, Tagged))
        counts.update(kind for row in tags for _, _, kind in entity_spans(row))
        named = [f"{label[:40]} ({count:,})" for label, count in counts.most_common(LABELS_NAMED)]
        listed = ", ".join(named + ["…"] * (len(counts) > LABELS_NAMED))
        return Message("runs.labels", count=len(counts), labels=listed) if counts else None

    def order(self, settings: Settings, probe: str = "", target: str = "") -> Order:
        task = self.task
        if task and task.probe and not probe.strip():
            probe, target = task.probe.text, getattr(task.probe, "target", "")
        made = make_probe(self.data, probe, target)
        metric = "exact_match" if has_short_answers(self.data) else None
        order = Order(settings, self.data.task, made, self.source, list(self.notes), metric=metric)
        if task is None:
            return replace(order, holds_out=self.holds_out)
        made = replace(made, stack=task.stack, sought=task.head_score)
        return replace(order, probe=made, lesson=task.lesson)


def with_earlier(data: Splits, base: Run | None) -> Splits:
    """With some examples of the run that made the model, so that forgetting them will show."""
    from viz_transformer.training.scoring import spread

    if base is None or (its := base.data()).task != data.task:
        return data
    parts = [its, *filter(None, [its.earlier])]
    train = [example for part in parts for example in spread(part.train, MOST_EARLIER)]
    dev = [example for part in parts for example in spread(part.dev, MOST_EARLIER)]
    return replace(data, earlier=Splits(train, dev))


def check_lengths(data: Splits, settings: Settings, folder: Path | None) -> None:
    """Raises if every pair is too long. A Hugging Face model is too slow to open for this."""
    from viz_transformer.models.loading import is_ours
    from viz_transformer.training.learners import make_learner
    from viz_transformer.training.rows import make_rows

    if settings.model in FROM_SCRATCH or (folder and is_ours(settings.model, folder)):
        make_rows(make_learner(data, settings), data.train)


def has_short_answers(data: Splits) -> bool:
    """BLEU counts runs of four words, or of four characters in Chinese."""
    targets = [example.target for example in data.dev if isinstance(example, Pair)]
    lengths = [len(target if is_unspaced(target) else target.split()) for target in targets]
    return bool(lengths) and median(lengths) < 4


def lasting_name(model: str) -> str:
    """A folder by its full path, since a run may be resumed from anywhere.

    A name that can be no model is refused here, and not after a wait in the queue.
    """
    if model in FROM_SCRATCH:
        return model
    from viz_transformer.models.loading import hub_id, own_folder

    if (entry := catalog.find(model)) and entry.inputs != ("text",):
        raise InputError("shrinking.text_only", "model", model=short_name(model))
    folder = own_folder(model)
    if folder is None:
        return hub_id(model)
    if run := run_of_model(folder):
        return run.name
    return model if model in catalog.shipped_names() else str(folder.absolute())
