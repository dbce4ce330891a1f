"""JSON Lines, or one JSON list of objects, as rows of cells under their keys."""

import json
import re
from collections.abc import Iterator
from typing import Any

from viz_transformer.training.files.delimited import Row
from viz_transformer.training.files.source import MOST_COLUMNS, NOT_IN_TEXT, Source

ITEM_SEPARATOR = "\x1e"  # joins a list of words or tags, and is white space to str.split
SPACE = re.compile(r"\s*")


def record_rows(source: Source, text: str) -> list[Row]:
    """The first row holds the keys."""
    records = []
    for line, value in json_values(source, text):
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise source.error("files.not_an_object", line=line)
            records.append((line, dict(cells_of(record))))
            if any(map(NOT_IN_TEXT.search, [*records[-1][1], *records[-1][1].values()])):
                raise source.error("files.broken_character", line=line)
    keys = list(dict.fromkeys(key for _, cells in records for key in cells))
    if len(keys) > MOST_COLUMNS:
        raise source.error("files.too_many_columns", limit=MOST_COLUMNS)
    return [Row(0, keys), *(Row(line, [cells.get(k, "") for k in keys]) for line, cells in records)]


def json_values(source: Source, text: str) -> Iterator[tuple[int, Any]]:
    """Each value with its line. Numbers stay as they were written: the label 1.10 is not 1.1."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
    line, counted, end = 1, 0, 0
    while (start := next_value(text, end)) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except (json.JSONDecodeError, RecursionError) as error:
            raise source.error("files.bad_json", line=getattr(error, "lineno", line)) from None
        yield line, value


def next_value(text: str, position: int) -> int:
    space = SPACE.match(text, position)
    return space.end() if space else position


def cells_of(record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """One level of nesting is opened, as in {"translation": {"en": …, "zh": …}}."""
    for key, value in record.items():
        for name, inner in value.items() if isinstance(value, dict) else [(key, value)]:
            items = inner if isinstance(inner, list) else [inner]
            yield name, ITEM_SEPARATOR.join(map(as_text, items))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value) * isinstance(value, bool)
