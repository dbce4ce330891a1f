"""`Dataset`, the examples for a run, and what follows from them: its configuration and its base.

The Train page and the command line both start from here.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, zip_longest
from pathlib import Path
from statistics import median
from typing import Self, cast

from viz_transformer.data.builtin import CHAT_MODEL, BuiltinDataset, load_splits
from viz_transformer.data.files import ParsedFile
from viz_transformer.errors import InputError
from viz_transformer.models.catalog import Script, shipped_names
from viz_transformer.models.input_warnings import script_shares
from viz_transformer.models.loading import is_native_format, local_folder
from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS, Task
from viz_transformer.tasks.iob import entity_spans
from viz_transformer.tasks.tokenization import TextProcessor, is_unspaced
from viz_transformer.trace import Token
from viz_transformer.training.batches import encode
from viz_transformer.training.evaluation import evenly_spaced
from viz_transformer.training.examples import (
    Conversation,
    Example,
    Labelled,
    LabelledPair,
    MultiLabelled,
    Pair,
    Passage,
    Splits,
    Tagged,
    labels_of,
)
from viz_transformer.training.learners import check_model, make_learner
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import FROM_SCRATCH, RunConfig
from viz_transformer.training.runs.samples import make_probe
from viz_transformer.training.settings import FEW_EXAMPLES, Settings
from viz_transformer.training.splitting import hold_out, without_overlap

MAX_LABELS_NAMED = 12
MAX_BASE_EXAMPLES = 200
MAX_CHECKED_CHARACTERS = 1_000_000  # the form cannot wait for more to be tokenized
LONG_TEXT = 120  # characters; no shorter text can be too long for a native model
SCRIPT_EXAMPLES = 200  # that are read to tell the data's script
MAX_HUB_EXAMPLES = 5000  # on a CPU, a Hub model would need hours for more

# By (task, the script of the texts, that of the targets).
SUGGESTED_BASES: dict[tuple[str, Script | None, Script | None], str] = {
    ("translation", "chinese", "latin"): "zh-en",
    ("translation", "chinese", "chinese"): "zh-en",
    ("translation", "latin", "chinese"): "en-zh",
    ("translation", "latin", "latin"): "google-t5/t5-small",
    ("classification", "chinese", None): "intent-zh",
    ("classification", "latin", None): "en-zh",  # its encoder was trained on English
    ("tagging", "chinese", None): "ner-zh",
    ("tagging", "latin", None): "dslim/bert-base-NER",
    ("language_model", "latin", None): "shakespeare",
    ("multi_label", "chinese", None): "intent-zh",
    ("multi_label", "latin", None): "en-zh",
    # No shipped model has read a pair of texts.
    ("pair_classification", "chinese", None): "google-bert/bert-base-chinese",
    ("pair_classification", "latin", None): "google-bert/bert-base-uncased",
    ("regression", "chinese", None): "google-bert/bert-base-chinese",
    ("regression", "latin", None): "google-bert/bert-base-uncased",
    ("question_answering", "chinese", None): "google-bert/bert-base-chinese",
    ("question_answering", "latin", None): "distilbert/distilbert-base-cased-distilled-squad",
}


@dataclass(frozen=True)
class Dataset:
    """A training and a validation set, and where they came from."""

    data: Splits
    name: Text
    notes: tuple[Message, ...] = ()
    builtin: BuiltinDataset | None = None
    unsplit: Sequence[Example] = ()  # all examples, if they came without a validation set

    @classmethod
    def from_builtin(cls, builtin: BuiltinDataset) -> Self:
        notes = (Message("builtin.model_written"),) * builtin.is_model_written
        return cls(load_splits(builtin.name), builtin.title, notes, builtin)

    @classmethod
    def from_files(cls, train: ParsedFile, name: Text, dev: ParsedFile | None = None) -> Self:
        if dev is None:
            return cls(hold_out(train.examples), name, train.notes, unsplit=train.examples)
        notes = (*train.notes, *(Message("training.held_out", note=note) for note in dev.notes))
        return cls.from_splits(Splits(train.examples, dev.examples), name, notes)

    @classmethod
    def from_splits(cls, splits: Splits, name: Text, notes: tuple[Message, ...] = ()) -> Self:
        """Removes leakage: published splits often share texts, which would inflate the score."""
        data = without_overlap(splits)
        if not data.dev:
            raise InputError("training.nothing_to_score", "data")
        if shared := len(splits.dev) - len(data.dev):
            notes = (*notes, Message("runs.overlap", count=shared))
        return cls(data, name, notes)

    def for_model(self, settings: Settings) -> Self:
        """As this model will get it. Raises now what the worker would raise after the queue."""
        folder = None if settings.model in FROM_SCRATCH else local_folder(settings.model)
        keeps_task = check_model(settings, folder, self.data.task, self.label_names)
        # Raise if every pair is too long. A Hugging Face model is too slow to load for this.
        may_be_long = self.shortest_pair > LONG_TEXT and self.characters < MAX_CHECKED_CHARACTERS
        is_preset = settings.model in FROM_SCRATCH
        if may_be_long and (is_preset or (folder and is_native_format(settings.model, folder))):
            encode(make_learner(self.data, settings), self.data.train)
        if folder and self.task.needs_chat_template:
            self.loss_tokens(settings.model)
        is_few = 0 < len(self.unsplit) < FEW_EXAMPLES and self.can_be_memorised
        if keeps_task and is_few:
            return replace(self, data=Splits(self.unsplit, self.unsplit))
        return self

    def limited(self, count: int | None) -> Self:
        """With at most `count` training examples, taken from each class in turn."""
        if count is not None and count < 1:
            expected = Message("errors.expected_at_least", ge=1)
            raise InputError(
                "errors.bad_setting", "examples", name="examples", value=count, expected=expected
            )
        train = self.data.train
        if count and count < len(train):
            classes = defaultdict(list)
            for example in random.Random(0).sample(train, len(train)):
                classes[tuple(labels_of([example]))].append(example)
            train = [*filter(None, chain.from_iterable(zip_longest(*classes.values())))][:count]
        return replace(self, data=Splits(train, self.data.dev), unsplit=())

    def loss_tokens(self, model: str) -> list[tuple[Token, bool]]:
        """The first chat in that model's template, and whether the loss counts each token.

        Empty if the model is not downloaded yet.
        """
        if (folder := local_folder(model)) is None:
            return []
        processor, chat = chat_processor(model, folder), cast(Conversation, self.data.train[0])
        ids, is_counted = processor.encode_chat(chat.messages)
        return list(zip(processor.tokens_of_ids(ids.tolist()), is_counted.tolist(), strict=True))

    @property
    def is_running_text(self) -> bool:
        return isinstance(self.data.train[0], Passage)

    @property
    def can_be_memorised(self) -> bool:
        """Whether the user may want each example learnt, and not a style or a language."""
        return not (self.is_running_text or self.task.continues_text)

    @property
    def task(self) -> Task:
        return TASKS[self.data.task]

    @property
    def holds_out(self) -> bool:
        return self.data.dev is not self.data.train

    @cached_property
    def label_names(self) -> list[str]:
        """Cached like the rest, since the page asks again at every click."""
        return labels_of([*self.data.train, *self.data.dev])

    @cached_property
    def shortest_pair(self) -> int:
        """In characters, of its longer side. 0 for the other tasks, which truncate a long text."""
        pairs = (e for e in self.data.train if isinstance(e, Pair))
        return min((max(len(pair.text), len(pair.target)) for pair in pairs), default=0)

    @cached_property
    def characters(self) -> int:
        return sum(map(len, self.data.texts()))

    @cached_property
    def size_summary(self) -> Message:
        train, dev, task = self.data.train, self.data.dev, Message(f"training.{self.data.task}")
        if not self.holds_out:
            return Message("runs.size_all", task=task, train=len(train))
        if not self.is_running_text:
            return Message("runs.size", task=task, train=len(train), dev=len(dev))
        held_out = sum(len(example.text) for example in dev)
        return Message("runs.size_of_text", task=task, train=self.characters, dev=held_out)

    @cached_property
    def label_summary(self) -> Message | None:
        examples = self.unsplit or (*self.data.train, *self.data.dev)
        counts = Counter(e.label for e in examples if isinstance(e, Labelled | LabelledPair))
        counts.update(label for e in examples if isinstance(e, MultiLabelled) for label in e.labels)
        tags = (e.tags for e in examples if isinstance(e, Tagged))
        counts.update(kind for row in tags for _, _, kind in entity_spans(row))
        named = [f"{label[:40]} ({n:,})" for label, n in counts.most_common(MAX_LABELS_NAMED)]
        listed = ", ".join(named + ["…"] * (len(counts) > MAX_LABELS_NAMED))
        if not counts:
            return self.task.describe(examples)
        return Message("runs.labels", count=len(counts), labels=listed)

    def run_config(
        self, settings: Settings, probe_text: str = "", target: str = "", pair: str = ""
    ) -> RunConfig:
        builtin, data = self.builtin, self.data
        if builtin and builtin.probe and not probe_text.strip():
            probe_text, target = builtin.probe.text, getattr(builtin.probe, "target", "")
        probe = make_probe(data, probe_text, target, pair)
        metric = "exact_match" if has_short_targets(data) else None
        config = RunConfig(settings, data.task, probe, self.name, list(self.notes), metric=metric)
        if builtin is None:
            return replace(config, holds_out=self.holds_out)
        probe = replace(probe, stack=builtin.stack, head_score=builtin.head_score)
        return replace(config, probe=probe, lesson=builtin.lesson)


@lru_cache(2)  # the form asks at every click
def chat_processor(model: str, folder: Path) -> TextProcessor:
    from viz_transformer.models.hf import read_folder
    from viz_transformer.models.hf.chat import ChatTokenizer

    with read_folder.as_input_errors(model, "hub.damaged"):
        tokenizer = read_folder.read_tokenizer(model, folder)
    if not tokenizer.chat_template:
        raise InputError("training.no_chat_template", "model")
    return ChatTokenizer(tokenizer)


def has_short_targets(data: Splits) -> bool:
    """BLEU counts 4-grams, of words or of Chinese characters, so it is 0 for shorter targets."""
    targets = [example.target for example in data.dev if isinstance(example, Pair)]
    lengths = [len(target if is_unspaced(target) else target.split()) for target in targets]
    return bool(lengths) and median(lengths) < 4


def with_base_examples(data: Splits, base: Run | None) -> Splits:
    """Adds some examples of the run that made the base model, so that forgetting them will show."""
    if base is None or (its := base.data()).task != data.task:
        return data
    parts = [its, *filter(None, [its.earlier])]
    train = [example for part in parts for example in evenly_spaced(part.train, MAX_BASE_EXAMPLES)]
    dev = [example for part in parts for example in evenly_spaced(part.dev, MAX_BASE_EXAMPLES)]
    return replace(data, earlier=Splits(train, dev))


def suggested_base(data: Splits) -> str | None:
    """A pretrained model for the task and script. None if there is none, as for digits."""
    if TASKS[data.task].needs_chat_template:
        return CHAT_MODEL
    examples = data.train[:: max(1, len(data.train) // SCRIPT_EXAMPLES)]
    texts, targets = [e.text for e in examples], [e.target for e in examples if isinstance(e, Pair)]
    model = SUGGESTED_BASES.get((data.task, main_script(texts), main_script(targets)))
    return None if model not in shipped_names() and len(data.train) > MAX_HUB_EXAMPLES else model


def main_script(texts: Sequence[str]) -> Script | None:
    """None if the texts are mostly digits and signs."""
    joined = "".join(text[:2000] for text in texts).replace(" ", "")
    is_wordy = 2 * sum(map(str.isalpha, joined)) > len(joined)
    return next(iter(script_shares(joined)), None) if is_wordy else None
