"""Turns rows of cells, from any tabular format, into training examples."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from viz_transformer.data.files import columns as inference
from viz_transformer.data.files.base import (
    MAX_COLUMNS,
    NO_BREAK_SPACE,
    DataFile,
    ParsedFile,
    ReadOptions,
    Row,
    skipped_notes,
)
from viz_transformer.data.files.conll import TAG
from viz_transformer.data.files.json_lines import ITEM_SEPARATOR
from viz_transformer.training.examples import Example, Labelled, Pair, Passage, Tagged

MAX_TITLE_ROWS = 10
SAMPLE_ROWS = 2000


def read_table(file: DataFile, given: Iterable[Row], options: ReadOptions) -> ParsedFile:
    rows = list(trimmed(file, given))
    if not rows:
        return ParsedFile([])
    is_keyed = rows[0][0] == 0  # the names came from JSON keys or file names, not from a line
    start = 0 if is_keyed else table_start(rows)
    titles, rows = rows[:start], rows[start:]
    width = table_width(file, rows)
    for index, (line, cells) in enumerate(rows):
        if len(cells) < width:
            rows[index] = line, (*cells, *[""] * (width - len(cells)))
    (_, first), header = rows[0], is_keyed or options.header
    if header is None:
        header = inference.is_header(first, sample_columns(rows[1:], width))
    names = [(header and cell) or str(number) for number, cell in enumerate(first, 1)]
    body = [row for row in rows if row[1] != first] if header else rows
    if not body:
        return ParsedFile([])
    task, text, answer = infer_columns_and_task(file, names, sample_columns(body, width), options)
    parsed = [row_to_example(file, row, task, text, answer) for row in body]
    reasons = {
        "files.title_rows": [line for line, _ in titles],
        "files.repeated_headers": [line for line, cells in rows[1:] if header and cells == first],
        "files.incomplete_rows": [line for (line, _), e in zip(body, parsed, strict=True) if not e],
    }
    examples, notes = list(filter(None, parsed)), skipped_notes(reasons)
    return ParsedFile(examples, notes, names, text, answer, None if is_keyed else header)


def trimmed(file: DataFile, rows: Iterable[Row]) -> Iterator[Row]:
    """Without the space around cells, the empty cells at the end, and the empty rows."""
    for line, given in rows:
        cells = [cell.strip().replace(NO_BREAK_SPACE, " ") for cell in given]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise file.error("files.too_many_columns", limit=MAX_COLUMNS)
        if cells:
            yield line, tuple(cells)


def table_start(rows: Sequence[Row]) -> int:
    """The number of title rows: those above familiar column names, or with one cell only."""
    top = [list(filter(None, cells)) for _, cells in rows[:MAX_TITLE_ROWS]]
    for index, cells in enumerate(top):
        if sum(map(inference.is_known_name, cells)) >= 2:
            return index
    if 2 * sum(len(cells) > 1 for _, cells in rows) < len(rows):
        return 0
    return next((index for index, cells in enumerate(top) if len(cells) > 1), 0)


def table_width(file: DataFile, rows: Sequence[Row]) -> int:
    """A row with a cell too many has a separator in its text, and would get a wrong label."""
    usual, _ = Counter(len(cells) for _, cells in rows).most_common(1)[0]
    _, first = rows[0]
    width = len(first) if all(map(inference.is_known_name, first)) else max(usual, len(first))
    for line, cells in rows:
        if len(cells) > width:
            raise file.error("files.too_many_cells", line=line, cells=len(cells), width=width)
    return width


def sample_columns(rows: Sequence[Row], width: int) -> list[list[str]]:
    """From all over the table, since files are often sorted by label."""
    spread = [*rows[:1], *rows[1 :: 1 + len(rows) // SAMPLE_ROWS]]
    return [[cells[index] for _, cells in spread] for index in range(width)]


def infer_columns_and_task(
    file: DataFile, names: Sequence[str], columns: Sequence[Sequence[str]], options: ReadOptions
) -> tuple[str, int, int | None]:
    """(task, text column, answer column)"""
    text, answer = inference.choose_columns(
        names,
        columns,
        inference.column_index(names, options.text_column, "text_column"),
        inference.column_index(names, options.answer_column, "answer_column"),
    )
    if options.task == "language_model" or (answer is None and options.task is None):
        return "language_model", text, None
    if answer is None:
        raise file.error("files.one_column", "task")
    if answer == text:
        raise file.error("files.same_column", "answer_column")
    tags = [cell.split() for cell in columns[answer]]
    are_tags = max(map(len, tags)) > 1 and all(TAG.fullmatch(tag) for row in tags for tag in row)
    if are_tags or any(ITEM_SEPARATOR in cell for cell in columns[text]):
        return options.task or "tagging", text, answer
    return options.task or inference.choose_task(names[answer], columns[answer]), text, answer


def row_to_example(
    file: DataFile, row: Row, task: str, text_column: int, answer_column: int | None
) -> Example | None:
    """None if a cell that it needs is empty."""
    line, cells = row
    text = cells[text_column].replace(ITEM_SEPARATOR, " ")
    if answer_column is None:
        return Passage(text) if text else None
    answer = cells[answer_column]
    if not text or not answer:
        return None
    if task == "tagging":
        return tagged_example(file, line, cells[text_column], answer.split())
    if ITEM_SEPARATOR in answer:
        raise file.error("files.several_answers", "answer_column", line=line)
    return Pair(text, answer) if task == "translation" else Labelled(text, answer)


def tagged_example(file: DataFile, line: int, text: str, tags: list[str]) -> Tagged:
    words = text.split(ITEM_SEPARATOR if ITEM_SEPARATOR in text else None)
    if len(words) == 1 and len(text) == len(tags):  # Chinese, with a tag for each character
        words = list(text)
    if len(words) != len(tags) or not all(map(TAG.fullmatch, tags)):
        raise file.error("files.tags_differ", "task", line=line, words=len(words))
    return Tagged(tuple(words), tuple(tags))
