"""Extractive question answering: a question, a passage, and answers that are spans of it."""

from collections.abc import Iterator
from typing import Any

from viz_transformer.data.files import column_names
from viz_transformer.data.files.base import as_list, as_text
from viz_transformer.data.files.columns import (
    ChosenColumns,
    TableColumn,
    as_offset,
    named,
    named_like,
)
from viz_transformer.data.files.table import DataTable, TableLayout
from viz_transformer.training.examples import Question

ANSWERS = ("answers", "answers.text", "answer", "answer_text", "答案", "回答")
STARTS = ("answers.answer_start", "answer_start")


def find_questions(table: DataTable) -> ChosenColumns | None:
    given, is_asked = table.given, table.options.task is not None
    texts = [c for c in table.free if c.has_letters and not c.is_named(column_names.NUMBERING)]
    question = given.text or named_like(column_names.QUESTIONS, texts)
    passage = given.pair or named_like(column_names.PASSAGES, texts)
    answer = given.answer or named(ANSWERS, table.free)
    if is_asked:  # without names, a passage is the longest of the three and an answer the shortest
        rest = [c for c in table.free if c.values and not c.is_identifier and not c.is_nested]
        rest = [c for c in rest if c not in (question, passage, answer) and not c.numbers]
        unnamed = iter(sorted(rest, key=lambda column: -column.length))
        passage, question, answer = (c or next(unnamed, None) for c in (passage, question, answer))
    if not (question and passage and answer) or question is passage:
        return None
    starts, title = named(STARTS, table.free), named(["title", "标题"], table.free)
    is_withheld = not any(map(as_list, answer.cells))
    if not (is_asked or starts or answer.is_nested or is_withheld or are_spans(answer, passage)):
        return None
    flag = named(["is_impossible"], table.free)
    return ChosenColumns(question, answer, passage, [starts, title, flag])


def are_spans(answers: TableColumn, passages: TableColumn) -> bool:
    """Else the answers are yes and no, say, or are written freely."""
    rows = zip(map(as_list, answers.cells), passages.cells, strict=True)
    found = [as_text(each[0]) in as_text(passage) for each, passage in rows if each]
    is_yes_or_no = {value.casefold() for value in answers.values} <= {"yes", "no", "true", "false"}
    return 2 * sum(found) > len(found) and not is_yes_or_no


def read_questions(table: DataTable, chosen: ChosenColumns) -> Iterator[Question]:
    if not any(answers_of(cell, "") for _, cell in table.cells(chosen.answer)):
        raise table.file.error("files.no_answers")
    rows = table.cells(chosen.text, chosen.pair, chosen.answer, *chosen.others)
    for line, question, context, cell, starts, title, is_impossible in rows:
        text, passage, article = as_text(question), as_text(context), as_text(title)
        answers = [] if as_text(is_impossible).lower() == "true" else answers_of(cell, starts)
        # Training takes the first answer, so it must be one that is in the passage.
        found = next((answer for answer in answers if answer[0] in passage), None)
        if not text or not passage:
            table.note("files.incomplete_rows", line)
        elif not answers:
            table.note("files.unanswerable", line)
            yield Question(text, passage, (), -1, article)
        elif found is None:
            table.note("files.answer_not_found", line)
        else:
            answer, stated = found
            if stated is not None and isinstance(context, str):  # the passage has been stripped
                stated -= len(context) - len(context.lstrip())
            start = nearest_start(passage, answer, stated or 0)
            if stated not in (None, start):
                table.note("files.answer_moved", line)
            texts = dict.fromkeys([answer, *(each for each, _ in answers)])
            yield Question(text, passage, tuple(texts), start, article)


def answers_of(cell: Any, starts: Any) -> list[tuple[str, int | None]]:
    """(text, its stated offset). SQuAD lists objects, and the Hub has one object of two lists."""
    answers: list[tuple[str, int | None]] = []
    offsets = as_list(starts)
    for number, item in enumerate(as_list(cell)):
        if isinstance(item, dict):
            answers += answers_of(item.get("text"), item.get("answer_start"))
        elif text := as_text(item):
            offset = as_offset(offsets[number]) if number < len(offsets) else None
            indent = len(item) - len(item.lstrip()) if isinstance(item, str) else 0
            answers.append((text, None if offset is None else offset + indent))
    return answers


def nearest_start(passage: str, answer: str, stated: int) -> int:
    stated = max(stated, 0)
    before, after = passage.rfind(answer, 0, stated + len(answer)), passage.find(answer, stated)
    return min((start for start in (before, after) if start >= 0), key=lambda at: abs(at - stated))


QUESTIONS = TableLayout(
    ["question_answering"], find_questions, read_questions, ("text", "answer_start")
)
