"""`EvalSet`, the examples for a report: a file's, a list's, a run's or a built-in set's."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from viz_transformer.data.files import ReadOptions, read_examples
from viz_transformer.errors import InputError
from viz_transformer.models import limits
from viz_transformer.models.base import Model
from viz_transformer.models.loading import non_hub_folder
from viz_transformer.parse_settings import check_names, read_settings
from viz_transformer.strings import Message, Text
from viz_transformer.tasks import file_task
from viz_transformer.training.evaluation import evenly_spaced
from viz_transformer.training.examples import Example, MaskedPassage, Passage, Splits, in_chunks
from viz_transformer.training.runs import eval_sets
from viz_transformer.training.runs.folder import Run, find_run, run_of_model

# A built-in set opens without a click, so it is kept to a second or two.
BUILTIN_ROWS, BUILTIN_GENERATED, BUILTIN_CHARACTERS = 300, 100, 12_000
TEXT_FIELDS = ("text", "pair", "label", "target")


@dataclass(frozen=True)
class EvalSet:
    examples: Sequence[Example]
    name: Text = ""
    notes: tuple[Message, ...] = ()
    limit: int | None = None  # only so many are used, spread evenly

    def numbered(self) -> Iterator[tuple[int, Example]]:
        """Those that are used, each an object of its own, with its number from 1."""
        for index in evenly_spaced(range(len(self.examples)), self.limit):
            for part in in_chunks([self.examples[index]]):
                yield index + 1, copy.copy(part)

    def within(self, rows: int, characters: int) -> Self:
        """With at most so many examples and about so many characters, and a note if it had more."""
        examples, size = self.examples, sum(map(length, self.examples))
        if size > characters and isinstance(examples[0], Passage):
            examples = eval_sets.chunked(examples, eval_sets.CHUNK_CHARACTERS)
        limit = max(1, min(rows, len(examples) * characters // max(size, 1)))
        if sum(map(length, evenly_spaced(examples, limit))) > 2 * characters:
            raise InputError("report.too_long", "data", limit=characters)
        if limit >= len(examples):
            return self
        note = Message("report.sample", count=limit, total=len(examples))
        return replace(self, examples=examples, notes=(*self.notes, note), limit=limit)

    def fits(self, model: Model) -> bool:
        """Whether the model's answers can be scored on it. If not, its texts still serve."""
        return eval_sets.can_score(model, Splits(self.examples, self.examples))


def length(example: Example) -> int:
    others = (getattr(example, name, "") for name in ("pair", "target"))
    return sum(map(len, getattr(example, "contents", [example.text, *others])))


def eval_set(
    model: Model, data: Any = None, rows: int | None = None, run: str = "", **options: Any
) -> EvalSet:
    """From the arguments of `Model.evaluate`."""
    check_names(options, ReadOptions)
    if rows is not None and (not isinstance(rows, int) or rows < 1):
        expected = Message("errors.expected_at_least", ge=1)
        raise InputError("errors.bad_setting", "rows", name="rows", value=rows, expected=expected)
    if run and data is not None:
        raise InputError("report.run_and_data", "run")
    items = [] if data is None else as_list(data)
    if len(items) in (1, 2) and all(isinstance(item, str | PathLike) for item in items):
        found = from_files(model, [Path(item).expanduser() for item in items], options)
    elif options:
        raise InputError("report.options_need_file", "data", name=next(iter(options)))
    elif data is not None:
        found = EvalSet(checked_examples(items))
    else:
        folder = None if model.shares_weights else non_hub_folder(model.info.name)
        own = find_run(run) if run else folder and run_of_model(folder)
        found = held_out_set(own) if own else builtin_set(model)
    return replace(found, limit=rows) if rows else found


def as_list(data: Any) -> list[Any]:
    """Looping over a table would give the names of its columns."""
    if isinstance(data, str | PathLike):
        return [data]
    if not isinstance(data, Iterable) or isinstance(data, Mapping) or hasattr(data, "columns"):
        raise InputError("report.not_examples", "data", kind=type(data).__name__)
    return list(data)


def checked_examples(items: list[Any]) -> list[Example]:
    if not items:
        raise InputError("training.nothing_to_score", "data")

    def check(item: Any) -> None:
        if not isinstance(item, Example):
            raise InputError("report.not_examples", "data", kind=type(item).__name__)
        if item.task != items[0].task:
            first, other = type(items[0]).__name__, type(item).__name__
            raise InputError("report.mixed_examples", "data", first=first, other=other)
        for name in TEXT_FIELDS:
            limits.check_is_str(getattr(item, name, ""), name)

    limits.map_texts(check, items)
    return items


def from_files(model: Model, paths: list[Path], given: Mapping[str, Any]) -> EvalSet:
    # A column may be given by its number.
    typed = {name: str(value) if type(value) is int else value for name, value in given.items()}
    options = read_settings(ReadOptions, typed)
    if not options.task and model.task.example_type:
        task = file_task(model.task, lambda: read_examples(paths, options).task)
        options = replace(options, task=task)
    parsed = read_examples(paths, options)
    return EvalSet(parsed.examples, " + ".join(path.name for path in paths), parsed.notes)


def held_out_set(run: Run) -> EvalSet:
    """A run with very few examples holds none out, and one that compresses has data of any kind."""
    if not run.config.holds_out:
        notes = [Message("report.trained_on")]
    else:
        notes = [] if run.kind.trains else run.config.notes
    return EvalSet(run.data().dev, held_out_name(run), tuple(notes))


def held_out_name(run: Run) -> Message:
    is_held_out = run.config.holds_out and run.kind.trains
    return Message("report.held_out" if is_held_out else "report.run_rows", run=run.name)


def builtin_set(model: Model) -> EvalSet:
    """One that the model can be scored on, or else plain texts in its language."""
    dataset = eval_sets.set_for(model)
    if model.info.task == "question_answering":
        dataset = eval_sets.load_set("who-lives-where")
    elif model.task.is_seq2seq and model.info.name.endswith("en-zh"):
        dataset = eval_sets.load_set("english_to_chinese")
    examples = [*dataset.data.train, *dataset.data.dev]
    if model.info.task == MaskedPassage.task:
        examples = [MaskedPassage(example.text) for example in examples]
    if not getattr(model.task, "allows_no_answer", True):
        examples = [example for example in examples if getattr(example, "answers", ())]
    rows = BUILTIN_GENERATED if model.task.generates else BUILTIN_ROWS
    part = EvalSet(examples).within(rows, BUILTIN_CHARACTERS)
    name, note = Message("report.builtin", name=dataset.name), Message("report.not_held_out")
    return EvalSet(evenly_spaced(part.examples, part.limit), name, (note,))
