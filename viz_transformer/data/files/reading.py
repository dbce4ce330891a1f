"""Sends a file to the reader of its kind."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

from viz_transformer.data.files.base import (
    MAX_LABELS,
    MAX_ROWS,
    NO_BREAK_SPACE,
    DataFile,
    ParsedFile,
    ReadOptions,
    Row,
)
from viz_transformer.data.files.conll import looks_tagged, read_conll
from viz_transformer.data.files.delimited import best_separator, delimited_rows
from viz_transformer.data.files.json_lines import record_count, record_rows
from viz_transformer.data.files.table import read_table
from viz_transformer.data.files.workbook import workbook_rows
from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.examples import Labelled, Passage
from viz_transformer.training.splitting import fingerprint

Kind = Literal["delimited", "records", "conll", "text"]

KINDS: dict[str, Kind] = {
    ".csv": "delimited",
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "records"),
    **dict.fromkeys((".conll", ".iob2", ".iob", ".bio", ".bmes"), "conll"),
}
WORKBOOKS = (".xlsx", ".xlsm")
UNSUPPORTED = (".xls", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".parquet", ".zip", ".gz")
AS_IT_COMES = ReadOptions()


def read_examples(
    files: Sequence[Path | DataFile], choices: ReadOptions = AS_IT_COMES
) -> ParsedFile:
    """One file, or two whose lines go together: the texts, and what to give for them."""
    sources = [DataFile.at(file) if isinstance(file, Path) else file for file in files]
    if len(sources) not in (1, 2):
        raise InputError("files.how_many", "data", count=len(sources))
    found = read_one(sources[0], choices) if len(sources) == 1 else read_two(sources, choices)
    if not found.examples:
        raise sources[0].error("files.no_examples")
    labels = {example.label for example in found.examples if isinstance(example, Labelled)}
    if len(labels) > MAX_LABELS:
        raise InputError("files.too_many_labels", "task", count=len(labels), limit=MAX_LABELS)
    return replace(found, notes=(*found.notes, *lookalike_note(labels)))


def lookalike_note(labels: Collection[str]) -> list[Message]:
    """Typed by hand, one class becomes Good, good and good. Only the user knows if they differ."""
    for label, following in pairwise(sorted(labels, key=lambda each: (fingerprint(each), each))):
        if fingerprint(label) == fingerprint(following):
            return [Message("files.lookalike_labels", first=label[:40], second=following[:40])]
    return []


def read_one(source: DataFile, choices: ReadOptions) -> ParsedFile:
    if source.suffix in UNSUPPORTED:
        raise source.error("files.unsupported")
    if source.suffix in WORKBOOKS:
        rows, sheets = workbook_rows(source, choices.sheet)
        check_rows(source, len(rows))
        found = read_table(source, rows, choices)
        notes = [Message("files.one_sheet", name=sheets[0], count=len(sheets))] * (len(sheets) > 1)
        return replace(found, sheets=sheets, notes=(*notes, *found.notes))
    text = source.text(choices.encoding)
    kind = KINDS.get(source.suffix) or kind_of(source, text, choices)
    if kind == "text":
        return ParsedFile(
            [Passage(text.rstrip().replace(NO_BREAK_SPACE, " "))] if text.strip() else []
        )
    if kind == "conll":
        check_rows(source, text.count("\n\n"))
        return read_conll(source, text, choices)
    check_rows(source, record_count(text) if kind == "records" else text.count("\n"))
    if kind == "records":
        found = read_table(source, record_rows(source, text), replace(choices, header=True))
        return replace(found, header=None)
    return read_table(source, delimited_rows(source, text), choices)


def kind_of(source: DataFile, text: str, choices: ReadOptions) -> Kind:
    """For pasted text, and for names like .txt that say nothing."""
    if text.lstrip().startswith(('{"', '[{"')):
        return "records"
    if choices.task in (None, "tagging") and looks_tagged(text):
        return "conll"
    if source.suffix == ".tsv":
        return "delimited"
    if choices.task == "language_model":
        return "text"
    if choices.task == "tagging":
        return "conll"
    separator, even_share = best_separator(text, ",")
    # Prose has commas too, but not the same number in nearly every line.
    is_table = "\n" in text.strip() and even_share >= (0.5 if separator == "\t" else 0.9)
    return "delimited" if is_table or choices.task else "text"


def read_two(sources: Sequence[DataFile], choices: ReadOptions) -> ParsedFile:
    texts = [source.text(choices.encoding).rstrip() for source in sources]
    for source, whole in zip(sources, texts, strict=True):
        check_rows(source, whole.count("\n") + 1)
    first, second = (whole.split("\n") for whole in texts)
    names = [source.name for source in sources]
    if any(source.suffix in (*KINDS, ".tsv") for source in sources):
        raise InputError("files.not_parallel", "data")
    if len(first) != len(second):
        counts = {"first_lines": len(first), "second_lines": len(second)}
        raise InputError("files.lines_differ", "data", first=names[0], second=names[1], **counts)
    rows: list[Row] = [(0, names), *enumerate(zip(first, second, strict=True), 1)]
    text = choices.text_column or ("2" if choices.answer_column in ("1", names[0]) else "1")
    choices = replace(choices, header=True, text_column=text)
    return replace(read_table(sources[0], rows, choices), header=None)


def check_rows(source: DataFile, count: int) -> None:
    if count > MAX_ROWS + 1:
        raise source.error("files.too_many_rows", limit=MAX_ROWS)
