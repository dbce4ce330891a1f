"""From rows of cells, whatever file they came from, to examples."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from viz_transformer.data.files import columns as guessing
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

MOST_TITLE_ROWS = 10
SAMPLE_ROWS = 2000


def read_table(source: DataFile, given: Iterable[Row], choices: ReadOptions) -> ParsedFile:
    rows = list(trimmed(source, given))
    if not rows:
        return ParsedFile([])
    is_keyed = rows[0][0] == 0  # the names came from JSON keys or file names, not from a line
    start = 0 if is_keyed else table_start(rows)
    titles, rows = rows[:start], rows[start:]
    width = table_width(source, rows)
    for index, (line, cells) in enumerate(rows):
        if len(cells) < width:
            rows[index] = line, (*cells, *[""] * (width - len(cells)))
    (_, first), header = rows[0], is_keyed or choices.header
    if header is None:
        header = guessing.is_header(first, sample_columns(rows[1:], width))
    names = [(header and cell) or str(number) for number, cell in enumerate(first, 1)]
    body = [row for row in rows if row[1] != first] if header else rows
    if not body:
        return ParsedFile([])
    task, text, answer = choose(source, names, sample_columns(body, width), choices)
    made = [example_of(source, row, task, text, answer) for row in body]
    reasons = {
        "files.title_rows": [line for line, _ in titles],
        "files.repeated_headers": [line for line, cells in rows[1:] if header and cells == first],
        "files.incomplete_rows": [line for (line, _), e in zip(body, made, strict=True) if not e],
    }
    examples, notes = list(filter(None, made)), skipped_notes(reasons)
    return ParsedFile(examples, notes, names, text, answer, None if is_keyed else header)


def trimmed(source: DataFile, rows: Iterable[Row]) -> Iterator[Row]:
    """Without the space around cells, the empty cells at the end, and the empty rows."""
    for line, given in rows:
        cells = [cell.strip().replace(NO_BREAK_SPACE, " ") for cell in given]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise source.error("files.too_many_columns", limit=MAX_COLUMNS)
        if cells:
            yield line, tuple(cells)


def table_start(rows: Sequence[Row]) -> int:
    """The number of title rows: those above familiar column names, or with one cell only."""
    top = [list(filter(None, cells)) for _, cells in rows[:MOST_TITLE_ROWS]]
    for index, cells in enumerate(top):
        if sum(map(guessing.is_known, cells)) >= 2:
            return index
    if 2 * sum(len(cells) > 1 for _, cells in rows) < len(rows):
        return 0
    return next((index for index, cells in enumerate(top) if len(cells) > 1), 0)


def table_width(source: DataFile, rows: Sequence[Row]) -> int:
    """A row with a cell too many has a separator in its text, and would get a wrong label."""
    usual, _ = Counter(len(cells) for _, cells in rows).most_common(1)[0]
    _, first = rows[0]
    width = len(first) if all(map(guessing.is_known, first)) else max(usual, len(first))
    for line, cells in rows:
        if len(cells) > width:
            raise source.error("files.too_many_cells", line=line, cells=len(cells), width=width)
    return width


def sample_columns(rows: Sequence[Row], width: int) -> list[list[str]]:
    """From all over the table, since files are often sorted by label."""
    spread = [*rows[:1], *rows[1 :: 1 + len(rows) // SAMPLE_ROWS]]
    return [[cells[index] for _, cells in spread] for index in range(width)]


def choose(
    source: DataFile, names: Sequence[str], columns: Sequence[Sequence[str]], choices: ReadOptions
) -> tuple[str, int, int | None]:
    """(task, text column, answer column)"""
    text, answer = guessing.choose_columns(
        names,
        columns,
        guessing.column_index(names, choices.text_column, "text_column"),
        guessing.column_index(names, choices.answer_column, "answer_column"),
    )
    if choices.task == "language_model" or (answer is None and choices.task is None):
        return "language_model", text, None
    if answer is None:
        raise source.error("files.one_column", "task")
    if answer == text:
        raise source.error("files.same_column", "answer_column")
    tags = [cell.split() for cell in columns[answer]]
    are_tags = max(map(len, tags)) > 1 and all(TAG.fullmatch(tag) for row in tags for tag in row)
    if are_tags or any(ITEM_SEPARATOR in cell for cell in columns[text]):
        return choices.task or "tagging", text, answer
    return choices.task or guessing.choose_task(names[answer], columns[answer]), text, answer


def example_of(
    source: DataFile, row: Row, task: str, text_column: int, answer_column: int | None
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
        return tagged(source, line, cells[text_column], answer.split())
    if ITEM_SEPARATOR in answer:
        raise source.error("files.several_answers", "answer_column", line=line)
    return Pair(text, answer) if task == "translation" else Labelled(text, answer)


def tagged(source: DataFile, line: int, text: str, tags: list[str]) -> Tagged:
    words = text.split(ITEM_SEPARATOR if ITEM_SEPARATOR in text else None)
    if len(words) == 1 and len(text) == len(tags):  # Chinese, with a tag for each character
        words = list(text)
    if len(words) != len(tags) or not all(map(TAG.fullmatch, tags)):
        raise source.error("files.tags_differ", "task", line=line, words=len(words))
    return Tagged(tuple(words), tuple(tags))
