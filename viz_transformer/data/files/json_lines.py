"""The reader of JSON Lines and JSON. Each object is a row, and the keys are the columns."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from typing import Any

from viz_transformer.data.files.base import (
    MAX_COLUMNS,
    MAX_PASSAGE_BYTES,
    MAX_ROWS,
    NOT_IN_TEXT,
    DataFile,
    ReadOptions,
    Row,
    as_list,
    as_text,
    first_of,
    texts_in,
)
from viz_transformer.data.files.column_names import NESTED
from viz_transformer.data.files.layouts.chats import is_message
from viz_transformer.data.files.table import DataTable, padded

# Numbers stay as they were written: the label 1.10 is not 1.1.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
NOT_SPACE = re.compile(r"\S")
BETWEEN_OBJECTS = re.compile(r"\}\s*+,?\s*+\{")
LIST_OF_OBJECTS = re.compile(r":\s*+\[\s*+\{")
RISKY_ESCAPE = re.compile(r"\\u(0000|[dD][89a-fA-F])")  # only these give what is not text
LIST_START = re.compile(r"""\[\s*['"\d]|\[?\{['"]""")  # begins as a list does
# Keys that list rows. SQuAD nests three: data (the articles), paragraphs, and qas (the questions).
ROW_LISTS = frozenset(("data", "paragraphs", "qas", "rows", "examples"))

Record = dict[str, Any]


def record_count(text: str) -> int:
    """A lower bound, found without parsing. Messages and spans are objects too, but not rows."""
    objects = 1 + sum(1 for _ in islice(BETWEEN_OBJECTS.finditer(text), 2 * MAX_ROWS + 4))
    # Two million messages or spans would not fit in a file of the largest size.
    return objects // 2 if LIST_OF_OBJECTS.search(text) else objects


def json_table(file: DataFile, text: str, options: ReadOptions) -> DataTable:
    return from_records(file, json_records(file, text), options)


def from_records(
    file: DataFile, records: Iterable[tuple[int, Record]], options: ReadOptions
) -> DataTable:
    keys: dict[str, None] = {}
    rows: list[Row] = []
    for line, record in records:
        cells = opened(record) if dict in map(type, record.values()) else record
        if not cells.keys() <= keys.keys():
            keys |= dict.fromkeys(cells)
            if len(keys) > MAX_COLUMNS:
                raise file.error("files.too_many_columns", limit=MAX_COLUMNS)
        rows.append((line, tuple(map(cells.get, keys))))
        file.check_rows(len(rows))
    return DataTable(file, options, list(keys), padded(rows, len(keys)))


def opened(record: Record) -> Record:
    """One level of nesting becomes columns, as in {"translation": {"en": …, "zh": …}}."""
    cells: Record = {}
    for key, value in record.items():
        if not isinstance(value, dict) or key in NESTED:
            cells[key] = value
            continue
        for name, inner in value.items():
            is_taken = name in record or name in cells or key == "answer"
            cells[f"{key}.{name}" if is_taken else name] = inner
    return cells


def json_records(file: DataFile, text: str) -> Iterator[tuple[int, Record]]:
    """Each with its line or, where one value holds several, with its number."""
    is_risky, number, repeated = RISKY_ESCAPE.search(text), 0, 0
    for line, value in json_values(file, text):
        is_flat = isinstance(value, dict) and {str} >= set(map(type, value.values()))  # for speed
        for record, inherited in [(value, 0)] if is_flat else records_in(value, {}):
            number, repeated = max(line, number + 1), repeated + inherited
            if not isinstance(record, dict):
                raise file.error("files.not_an_object", line=number)
            if is_risky and NOT_IN_TEXT.search("".join(texts_in(record))):
                raise file.error("files.broken_character", line=number)
            if repeated > MAX_PASSAGE_BYTES:
                raise file.error("files.long_passages", megabytes=MAX_PASSAGE_BYTES / 1e6)
            yield number, record


def records_in(value: Any, outer: Record) -> Iterator[tuple[Any, int]]:
    """Each row with the fields of the objects around it, and the characters in those."""
    if isinstance(value, list):
        if value and is_message(value[0]):
            yield outer | {"messages": value}, 0
            return
        for item in value:
            yield from records_in(item, outer)
    elif not isinstance(value, dict):
        yield value, 0
    elif key := next(
        (key for key in ROW_LISTS & value.keys() if lists_rows(key, value[key])), None
    ):
        yield from records_in(value[key], outer | {k: v for k, v in value.items() if k != key})
    else:
        yield outer | value, sum(len(cell) for cell in outer.values() if isinstance(cell, str))


def lists_rows(key: str, value: Any) -> bool:
    return isinstance(value, list) and (isinstance(value[0], dict) if value else key != "data")


def json_values(file: DataFile, text: str) -> Iterator[tuple[int, Any]]:
    """Each value with its line."""
    line, counted, end = 1, 0, 0
    while found := NOT_SPACE.search(text, end):
        start, is_first = found.start(), end == 0
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = DECODER.raw_decode(text, start)
        except (json.JSONDecodeError, RecursionError) as error:
            raise file.error("files.bad_json", line=getattr(error, "lineno", line)) from None
        is_whole_file = is_first and not NOT_SPACE.search(text, end)
        yield line, as_rows(file, value) if is_whole_file and isinstance(value, dict) else value


def as_rows(file: DataFile, whole: Record) -> Record | list[Record]:
    """A file may hold its columns: {"text": [a, b]} or, from pandas, {"text": {"0": a, "1": b}}."""
    columns = list(whole.values())
    if len(columns) > MAX_COLUMNS:
        raise file.error("files.too_many_columns", limit=MAX_COLUMNS)
    file.check_rows(max((len(c) for c in columns if isinstance(c, list | dict)), default=0))
    if columns and all(isinstance(cells, dict) and "0" in cells for cells in columns):
        return [{name: cells.get(row) for name, cells in whole.items()} for row in columns[0]]
    if all(isinstance(cells, list) and len(cells) == len(columns[0]) for cells in columns):
        texts = [as_text(cell) for cell in as_list(first_of(whole, ("text", "sentence")))]
        if sum(map(len, texts)) > 4 * len(texts):  # else they are one sentence's words
            return [dict(zip(whole, row, strict=True)) for row in zip(*columns, strict=True)]
    return whole


def with_lists(table: DataTable) -> DataTable:
    """A CSV can hold a list only as text, in JSON or as Python prints it. This parses those."""
    indices = [
        column.index
        for column in table.columns
        if column.name.casefold().split(".")[0] in NESTED and column.values
        if all(value[0] + value[-1] in ("[]", "{}") for value in column.values)
    ]
    if not indices:
        return table
    rows = [(line, list(cells)) for line, cells in table.rows]
    for (line, cells), index in product(rows, indices):
        cells[index] = parsed_list(cells[index])
        is_unread = isinstance(cells[index], str) and LIST_START.match(cells[index][:200])
        if is_unread or NOT_IN_TEXT.search("".join(texts_in(cells[index]))):
            raise table.file.error("files.bad_list", line=line, name=table.names[index])
    return replace(table, rows=rows)


def parsed_list(cell: str) -> Any:
    """The cell itself if it is no list, as the label [spam] is not."""
    with suppress(ValueError):
        return DECODER.decode(cell)
    with suppress(ValueError, SyntaxError, TypeError, MemoryError):
        value = ast.literal_eval(cell)
        # NumPy prints ['a' 'b'], which Python would read as ['ab'].
        if repr(value).replace(" ", "") == cell.replace(" ", ""):
            return DECODER.decode(json.dumps(value))
    return cell
