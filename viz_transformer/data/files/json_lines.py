"""The reader of JSON Lines, or of one JSON list of objects. Their keys are the columns."""

import json
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

from viz_transformer.data.files.base import MAX_COLUMNS, MAX_ROWS, NOT_IN_TEXT, DataFile, Row

ITEM_SEPARATOR = "\x1e"  # joins a list of words or tags, and is white space to str.split
NOT_SPACE = re.compile(r"\S")
BETWEEN_RECORDS = re.compile(r"\}\s*+,?\s*+\{")
RISKY_ESCAPE = re.compile(r"\\u(0000|[dD][89a-fA-F])")  # only these give what is not text


def record_count(text: str) -> int:
    """Without parsing, and no further than just past the limit. A record may take many lines."""
    return 1 + sum(1 for _ in islice(BETWEEN_RECORDS.finditer(text), MAX_ROWS + 1))


def record_rows(file: DataFile, text: str) -> Iterator[Row]:
    """The first row holds the keys."""
    keys: dict[str, None] = {}
    rows, is_risky = deque[Row](), RISKY_ESCAPE.search(text)
    for line, value in json_values(file, text):
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise file.error("files.not_an_object", line=line)
            cells = to_cells(record)
            if is_risky and NOT_IN_TEXT.search("".join([*cells, *cells.values()])):
                raise file.error("files.broken_character", line=line)
            if not cells.keys() <= keys.keys():
                keys |= dict.fromkeys(cells)
            if len(keys) > MAX_COLUMNS:
                raise file.error("files.too_many_columns", limit=MAX_COLUMNS)
            rows.append((line, tuple([cells.get(key, "") for key in keys])))
    yield 0, tuple(keys)
    while rows:  # each is freed as it is used
        yield rows.popleft()


def json_values(file: DataFile, text: str) -> Iterator[tuple[int, Any]]:
    """Each value with its line. Numbers stay as they were written: the label 1.10 is not 1.1."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
    line, counted, end = 1, 0, 0
    while found := NOT_SPACE.search(text, end):
        start = found.start()
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except (json.JSONDecodeError, RecursionError) as error:
            raise file.error("files.bad_json", line=getattr(error, "lineno", line)) from None
        yield line, value


def to_cells(record: dict[str, Any]) -> dict[str, str]:
    """One level of nesting is opened, as in {"translation": {"en": …, "zh": …}}."""
    cells: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= {name: as_cell(inner) for name, inner in value.items()}
        else:
            cells[key] = value if isinstance(value, str) else as_cell(value)
    return cells


def as_cell(value: Any) -> str:
    return ITEM_SEPARATOR.join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value) * isinstance(value, bool)
