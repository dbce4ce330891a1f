"""A column of words and one of their tags, each as a list or with spaces between."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from viz_transformer.data.files import column_names
from viz_transformer.data.files.base import as_text
from viz_transformer.data.files.columns import (
    ChosenColumns,
    TableColumn,
    is_integer,
    is_nearly_all,
    named_like,
)
from viz_transformer.data.files.table import DataTable, TableLayout
from viz_transformer.data.files.tag_schemes import POSITION_TAG, TYPED_TAG, iob_names
from viz_transformer.training.examples import Tagged


def split(cell: Any) -> list[str]:
    if isinstance(cell, list):
        return list(map(as_text, cell))
    return as_text(cell).replace("\x02", " ").split()  # PaddleNLP's corpora put that between words


def words_of(cell: Any, count: int) -> list[str]:
    """Chinese may come as one string, with `count` tags for as many characters."""
    words = split(cell)
    return list(words[0]) if len(words) == 1 and len(words[0]) == count else words


def are_tags(column: TableColumn, words: TableColumn) -> bool:
    """Either they are spelled as tags are, or there is one for each word."""
    rows = [split(cell) for cell in column.cells[:200]]
    if column.is_nested or max(map(len, rows)) < 2:
        return False
    tags = {tag for row in rows for tag in row}
    if all(map(TYPED_TAG.fullmatch, tags)):
        return True
    pairs = zip(words.cells, rows, strict=False)
    matching = sum(len(words_of(cell, len(row))) == len(row) for cell, row in pairs)
    if column.has_lists and words.has_lists:
        is_named = column.is_named(["tags", "ner", "pos", "upos"])
        return is_named or 2 * matching > len(rows)
    # A word-for-word translation has as many words as its source too.
    is_spelled = all(map(POSITION_TAG.fullmatch, tags)) and column.is_named(column_names.LABELS)
    return (is_spelled or column.has_lists or column.is_named(["tags"])) and matching == len(rows)


def find_tags(table: DataTable) -> ChosenColumns | None:
    usual = table.plain_choice
    lists = [column for column in table.free if column.has_lists and column.has_letters]
    words = table.given.text or named_like(column_names.TEXTS, lists) or (usual and usual.text)
    if not words:
        return None
    candidates = [table.given.answer] if table.given.answer else table.free
    found = [column for column in candidates if column is not words and are_tags(column, words)]
    # CoNLL-2003 also has parts of speech and phrase chunks, which come before its entities.
    tags = named_like(["ner"], found) or (found[-1] if found else None)
    if tags is None and table.options.task and usual:
        tags = usual.answer
    return ChosenColumns(words, tags) if tags and tags is not words else None


def read_tags(table: DataTable, chosen: ChosenColumns) -> Iterator[Tagged]:
    assert chosen.answer
    label_names = table.label_names(chosen.answer)
    sentences = []
    for line, text, cell in table.cells(chosen.text, chosen.answer):
        tags = [tag.removesuffix(".0") for tag in split(cell)]  # pandas may write 5 as 5.0
        words = words_of(text, len(tags))
        if not words or not tags or tags[0] == "-1":  # the Hub's test sets hide their tags so
            table.note("files.incomplete_rows", line)
        elif len(words) != len(tags):
            raise table.file.error("files.tags_differ", "task", line=line, words=len(words))
        elif label_names:
            sentences.append((line, words, [table.label(label_names, tag, line) for tag in tags]))
        else:
            sentences.append((line, words, tags))
    check_numbered(table, [(line, tags) for line, _, tags in sentences])
    iob = iob_names([tags for _, _, tags in sentences])
    if iob is None:
        line, words, _ = next(s for s in sentences if not all(map(TYPED_TAG.fullmatch, s[2])))
        raise table.file.error("files.tags_differ", "task", line=line, words=len(words))
    if sentences and all(map(is_integer, iob)):
        table.note("files.numbered_tags", sentences[0][0])
    for _, words, tags in sentences:
        yield Tagged(tuple(words), tuple(map(iob.__getitem__, tags)))


def check_numbered(table: DataTable, sentences: Sequence[tuple[int, list[str]]]) -> None:
    """One word among numbered tags would make a type of each number, even of 0."""
    counts = Counter(chain.from_iterable(tags for _, tags in sentences))
    numbers = sum(count for tag, count in counts.items() if is_integer(tag))
    if numbers < counts.total() and is_nearly_all(numbers, counts.total()):
        line, tag = next((line, t) for line, tags in sentences for t in tags if not is_integer(t))
        raise table.file.error("files.not_a_numbered_tag", line=line, text=tag[:40])


TAGS = TableLayout(["tagging"], find_tags, read_tags)
