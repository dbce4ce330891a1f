"""The most general layouts: a text with its target, and text alone."""

from collections.abc import Iterator
from typing import Any

from viz_transformer.data.files import names
from viz_transformer.data.files.base import PASSAGE_TYPES, as_text
from viz_transformer.data.files.columns import (
    ChosenColumns,
    is_parallel,
    named,
    named_like,
    named_pair,
)
from viz_transformer.data.files.layouts.chats import MESSAGE_FIELDS, has_messages, turns_of
from viz_transformer.data.files.table import DataTable, TableLayout
from viz_transformer.training.examples import Pair, Passage

CHOICES = ("choices", "options", "endings", "choice", "option", "选项")


def answered(table: DataTable) -> ChosenColumns | None:
    """The text and its answer, unless they are only a part of what the table is about."""
    chosen = table.plain_choice
    if not chosen or not chosen.answer:
        return None
    is_settled = table.options.task or table.given.text or table.given.answer
    return chosen if is_settled or not is_partial(table, chosen) else None


def is_partial(table: DataTable, chosen: ChosenColumns) -> bool:
    """Whether the table is for another task, such as multiple choice, or lacks its labels."""
    text, answer, pair, _ = chosen
    assert answer
    rest = [column for column in table.columns if column not in chosen]
    if named_like(CHOICES, rest) or {"A", "B", "C"} <= set(table.names):
        return True
    if pair or table.options.pair_column or (is_parallel(text, answer) and not answer.has_repeats):
        return False
    is_answer_named = answer.is_named(names.LABELS + names.TARGETS + names.LANGUAGES)
    if any(column.is_nested for column in rest) and not is_answer_named:
        return True
    if named_pair([c for c in table.columns if c.has_letters], None):
        return not is_parallel(text, answer) or answer.has_repeats
    is_named = is_answer_named or (answer.has_repeats and text.is_named(names.TEXTS))
    return not is_named and any(column.is_sentences for column in rest)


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
        text = table.given.text or named(names.PASSAGES, table.free) or next(iter(lists), None)
        text = text or (usual and usual.text)
        return ChosenColumns(text) if text else None
    is_alone = usual and not usual.answer and not any(c.is_nested for c in table.columns)
    return usual if is_alone else None


def read_passages(table: DataTable, chosen: ChosenColumns) -> Iterator[Passage]:
    def chat_text(cell: Any) -> str:
        return "\n".join(content for _, content in turns_of(cell) if content)

    read = chat_text if has_messages(chosen.text) else as_text
    is_context, before = chosen.text.is_named(names.PASSAGES), ""
    for line, cell in table.cells(chosen.text):
        if not (text := read(cell)):
            table.note("files.incomplete_rows", line)
        elif not (is_context and text == before):  # a passage is repeated for each question
            yield table.options.passage(text)
        before = text


TARGETS = TableLayout(["translation"], answered, read_targets)
PASSAGES = TableLayout(PASSAGE_TYPES, find_passages, read_passages, MESSAGE_FIELDS)
