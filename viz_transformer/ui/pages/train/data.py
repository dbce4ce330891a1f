"""The choice of data, and a preview of how it was read."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import cast, get_args

from viz_transformer.data.builtin import DATASETS
from viz_transformer.data.files import DataFile, ParsedFile, ReadOptions, read_examples
from viz_transformer.data.files.base import check_size
from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text
from viz_transformer.training.examples import Passage, TrainingTask
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.samples import as_sample
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Choice,
    Group,
    Paragraph,
    Table,
    TextField,
    Toggle,
)
from viz_transformer.ui.components.file_upload import Upload, uploaded
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.train import limits

ENCODINGS = {"utf-8": "UTF-8", "gbk": "GBK", "big5": "Big5", "utf-16": "UTF-16", "cp1252": "CP1252"}
FORGET_CHOICES = dict.fromkeys(field.name for field in fields(ReadOptions))
ROWS_SHOWN = 5
CELL_CHARACTERS = 140


@dataclass(frozen=True)
class DataChoice:
    """As far as reading got."""

    name: str
    wish: str = ""  # for the run's name
    files: tuple[str, ...] = ()
    found: ParsedFile | None = None
    dataset: Dataset | None = None
    problem: Message | None = None

    @property
    def is_own(self) -> bool:
        return self.name in ("file", "pasted")

    @property
    def nbytes(self) -> int:
        return self.found.nbytes if self.found else 0


def chosen_data(context: RequestContext, task: str = "") -> DataChoice:
    """`task` says how to read a file, unless the user has."""
    name = context.parameters.get("data") or next(iter(DATASETS))
    if name in DATASETS:
        return DataChoice(name, name, dataset=Dataset.from_builtin(DATASETS[name]))
    if name not in ("file", "pasted"):
        raise InputError("train.no_such_data", "data", name=name[:40])
    try:
        choices, sources = context.read(ReadOptions), own_sources(context, name)
    except InputError as error:
        return DataChoice(name, problem=error.message)
    if task and not choices.task:
        choices = replace(choices, task=cast(TrainingTask, task))
    if name == "pasted":
        choices = replace(choices, encoding="utf-8")
    digests = tuple((s.name, s.digest) for s in sources)
    return context.server.derived.remember(
        (name, digests, choices), lambda: read(name, sources, choices)
    )


def own_sources(context: RequestContext, name: str) -> list[DataFile]:
    if name == "file":
        return uploaded(context, "files", limits.data_bytes(context))
    content = context.form.get("rows", "").encode(errors="replace")
    shown_name = Message("train.pasted_name").render(context.language)
    check_size(shown_name, len(content), limits.data_bytes(context))
    return [DataFile(shown_name, content)] if content.strip() else []


def read(name: str, sources: list[DataFile], choices: ReadOptions) -> DataChoice:
    files = tuple(source.name for source in sources)
    chosen = DataChoice(name, files[0].split(".")[0] if name == "file" and files else name, files)
    try:
        if sources:
            chosen = replace(chosen, found=(found := read_examples(sources, choices)))
            source: Text = " + ".join(files) if name == "file" else Message("train.pasted_name")
            chosen = replace(chosen, dataset=Dataset.from_files(found, source))
    except InputError as error:
        return replace(chosen, problem=error.message)
    return chosen


def data_tiles(context: RequestContext, chosen: DataChoice) -> Block:
    texts = {name: (task.title, task.summary) for name, task in DATASETS.items()} | {
        "file": (Message("train.file"), Message("train.file_summary")),
        "pasted": (Message("train.pasted"), Message("train.pasted_summary")),
    }
    fresh = bar.keeping(context, "page", *bar.INPUT)
    tiles = [
        Button(title, {**fresh, "data": name}, style=f"tile {selected}", detail=summary)
        for name, (title, summary) in texts.items()
        for selected in ["selected" * (name == chosen.name)]
    ]
    return Group("tiles", tiles)


def preview_card(context: RequestContext, chosen: DataChoice) -> Block:
    blocks: list[Block | None] = []
    if chosen.name in DATASETS:
        task = DATASETS[chosen.name]
        blocks += [Paragraph(task.title, "heading"), Paragraph(task.lesson, "notice")]
    return Group("preview card", [*blocks, *data_blocks(context, chosen)])


def data_blocks(
    context: RequestContext, chosen: DataChoice, size: Text | None = None
) -> list[Block | None]:
    """`size` says what the examples are for, if that is not training."""
    blocks: list[Block | None] = []
    if chosen.is_own:
        blocks += [own_input(context, chosen), Group("row", list(reading_choices(context, chosen)))]
    if chosen.problem:
        blocks.append(Paragraph(chosen.problem, "error"))
    if dataset := chosen.dataset:
        blocks += [
            Paragraph(size or dataset.size_summary, "label"),
            examples_table(chosen, dataset),
        ]
        blocks.append(Paragraph(dataset.label_summary, "hint") if dataset.label_summary else None)
        blocks += [Paragraph(note, "remark") for note in dataset.notes]
    elif not chosen.problem:
        blocks.append(Paragraph(Message("train.formats"), "hint"))
    if chosen.is_own:
        blocks.append(Paragraph(Message("train.not_in_link"), "hint"))
    return blocks


def own_input(context: RequestContext, chosen: DataChoice) -> Block:
    if chosen.name == "pasted":
        label, rows = Message("train.pasted"), context.form.get("rows", "")
        hint, submit = Message("train.pasted_placeholder"), Message("train.read_rows")
        return TextField("rows", label, rows, hint, 6, False, submit, "rows", private=True)
    most = limits.data_bytes(context)
    return Upload(
        "files",
        Message("train.choose_file"),
        " + ".join(chosen.files),
        Message("train.drop_file", megabytes=most / 1e6),
        most,
        Message("train.upload_too_large", megabytes=most / 1e6),
        Message("train.upload_failed"),
        also=FORGET_CHOICES,
        private=True,
    )


def reading_choices(context: RequestContext, chosen: DataChoice) -> Iterator[Block]:
    found, asked = chosen.found, context.parameters
    if chosen.name == "file" and chosen.files and not (found and found.sheets):
        encoding = asked.get("encoding", "utf-8")
        yield Choice("encoding", Message("train.encoding"), encoding, ENCODINGS)
    if chosen.files:
        tasks = {"": Message("train.automatic")} | {
            task: Message(f"train.task_{task}") for task in get_args(TrainingTask)
        }
        task = found.task if found else asked.get("task", "")
        yield Choice("task", Message("train.task"), task, tasks, "menu")
    if found:
        yield from table_choices(found)
    if FORGET_CHOICES.keys() & asked.keys():
        yield Button(Message("train.forget_choices"), FORGET_CHOICES, style="quiet")


def table_choices(found: ParsedFile) -> Iterator[Block]:
    if len(found.sheets) > 1:
        sheets = {name: name for name in sorted(found.sheets)}
        others = {name: None for name in FORGET_CHOICES if name != "sheet"}
        yield Choice("sheet", Message("train.sheet"), found.sheets[0], sheets, "menu", also=others)
    columns: dict[str, Text] = {
        str(number): Message("train.column", number=number) if name == str(number) else name[:30]
        for number, name in enumerate(found.columns, 1)
    }
    if found.text_column is not None and len(columns) > 1:
        label, text = Message("train.text_column"), str(found.text_column + 1)
        # Left open again, so that choosing the answer's column as the text swaps the two.
        yield Choice("text_column", label, text, columns, "menu", also={"answer_column": None})
        if found.answer_column is not None:
            label, answer = Message("train.answer_column"), str(found.answer_column + 1)
            rest = {number: name for number, name in columns.items() if number != text}
            yield Choice("answer_column", label, answer, rest, "menu", also={"text_column": text})
    if found.header is not None:
        yield Toggle("header", Message("train.header"), found.header)


def examples_table(chosen: DataChoice, dataset: Dataset) -> Block:
    """A file's first rows, so that a header read as an example shows at once."""
    examples = (chosen.found.examples if chosen.found else dataset.data.train)[:ROWS_SHOWN]
    if isinstance(examples[0], Passage):
        room = CELL_CHARACTERS * ROWS_SHOWN // len(examples)
        return Table([Message("train.text")], [[clipped(e.text, room)] for e in examples])
    rows = [
        [clipped(sample.text), clipped(sample.reference)] for sample in map(as_sample, examples)
    ]
    return Table([Message("train.text"), Message("train.wanted")], rows)


def clipped(text: str, most: int = CELL_CHARACTERS) -> str:
    line = text[:most].replace("\n", " ↵ ")
    return line + "…" * (len(text) > most)
