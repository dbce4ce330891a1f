"""The table of file formats, and `read_examples`, which picks a file's reader from it."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from viz_transformer.data.files.base import (
    MAX_LABELS,
    NO_BREAK_SPACE,
    PASSAGE_TYPES,
    DataFile,
    ParsedFile,
    ReadOptions,
    Row,
)
from viz_transformer.data.files.conll import (
    looks_segmented,
    looks_tagged,
    read_conll,
    read_segmented,
)
from viz_transformer.data.files.delimited import best_separator, delimited_rows
from viz_transformer.data.files.json_lines import json_table, record_count, with_lists
from viz_transformer.data.files.layouts import read_table
from viz_transformer.data.files.parquet import parquet_table
from viz_transformer.data.files.table import DataTable, from_rows
from viz_transformer.data.files.typed_text import (
    fasttext_table,
    find_typed_format,
    looks_like_fasttext,
    read_typed,
)
from viz_transformer.data.files.workbook import read_workbook
from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.examples import Labelled, LabelledPair, MultiLabelled
from viz_transformer.training.splitting import fingerprint

Reader = Callable[[DataFile, str, ReadOptions], ParsedFile]  # (file, its decoded text, options)


class FileFormat(NamedTuple):
    suffixes: str
    read: Reader
    count_rows: Callable[[str], int] = lambda text: 0  # to refuse a large file without parsing it
    is_text: bool = True


def as_table(table: Callable[[DataFile, str, ReadOptions], DataTable]) -> Reader:
    return lambda file, text, options: read_table(table(file, text, options))


def delimited_table(file: DataFile, text: str, options: ReadOptions) -> DataTable:
    return with_lists(from_rows(file, delimited_rows(file, text), options))


def read_plain_text(file: DataFile, text: str, options: ReadOptions) -> ParsedFile:
    whole = text.rstrip().replace(NO_BREAK_SPACE, " ")
    return ParsedFile([options.passage(whole)] if whole else [])


def line_count(text: str) -> int:
    return text.count("\n")


FORMATS = {
    "delimited": FileFormat("", as_table(delimited_table), line_count),
    "json": FileFormat(".jsonl .ndjson .json", as_table(json_table), record_count),
    "parquet": FileFormat(".parquet", as_table(parquet_table), is_text=False),
    "workbook": FileFormat(".xlsx .xlsm", read_workbook, is_text=False),
    "conll": FileFormat(".conll .iob2 .iob .bio .bmes", read_conll, lambda t: t.count("\n\n")),
    "segmented": FileFormat("", read_segmented, line_count),
    "fasttext": FileFormat("", as_table(fasttext_table), line_count),
    "typed": FileFormat("", read_typed, line_count),
    "text": FileFormat("", read_plain_text),
}
BY_SUFFIX = {suffix: each for each in FORMATS.values() for suffix in each.suffixes.split()}
DELIMITED = (".csv", ".tsv")
UNSUPPORTED = (".xls", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".arrow", ".zip", ".gz")
JSON_START = re.compile(r'\s*+(\[\s*+){0,2}\{\s*+"')
DEFAULT_OPTIONS = ReadOptions()


def read_examples(
    sources: Sequence[Path | DataFile], options: ReadOptions = DEFAULT_OPTIONS
) -> ParsedFile:
    """One file, or a parallel corpus: a file of sources and one of targets, line by line."""
    files = [DataFile.at(file) if isinstance(file, Path) else file for file in sources]
    if len(files) not in (1, 2):
        raise InputError("files.how_many", "data", count=len(files))
    parsed = read_file(files[0], options) if len(files) == 1 else read_parallel(files, options)
    if not parsed.examples and parsed.notes:
        raise files[0].error("files.all_left_out", reason=parsed.notes[-1])
    if not parsed.examples:
        raise files[0].error("files.no_examples")
    if options.task in PASSAGE_TYPES and parsed.task == "tagging":
        passages = [options.passage(example.text) for example in parsed.examples]
        parsed = replace(parsed, examples=passages, answer_column=None)
    if options.task not in (None, parsed.task):
        task = Message(f"training.{parsed.task}")
        raise files[0].error("files.other_task", "task", task=task)
    labels = {
        example.label for example in parsed.examples if isinstance(example, Labelled | LabelledPair)
    }
    labels.update(*(e.labels for e in parsed.examples if isinstance(e, MultiLabelled)))
    if len(labels) > MAX_LABELS:
        raise InputError("files.too_many_labels", "task", count=len(labels), limit=MAX_LABELS)
    return replace(parsed, notes=(*parsed.notes, *lookalike_note(labels)))


def lookalike_note(labels: Collection[str]) -> list[Message]:
    """For labels that differ only in case or spacing. Only the user knows if they are one class."""
    for label, following in pairwise(sorted(labels, key=lambda each: (fingerprint(each), each))):
        if fingerprint(label) == fingerprint(following):
            return [Message("files.lookalike_labels", first=label[:40], second=following[:40])]
    return []


def read_file(file: DataFile, options: ReadOptions) -> ParsedFile:
    if file.suffix in UNSUPPORTED:
        raise file.error("files.unsupported")
    known = BY_SUFFIX.get(file.suffix)
    text = file.text(options.encoding) if known is None or known.is_text else ""
    file_format = known or FORMATS[guess_format(file, text, options)]
    file.check_rows(file_format.count_rows(text))
    try:
        return file_format.read(file, text, options)
    except RecursionError:
        raise file.error("files.too_deep") from None


def guess_format(file: DataFile, text: str, options: ReadOptions) -> str:
    """For pasted text, and for names like .txt that say little."""
    task, is_named = options.task, file.suffix in DELIMITED
    if file.suffix != ".csv" and JSON_START.match(text):
        return "json"
    if file.suffix != ".csv" and task in (None, "tagging") and looks_tagged(text):
        return "conll"
    if task in PASSAGE_TYPES:
        return "delimited" if is_named else "text"
    if looks_like_fasttext(text):
        return "fasttext"
    separator, even_share = best_separator(text, ",")
    # Prose has commas too, but not the same number in nearly every line.
    is_even = even_share >= (0.5 if separator == "\t" or is_named else 0.9)
    if task == "tagging" and not is_named:
        return "segmented" if looks_segmented(text) else "conll"
    if is_even and (is_named or "\n" in text.strip()):
        return "delimited"
    if find_typed_format(text):
        return "typed"
    return "delimited" if is_named or task else "text"


def read_parallel(files: Sequence[DataFile], options: ReadOptions) -> ParsedFile:
    if any(file.suffix in (*BY_SUFFIX, *DELIMITED) for file in files):
        raise InputError("files.not_parallel", "data")
    texts = [file.text(options.encoding).rstrip() for file in files]
    for file, whole in zip(files, texts, strict=True):
        file.check_rows(whole.count("\n") + 1)
    first, second = (whole.split("\n") for whole in texts)
    names = [file.name for file in files]
    if len(first) != len(second):
        counts = {"first_lines": len(first), "second_lines": len(second)}
        raise InputError("files.lines_differ", "data", first=names[0], second=names[1], **counts)
    rows: list[Row] = [(0, names), *enumerate(zip(first, second, strict=True), 1)]
    text = options.text_column or ("2" if options.answer_column in ("1", names[0]) else "1")
    return read_table(from_rows(files[0], rows, replace(options, text_column=text)))
