"""The examples that a model is scored on, and which of them suit which model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from viz_transformer.data.builtin import DATASETS, templates
from viz_transformer.data.files import ParsedFile
from viz_transformer.models import catalog
from viz_transformer.models.base import Model
from viz_transformer.models.native.base import OwnModel
from viz_transformer.strings import Message
from viz_transformer.training.examples import Example, Passage, Splits, is_unspaced
from viz_transformer.training.label_matching import matching_labels, renamed
from viz_transformer.training.learners.base import labels_of
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.orders import Dataset
from viz_transformer.training.runs.records import Method
from viz_transformer.training.scoring import spread
from viz_transformer.training.splitting import hold_out

MOST_EXAMPLES = 1000
MOST_TRANSLATIONS = 200
MOST_CHARACTERS = 8000  # of running text
PIECE = 1000
T5_ORDER = "translate English to German: "
FRAMED = Message("shrinking.framed")
RANKING_SHARE = 0.6  # of these limits, for ranking heads, since a backward pass costs more

SETS: dict[str, Callable[[], Sequence[Example]]] = {
    "chinese_to_english": templates.chinese_to_english,
    "english_to_chinese": templates.english_to_chinese,
    "requests": templates.requests,
    "names": templates.names,
    "questions": templates.questions,
    "chinese": lambda: [Passage(pair.text) for pair in templates.chinese_to_english()],
    "english": lambda: [Passage(pair.text) for pair in templates.english_to_chinese()],
    "orders": lambda: [Passage(T5_ORDER + pair.text) for pair in templates.english_to_chinese()],
    # Sampled from the shipped model at temperature 1, after a speaker's name.
    "verse": lambda: [Passage(Path(templates.__file__).with_name("verse.txt").read_text("utf-8"))],
}


@cache
def built_in(name: str) -> Dataset:
    if name in DATASETS:
        return Dataset.of_task(DATASETS[name])
    note = Message("shrinking.sampled") if name == "verse" else FRAMED
    data = hold_out(SETS[name](), share=0.1 if name == "verse" else 0.2)
    return Dataset(data, Message(f"shrinking.set_{name}"), (note,))


def usual_material(model: Model, run: Run | None = None) -> Dataset:
    """The data of the `run` that made the model, or else the built-in set that suits it."""
    if run:
        data = run.data()
        if data.train[0] in data.dev:  # the run held nothing out
            data = hold_out(data.dev)
        return Dataset(data, run.order.source, tuple(run.order.notes))
    entry, is_own = catalog.find(model.info.name), isinstance(model, OwnModel)
    if isinstance(model, OwnModel):
        is_chinese = model.checkpoint.text.source.startswith("chinese")
    else:
        is_chinese = bool(entry and is_unspaced(entry.examples[0].text))
    likely = {
        "translation": ["chinese_to_english"] if is_chinese else ["english_to_chinese"] * is_own,
        "classification": ["requests", "sentiment-zh"] if is_chinese else ["sentiment"],
        "tagging": ["names"] * is_chinese,
        "language_model": ["verse"] * (is_own and not is_chinese),
    }.get(model.info.task, [])
    if model.info.task == "question_answering":
        return built_in("questions")
    if model.info.family == "t5" and model.info.task == "translation":
        return built_in("orders")
    fitting = (built_in(name) for name in likely if answers_fit(model, built_in(name).data))
    return next(fitting, None) or built_in("chinese" if is_chinese else "english")


def file_task(model: Model) -> str:
    """How to read a file for this model: a question and its passage are a pair of texts."""
    if model.info.task in ("translation", "classification", "tagging"):
        return model.info.task
    return "translation" if model.info.task == "question_answering" else "language_model"


def from_file(material: Dataset, found: ParsedFile, method: Method) -> Dataset:
    """Only distillation trains. Pruning ranks on one half, and quantisation scores on it all."""
    notes = (*material.notes, Message("shrinking.may_be_trained_on"))
    if method == "distil":
        return replace(material, notes=notes)
    whole = Splits(found.examples[:1], found.examples)
    data = hold_out(found.examples, share=0.5) if method == "prune" else whole
    return replace(material, data=data, notes=notes)


def in_models_words(model: Model, examples: Sequence[Example]) -> list[Example]:
    """positive and POSITIVE are one label."""
    given = [label for label in labels_of(examples) if not label.isdigit()] if examples else []
    names = matching_labels(given, getattr(model, "labels", ()))  # no index, which needs a note
    return [renamed(example, names) for example in examples]


def answers_fit(model: Model, data: Splits) -> bool:
    """Whether the examples' answers can score this model. If not, their texts still serve."""
    if data.task != model.info.task:
        return False
    labels = set(labels_of(in_models_words(model, data.dev))) - {"O"}
    return not labels or not labels.isdisjoint(getattr(model, "labels", ()))


def sample(examples: Sequence[Example], share: float = 1.0) -> list[Example]:
    """From all over, and few enough to be scored dozens of times."""
    if examples[0].task != "language_model":
        most = MOST_TRANSLATIONS if examples[0].task == "translation" else MOST_EXAMPLES
        return spread(examples, round(most * share))
    pieces = cut(examples, PIECE)
    characters = sum(len(piece.text) for piece in pieces)
    return spread(pieces, max(1, round(share * MOST_CHARACTERS * len(pieces) / characters)))


def cut(examples: Sequence[Example], size: int) -> list[Example]:
    texts = (example.text for example in examples)
    return [Passage(text[i : i + size]) for text in texts for i in range(0, len(text), size)]


def size_of(examples: Sequence[Example]) -> Message:
    if examples[0].task == "language_model":
        return Message("shrinking.characters", count=sum(len(e.text) for e in examples))
    return Message("shrinking.examples", count=len(examples))
