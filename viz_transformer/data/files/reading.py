"""The table of file formats, and `read_examples`, which picks a file's reader from it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from viz_transformer.data.files.base import (
    MAX_LABELS,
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
from viz_transformer.data.files.workbook import read_workbook
from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.examples import Labelled, Passage
from viz_transformer.training.splitting import fingerprint

Reader = Callable[[DataFile, str, ReadOptions], ParsedFile]  # (file, its decoded text, options)


class FileFormat(NamedTuple):
    suffixes: str
    read: Reader
    count_rows: Callable[[str], int] = lambda text: 0  # to refuse a large file without parsing it
    is_text: bool = True


def as_table(rows: Callable[[DataFile, str], Iterable[Row]]) -> Reader:
    return lambda file, text, options: read_table(file, rows(file, text), options)


def read_plain_text(file: DataFile, text: str, options: ReadOptions) -> ParsedFile:
    return ParsedFile([Passage(text.rstrip().replace(NO_BREAK_SPACE, " "))] if text.strip() else [])


FORMATS = {
    "delimited": FileFormat(".csv", as_table(delimited_rows), lambda text: text.count("\n")),
    "json": FileFormat(".jsonl .ndjson .json", as_table(record_rows), record_count),
    "conll": FileFormat(".conll .iob2 .iob .bio .bmes", read_conll, lambda t: t.count("\n\n")),
    "workbook": FileFormat(".xlsx .xlsm", read_workbook, is_text=False),
    "text": FileFormat("", read_plain_text),
}
BY_SUFFIX = {suffix: each for each in FORMATS.values() for suffix in each.suffixes.split()}
UNSUPPORTED = (".xls", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".parquet", ".zip", ".gz")
DEFAULT_OPTIONS = ReadOptions()


def read_examples(
    sources: Sequence[Path | DataFile], options: ReadOptions = DEFAULT_OPTIONS
) -> ParsedFile:
    """One file, or a parallel corpus: a file of sources and one of targets, line by line."""
    files = [DataFile.at(file) if isinstance(file, Path) else file for file in sources]
    if len(files) not in (1, 2):
        raise InputError("files.how_many", "data", count=len(files))
    parsed = read_file(files[0], options) if len(files) == 1 else read_parallel(files, options)
    if not parsed.examples:
        raise files[0].error("files.no_examples")
    labels = {example.label for example in parsed.examples if isinstance(example, Labelled)}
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
    return file_format.read(file, text, options)


def guess_format(file: DataFile, text: str, options: ReadOptions) -> str:
    """For pasted text, and for names like .txt that say nothing."""
    if text.lstrip().startswith(('{"', '[{"')):
        return "json"
    if options.task in (None, "tagging") and looks_tagged(text):
        return "conll"
    if file.suffix == ".tsv":
        return "delimited"
    if options.task == "language_model":
        return "text"
    if options.task == "tagging":
        return "conll"
    separator, even_share = best_separator(text, ",")
    # Prose has commas too, but not the same number in nearly every line.
    is_table = "\n" in text.strip() and even_share >= (0.5 if separator == "\t" else 0.9)
    return "delimited" if is_table or options.task else "text"


def read_parallel(files: Sequence[DataFile], options: ReadOptions) -> ParsedFile:
    texts = [file.text(options.encoding).rstrip() for file in files]
    for file, whole in zip(files, texts, strict=True):
        file.check_rows(whole.count("\n") + 1)
    first, second = (whole.split("\n") for whole in texts)
    names = [file.name for file in files]
    if any(file.suffix in (*BY_SUFFIX, ".tsv") for file in files):
        raise InputError("files.not_parallel", "data")
    if len(first) != len(second):
        counts = {"first_lines": len(first), "second_lines": len(second)}
        raise InputError("files.lines_differ", "data", first=names[0], second=names[1], **counts)
    rows: list[Row] = [(0, names), *enumerate(zip(first, second, strict=True), 1)]
    text = options.text_column or ("2" if options.answer_column in ("1", names[0]) else "1")
    return read_table(files[0], rows, replace(options, text_column=text))
