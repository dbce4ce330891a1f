"""The most general layouts: a text with its target, and text alone."""

from collections.abc import Iterator
from typing import Any

from viz_transformer.data.files import column_names
from viz_transformer.data.files.base import PASSAGE_TYPES, as_text
from viz_transformer.data.files.columns import (
    ChosenColumns,
    TableColumn,
    is_parallel,
    named,
    named_pair,
)
from viz_transformer.data.files.layouts.chats import MESSAGE_FIELDS, has_messages, turns_of
from viz_transformer.data.files.table import DataTable, TableLayout
from viz_transformer.training.examples import Pair, Passage


def answered(table: DataTable) -> ChosenColumns | None:
    """The text and its answer, unless they are only a part of what the table is about."""
    chosen = table.plain_choice
    if not chosen or not chosen.answer:
        return None
    if table.options.task or table.options.pair_column or any(table.given):
        return chosen
    is_partial = not chosen.pair and leaves_out_text(table, chosen.text, chosen.answer)
    return None if is_partial or is_multiple_choice(table) else chosen


def is_multiple_choice(table: DataTable) -> bool:
    choices = [
        c for c in table.columns if set(column_names.pair_stem(c.name)) & set(column_names.CHOICES)
    ]
    is_listed = any(column.has_lists or column.is_nested for column in choices)
    return is_listed or len(choices) > 1 or {"A", "B", "C"} <= set(table.names)


def leaves_out_text(table: DataTable, text: TableColumn, answer: TableColumn) -> bool:
    """Whether these two are only a part of each example, as in sentence pairs without labels."""
    if is_parallel(text, answer) and not answer.has_repeats:
        return False
    if named_pair([column for column in table.columns if column.has_letters], None):
        return True
    if answer.is_named(column_names.LABELS + column_names.TARGETS + column_names.LANGUAGES):
        return False
    rest = [column for column in table.columns if column not in (text, answer)]
    is_labelled = answer.has_repeats and text.is_named(column_names.TEXTS)
    return any(c.is_nested or (c.is_sentences and not is_labelled) for c in rest)


def single_answers(table: DataTable, chosen: ChosenColumns) -> Iterator[tuple[int, str, str, str]]:
    """(line, text, second text, answer) for each row that has all that was chosen."""
    for line, first, second, cell in table.cells(chosen.text, chosen.pair, chosen.answer):
        if isinstance(cell, list) and len(cell) > 1:
            raise table.file.error("files.several_answers", "answer_column", line=line)
        text, pair, answer = as_text(first), second and as_text(second), as_text(cell)
        if text and answer and (pair or not chosen.pair):
            yield line, text, pair or "", answer
        else:
            table.note("files.incomplete_rows", line)


def read_targets(table: DataTable, chosen: ChosenColumns) -> Iterator[Pair]:
    return (Pair(text, target) for _, text, _, target in single_answers(table, chosen))


def find_passages(table: DataTable) -> ChosenColumns | None:
    """When the task is asked for, any table has text. Otherwise it must have nothing else."""
    usual = table.plain_choice
    if table.options.task:
        lists = list(filter(has_messages, table.free))
        text = (
            table.given.text or named(column_names.PASSAGES, table.free) or next(iter(lists), None)
        )
        text = text or (usual and usual.text)
        return ChosenColumns(text) if text else None
    is_alone = usual and not usual.answer and not any(c.is_nested for c in table.columns)
    return usual if is_alone else None


def read_passages(table: DataTable, chosen: ChosenColumns) -> Iterator[Passage]:
    def chat_text(cell: Any) -> str:
        return "\n".join(content for _, content in turns_of(cell) if content)

    read = chat_text if has_messages(chosen.text) else as_text
    is_context, before = chosen.text.is_named(column_names.PASSAGES), ""
    for line, cell in table.cells(chosen.text):
        if not (text := read(cell)):
            table.note("files.incomplete_rows", line)
        elif not (is_context and text == before):  # a passage is repeated for each question
            yield table.options.passage(text)
        before = text


TARGETS = TableLayout(["translation"], answered, read_targets)
PASSAGES = TableLayout(PASSAGE_TYPES, find_passages, read_passages, MESSAGE_FIELDS)
