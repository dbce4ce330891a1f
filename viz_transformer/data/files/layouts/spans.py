"""Entities marked by character offsets, as by doccano, spaCy, Label Studio and CLUENER."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from viz_transformer.data.files import column_names
from viz_transformer.data.files.base import NO_BREAK_SPACE, as_list, as_text, first_of
from viz_transformer.data.files.columns import ChosenColumns, TableColumn, as_offset, named_like
from viz_transformer.data.files.table import DataTable, TableLayout
from viz_transformer.tasks.tokenization import is_unspaced
from viz_transformer.training.examples import Tagged

STARTS = ("start", "start_offset", "start_idx")
ENDS = ("end", "end_offset", "end_idx")
TYPES = ("label", "type", "labels", "entity_type", "tag")
MENTIONS = ("text", "entity", "mention")
# Chinese is tagged by character. Its words are joined without spaces, so they keep their own.
WORD, CHARACTER = re.compile(r"\S+"), re.compile(r"\S\s*")


class MarkedSpan(NamedTuple):
    start: int
    end: int
    kind: str
    mention: str = ""  # the entity's text, where the file states it


def spans_of(cell: Any) -> Iterator[MarkedSpan | None]:
    """None stands for an item that is not a span."""
    for item in as_list(cell):
        match item:
            case [start, end, kind, *_]:  # [7, 11, "LOC"]
                yield marked_span(start, end, kind)
            case dict() if first_of(item, STARTS) is not None:  # {"start": 7, "end": 11, …}
                yield marked_span(*(first_of(item, k) for k in (STARTS, ENDS, TYPES, MENTIONS)))
            case dict() if all(isinstance(each, dict | None) for each in item.values()):
                for kind, mentions in item.items():  # {"address": {"北京": [[2, 3]]}}
                    for mention, places in (mentions or {}).items():
                        for place in as_list(places):
                            is_pair = isinstance(place, list) and len(place) == 2
                            yield (
                                marked_span(place[0], place[1], kind, mention) if is_pair else None
                            )
            case _:
                yield None


def marked_span(start: Any, end: Any, kind: Any, mention: Any = "") -> MarkedSpan | None:
    first, last = as_offset(start), as_offset(end)
    if first is None or last is None or not as_text(kind):
        return None
    return MarkedSpan(first, last, as_text(kind), as_text(mention))


def has_spans(column: TableColumn) -> bool:
    return column.is_nested and any(spans_of(column.items[:20]))


def find_spans(table: DataTable) -> ChosenColumns | None:
    spans = table.given.answer or next(filter(has_spans, table.free), None)
    texts = [c for c in table.free if c.has_letters and not c.has_lists and not c.is_identifier]
    longest = max(texts, key=lambda column: column.length, default=None)
    text = table.given.text or named_like(column_names.TEXTS, texts) or longest
    return ChosenColumns(text, spans) if text and spans and has_spans(spans) else None


def read_spans(table: DataTable, chosen: ChosenColumns) -> Iterator[Tagged]:
    for line, cell, marked in table.cells(chosen.text, chosen.answer):
        # Not stripped, since the offsets count the spaces at its start.
        text = cell.replace(NO_BREAK_SPACE, " ") if isinstance(cell, str) else ""
        spans = [span and checked(span, text) for span in spans_of(marked)]
        if not text.strip():
            table.note("files.incomplete_rows", line)
        elif None in spans:
            table.note("files.bad_spans", line)
        else:
            distinct = set(filter(None, spans))
            apart = without_overlaps(distinct, len(text))
            if len(apart) < len(distinct):
                table.note("files.overlapping_spans", line)
            yield tagged(text, apart)


def checked(span: MarkedSpan, text: str) -> MarkedSpan | None:
    """With an exclusive end. The entity's text shows an inclusive one, such as CLUENER's."""
    for end in (span.end, span.end + 1) if span.mention else (span.end,):
        found = text[span.start : end].strip()
        if span.start < end <= len(text) and found and span.mention in ("", found):
            return span._replace(end=end)
    return None


def without_overlaps(spans: set[MarkedSpan], length: int) -> list[MarkedSpan]:
    """A word has one tag, so of two entities that overlap, the longer stays."""
    kept, is_taken = [], bytearray(length)
    for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
        if is_taken.find(1, span.start, span.end) < 0:
            is_taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return sorted(kept)


def tagged(text: str, spans: list[MarkedSpan]) -> Tagged:
    """Words also end where an entity begins or ends, as in Oslo's."""
    unspaced = is_unspaced(text)
    pattern = CHARACTER if unspaced else WORD
    words: list[str] = []
    tags: list[str] = []
    done = 0
    for start, end, kind, _ in spans:
        before, inside = pattern.findall(text, done, start), pattern.findall(text, start, end)
        words += before + inside
        tags += ["O"] * len(before) + [f"B-{kind}"] + [f"I-{kind}"] * (len(inside) - 1)
        done = end
    after = pattern.findall(text, done)
    words, tags = words + after, tags + ["O"] * len(after)
    return Tagged(tuple(pattern.findall(text.rstrip()) if unspaced else words), tuple(tags))


SPANS = TableLayout(["tagging"], find_spans, read_spans, (*STARTS, *ENDS, *TYPES, *MENTIONS))
