"""Built-in evaluation sets, for a model whose own data is not at hand, and which suits which."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from viz_transformer.data.builtin import DATASETS, templates
from viz_transformer.models import catalog
from viz_transformer.models.base import Model
from viz_transformer.models.native.model import NativeModel
from viz_transformer.strings import Message
from viz_transformer.tasks import TASKS
from viz_transformer.tasks.tokenization import is_unspaced
from viz_transformer.training.evaluation import evenly_spaced
from viz_transformer.training.examples import Example, Passage, Splits, labels_of
from viz_transformer.training.label_matching import matching_labels
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.splitting import hold_out

MAX_EXAMPLES = 1000
MAX_GENERATED = 200
MAX_CHARACTERS = 8000  # of running text
CHUNK_CHARACTERS = 1000
T5_PREFIX = "translate English to German: "
FROM_TEMPLATES = Message("shrinking.framed")

SETS: dict[str, Callable[[], Sequence[Example]]] = {
    "chinese_to_english": templates.chinese_to_english,
    "english_to_chinese": templates.english_to_chinese,
    "requests": templates.requests,
    "names": templates.names,
    "questions": templates.questions,
    "chinese": lambda: [Passage(pair.text) for pair in templates.chinese_to_english()],
    "english": lambda: [Passage(pair.text) for pair in templates.english_to_chinese()],
    "orders": lambda: [Passage(T5_PREFIX + pair.text) for pair in templates.english_to_chinese()],
    # Sampled from the shipped model at temperature 1, after a speaker's name.
    "verse": lambda: [Passage(Path(templates.__file__).with_name("verse.txt").read_text("utf-8"))],
}


@cache
def load_set(name: str) -> Dataset:
    if name in DATASETS:
        return Dataset.from_builtin(DATASETS[name])
    note = Message("shrinking.sampled") if name == "verse" else FROM_TEMPLATES
    data = hold_out(SETS[name](), share=0.1 if name == "verse" else 0.2)
    return Dataset(data, Message(f"shrinking.set_{name}"), (note,))


def set_for(model: Model) -> Dataset:
    """One that can score the model, or else plain texts in its language."""
    if model.info.task == "question_answering":
        return load_set("questions")
    if model.info.family == "t5" and model.task.is_seq2seq:
        return load_set("orders")
    entry, is_native = catalog.find(model.info.name), isinstance(model, NativeModel)
    if isinstance(model, NativeModel):
        is_chinese = model.checkpoint.text.source.startswith("chinese")
    else:
        is_chinese = bool(entry and is_unspaced(entry.examples[0].text))
    candidates = {
        "translation": ["chinese_to_english"] if is_chinese else ["english_to_chinese"] * is_native,
        "classification": ["requests", "sentiment-zh"] if is_chinese else ["sentiment"],
        "tagging": ["names"] * is_chinese,
        "language_model": ["verse"] * (is_native and not is_chinese),
    }.get(model.info.task, [])
    fitting = (each for each in map(load_set, candidates) if can_score(model, each.data))
    return next(fitting, None) or load_set("chinese" if is_chinese else "english")


def with_model_labels(model: Model, examples: Sequence[Example]) -> list[Example]:
    """Spells each label as the model does: positive and POSITIVE are one label."""
    given = [label for label in labels_of(examples) if not label.isdigit()] if examples else []
    names = matching_labels(given, model.task.labels)  # no index, which needs a note
    return [TASKS[example.task].relabel(example, names) for example in examples]


def reads_task(model: Model, data: Splits) -> bool:
    task = TASKS[data.task]
    if not task.fits(model.task) or (data.has_pairs and not model.info.takes_pair):
        return False
    return not task.needs_chat_template or model.processor.has_chat_template


def can_score(model: Model, data: Splits) -> bool:
    """Whether the examples' labels or targets fit this model. If not, their texts still serve."""
    if not reads_task(model, data):
        return False
    labels = set(labels_of(with_model_labels(model, data.dev))) - {"O"}
    return not labels or not labels.isdisjoint(model.task.labels)


def subsample(examples: Sequence[Example], share: float = 1.0) -> list[Example]:
    """Evenly spaced examples, few enough to be scored dozens of times."""
    if not isinstance(examples[0], Passage):
        limit = MAX_GENERATED if TASKS[examples[0].task].generates else MAX_EXAMPLES
        return evenly_spaced(examples, round(limit * share))
    chunks = chunked(examples, CHUNK_CHARACTERS)
    characters = sum(len(chunk.text) for chunk in chunks)
    return evenly_spaced(chunks, max(1, round(share * MAX_CHARACTERS * len(chunks) / characters)))


def chunked(passages: Sequence[Any], size: int) -> list[Example]:
    starts = ((passage, i) for passage in passages for i in range(0, len(passage.text), size))
    return [replace(passage, text=passage.text[i : i + size]) for passage, i in starts]
