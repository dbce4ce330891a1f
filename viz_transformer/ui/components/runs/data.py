"""The data that a form has chosen (built in, uploaded or pasted), and a preview of it."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

from viz_transformer.data.builtin import DATASETS
from viz_transformer.data.files import DataFile, ParsedFile, ReadOptions, read_examples
from viz_transformer.data.files.base import NO_COLUMN, check_size
from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TRAINABLE, Task, file_task, own_task
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Choice,
    Group,
    Paragraph,
    TextField,
    Toggle,
)
from viz_transformer.ui.components.file_upload import Upload, uploaded
from viz_transformer.ui.components.runs import limits
from viz_transformer.ui.components.runs.preview import examples_table
from viz_transformer.ui.context import RequestContext

TASKS_WITH_SECOND_TEXT = str.split(
    "classification pair_classification regression question_answering chat"
)
ENCODINGS = {"utf-8": "UTF-8", "gbk": "GBK", "big5": "Big5", "utf-16": "UTF-16", "cp1252": "CP1252"}
RESET_OPTIONS = dict.fromkeys(field.name for field in fields(ReadOptions))


@dataclass(frozen=True)
class DataChoice:
    """The chosen data, as far as it could be read."""

    name: str
    run_name: str = ""  # the default
    files: tuple[str, ...] = ()
    parsed: ParsedFile | None = None
    dataset: Dataset | None = None
    error: Message | None = None

    @property
    def is_own(self) -> bool:
        return self.name in ("file", "pasted")

    @property
    def nbytes(self) -> int:
        return self.parsed.nbytes if self.parsed else 0


def chosen_data(context: RequestContext, trained_for: Task | None = None) -> DataChoice:
    """A file is read for a model with the task `trained_for`, unless the user has named a task."""
    name = context.parameters.get("data") or next(iter(DATASETS))
    if name in DATASETS:
        return DataChoice(name, name, dataset=Dataset.from_builtin(DATASETS[name]))
    if name not in ("file", "pasted"):
        raise InputError("train.no_such_data", "data", name=name[:40])
    try:
        options, data_files = context.read(ReadOptions), own_files(context, name)
    except InputError as error:
        return DataChoice(name, error=error.message)
    if name == "pasted":
        options = replace(options, encoding="utf-8")
    digests = tuple((s.name, s.digest) for s in data_files)
    return context.server.derived.get_or_compute(
        (name, digests, options, trained_for and own_task(trained_for).name),
        lambda: read(name, data_files, options, trained_for),
    )


def own_files(context: RequestContext, name: str) -> list[DataFile]:
    if name == "file":
        return uploaded(context, "files", limits.data_bytes(context))
    content = context.form.get("rows", "").encode(errors="replace")
    display_name = Message("train.pasted_name").render(context.language)
    check_size(display_name, len(content), limits.data_bytes(context))
    return [DataFile(display_name, content)] if content.strip() else []


def read(
    name: str, data_files: list[DataFile], options: ReadOptions, trained_for: Task | None
) -> DataChoice:
    files = tuple(source.name for source in data_files)
    chosen = DataChoice(name, files[0].split(".")[0] if name == "file" and files else name, files)
    if data_files and trained_for and not options.task:
        task = file_task(trained_for, lambda: read_examples(data_files, options).task)
        options = replace(options, task=task)
    try:
        if data_files:
            chosen = replace(chosen, parsed=(parsed := read_examples(data_files, options)))
            source: Text = " + ".join(files) if name == "file" else Message("train.pasted_name")
            chosen = replace(chosen, dataset=Dataset.from_files(parsed, source))
    except InputError as error:
        return replace(chosen, error=error.message)
    return chosen


def data_blocks(
    context: RequestContext, chosen: DataChoice, size: Text | None = None
) -> list[Block | None]:
    """`size` says what the examples are for, if that is not training."""
    blocks: list[Block | None] = []
    if chosen.is_own:
        blocks += [
            own_input(context, chosen),
            Group("row", list(read_option_controls(context, chosen))),
        ]
    if chosen.error:
        blocks.append(Paragraph(chosen.error, "error"))
    if dataset := chosen.dataset:
        blocks += [
            Paragraph(size or dataset.size_summary, "label"),
            # A file's first rows, so that a header read as an example shows at once.
            examples_table(
                dataset.task, chosen.parsed.examples if chosen.parsed else dataset.data.train
            ),
        ]
        blocks.append(Paragraph(dataset.label_summary, "hint") if dataset.label_summary else None)
        blocks += [Paragraph(note, "remark") for note in dataset.notes]
    elif not chosen.error:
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
        also=RESET_OPTIONS,
        private=True,
    )


def read_option_controls(context: RequestContext, chosen: DataChoice) -> Iterator[Block]:
    parsed, parameters = chosen.parsed, context.parameters
    if chosen.name == "file" and chosen.files and not (parsed and parsed.sheets):
        encoding = parameters.get("encoding", "utf-8")
        yield Choice("encoding", Message("train.encoding"), encoding, ENCODINGS)
    if chosen.files:
        tasks = {"": Message("train.automatic")} | {
            task: Message(f"train.task_{task}") for task in TRAINABLE
        }
        task = parsed.task if parsed else parameters.get("task", "")
        yield Choice("task", Message("train.task"), task, tasks, "menu", also={"pair_column": None})
    if parsed:
        yield from table_controls(parsed)
    names = parameters.get("label_names", "")
    if names or (parsed and any(note.key == "files.numbered_tags" for note in parsed.notes)):
        yield TextField("label_names", Message("files.label_names"), names, "O,B-PER,I-PER")
    if RESET_OPTIONS.keys() & parameters.keys():
        yield Button(Message("train.forget_choices"), RESET_OPTIONS, style="quiet")


def column_controls(parsed: ParsedFile) -> Iterator[Block]:
    indices = (parsed.text_column, parsed.pair_column, parsed.answer_column)
    text, pair, answer = (None if index is None else str(index + 1) for index in indices)

    def columns(*taken: str | None) -> dict[str, Text]:
        return {
            str(number): Message("train.column", number=number)
            if name == str(number)
            else name[:30]
            for number, name in enumerate(parsed.columns, 1)
            if str(number) not in taken
        }

    # The others are left open, so that choosing the answer's column as the text swaps the two.
    reopened = dict.fromkeys(["pair_column", "answer_column"])
    yield Choice(
        "text_column", Message("train.text_column"), text, columns(), "menu", also=reopened
    )
    if answer is None:
        return
    if parsed.task in TASKS_WITH_SECOND_TEXT and (others := columns(text, answer)):
        kept: dict[str, str | None] = {"text_column": text, "answer_column": answer}
        if parsed.task.endswith(
            "classification"
        ):  # which of the two it is follows from this choice
            kept["task"] = None
        if parsed.task != "question_answering":
            others = {NO_COLUMN: Message("files.no_column"), **others}
        label = Message("files.pair_column")
        yield Choice("pair_column", label, pair or NO_COLUMN, others, "menu", also=kept)
    kept = {"text_column": text} | ({"pair_column": pair} if pair else {})
    label = Message("train.answer_column")
    yield Choice("answer_column", label, answer, columns(text, pair), "menu", also=kept)


def table_controls(parsed: ParsedFile) -> Iterator[Block]:
    if len(parsed.sheets) > 1:
        sheets = {name: name for name in sorted(parsed.sheets)}
        others = {name: None for name in RESET_OPTIONS if name != "sheet"}
        yield Choice("sheet", Message("train.sheet"), parsed.sheets[0], sheets, "menu", also=others)
    if parsed.text_column is not None and len(parsed.columns) > 1:
        yield from column_controls(parsed)
    if parsed.header is not None:
        yield Toggle("header", Message("train.header"), parsed.header)
