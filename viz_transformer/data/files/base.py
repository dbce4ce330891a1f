"""The input and output of every reader: `DataFile`, `ReadOptions` and `ParsedFile`."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, Literal, Self

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.tasks import TRAINABLE
from viz_transformer.training.examples import Example, MaskedPassage, Passage

MAX_BYTES = 50_000_000  # also once a compressed file is unpacked
MAX_PASSAGE_BYTES = 4 * MAX_BYTES  # of passages, each counted once for each of its questions
MAX_ROWS = 1_000_000
MAX_COLUMNS = 200
MAX_LABELS = 1000

# Each of these also reads what the encoding of its everyday name can hold.
WIDER_ENCODINGS = {"utf8": "utf-8-sig", "gbk": "gb18030", "gb2312": "gb18030", "big5": "cp950"}
NO_BREAK_SPACE = "\xa0"  # comes with text from web pages, and looks like any other space
NOT_IN_TEXT = re.compile("[\0\ud800-\udfff]")

# (the line where it begins, its cells). Line 0 holds column names that come from elsewhere, such as
# JSON keys. The garbage collector skips plain tuples of text, which halves a large file's time.
Row = tuple[int, Sequence[Any]]

PASSAGE_TYPES = {kind.task: kind for kind in (Passage, MaskedPassage)}  # any text will do for these
NO_COLUMN = "none"


@dataclass(frozen=True)
class ReadOptions:
    """An option that is None is inferred from the file."""

    encoding: str = "utf-8"
    task: Literal[TRAINABLE] | None = None  # type: ignore[valid-type]
    text_column: str | None = None  # its name, or its number from 1
    answer_column: str | None = None  # the label, the tag or the target text
    pair_column: str | None = None  # a second text, or NO_COLUMN to leave it out
    label_names: str | None = None  # for labels or tags that are numbers from 0: "O,B-PER,I-PER"
    header: bool | None = None
    sheet: str | None = None

    def passage(self, text: str) -> Passage:
        return PASSAGE_TYPES.get(self.task or "", Passage)(text)


@dataclass(frozen=True)
class ParsedFile:
    """The examples, and how they were found, for the user to check."""

    examples: Sequence[Example]
    notes: tuple[Message, ...] = ()  # counts of all that was left out
    columns: Sequence[str] = ()  # of a table: their names, or their numbers if they have none
    text_column: int | None = None  # an index into `columns`
    answer_column: int | None = None
    header: bool | None = None  # None: this kind of file never has one
    sheets: Sequence[str] = ()  # of a workbook, with the one that was read first
    pair_column: int | None = None

    @property
    def task(self) -> str:
        return self.examples[0].task

    @property
    def nbytes(self) -> int:
        """Roughly, for a cache."""
        sample = self.examples[:: 1 + len(self.examples) // 1000]
        return sum(400 + 4 * len(repr(each)) for each in sample) * len(self.examples) // len(sample)


@dataclass(frozen=True)
class DataFile:
    """A file's bytes. Its name says what kind it is, and stands in messages."""

    name: str
    content: bytes

    @classmethod
    def at(cls, path: Path, max_bytes: int = MAX_BYTES) -> Self:
        try:
            with path.open("rb") as stream:
                content = stream.read(max_bytes + 1)
        except OSError as error:
            raise InputError(
                "files.cannot_read", "data", file=path.name, reason=error.strerror
            ) from error
        check_size(path.name, len(content), max_bytes)
        return cls(path.name, content)

    @property
    def nbytes(self) -> int:
        return len(self.content)

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.content).digest()

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    def text(self, encoding: str) -> str:
        """With every kind of line ending as a line feed."""
        codec = WIDER_ENCODINGS.get(encoding.lower().replace("-", ""), encoding)
        try:
            text = self.content.decode(codec)
        except UnicodeError as error:
            line = self.content.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise self.error("files.wrong_encoding", "encoding", line=line, name=encoding) from None
        except LookupError:
            raise InputError("files.unknown_encoding", "encoding", name=encoding[:40]) from None
        if NOT_IN_TEXT.search(text):
            raise self.error("files.not_text", "encoding")
        # Joined files have a byte-order mark where each began.
        return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")

    def check_rows(self, count: int) -> None:
        if count > MAX_ROWS + 1:  # one may be a header
            raise self.error("files.too_many_rows", limit=MAX_ROWS)

    def error(self, key: str, field: str = "data", **values: object) -> InputError:
        return InputError(key, field, file=self.name, **values)


def check_size(name: str, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise InputError("files.too_large", "data", file=name, megabytes=max_bytes / 1e6)


def skipped_notes(lines_by_reason: Mapping[str, Sequence[int]]) -> tuple[Message, ...]:
    """For each message key that has lines: how many, and the first."""
    return tuple(
        Message(key, count=len(lines), line=lines[0])
        for key, lines in lines_by_reason.items()
        if lines
    )


def as_text(cell: Any) -> str:
    """A cell is text or, from JSON and Parquet, any JSON value with its numbers as text."""
    if isinstance(cell, str):
        return cell.strip().replace(NO_BREAK_SPACE, " ")
    if isinstance(cell, list):
        return " ".join(map(as_text, cell))
    return str(cell).lower() if isinstance(cell, bool) else ""


def as_list(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [] if cell in ("", None) else [cell]


def first_of(record: Mapping[str, Any], keys: Sequence[str]) -> Any:
    """The value under the first of the `keys` that the record has, or None."""
    for key in keys:
        if key in record:
            return record[key]
    return None


def texts_in(value: Any) -> Iterator[str]:
    """Every string in a JSON value, its keys included."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for inner in value.items() if isinstance(value, dict) else value:
            yield from texts_in(inner)
