"""The layouts in which a table holds examples, and `read_table`, which takes the first that fits.

A layout is a `TableLayout`: one function finds its columns, and another reads them.
"""

from collections.abc import Iterator, Sequence

from viz_transformer.data.files import column_names
from viz_transformer.data.files.base import ParsedFile, skipped_notes, texts_in
from viz_transformer.data.files.columns import ChosenColumns
from viz_transformer.data.files.layouts import chats, labels, questions, spans, tags, texts
from viz_transformer.data.files.table import DataTable, TableLayout
from viz_transformer.errors import InputError
from viz_transformer.strings import Message

# From the most particular to the most general.
LAYOUTS = (
    chats.MESSAGES,
    chats.INSTRUCTIONS,
    questions.QUESTIONS,
    spans.SPANS,
    tags.TAGS,
    labels.FLAGS,
    labels.LISTED_LABELS,
    labels.SCORES,
    labels.LABELS,
    texts.TARGETS,
    texts.PASSAGES,
)


def read_table(table: DataTable) -> ParsedFile:
    if not table.rows:
        return ParsedFile([])
    layout, chosen = find_layout(table)
    examples = list(layout.read(table, chosen))
    notes = skipped_notes(table.noted)
    if unused := list(unused_names(table, layout, chosen)):
        notes = (Message("files.unused_columns", names=listed(unused)), *notes)
    text, answer, pair = (c.index if c else None for c in (chosen.text, chosen.answer, chosen.pair))
    return ParsedFile(examples, notes, table.names, text, answer, table.header, pair_column=pair)


def find_layout(table: DataTable) -> tuple[TableLayout, ChosenColumns]:
    task = table.options.task
    for layout in LAYOUTS:
        chosen = layout.find(table) if task is None or task in layout.tasks else None
        if chosen and table.given.pair in (None, chosen.pair):
            return layout, chosen
    raise no_layout_error(table)


def no_layout_error(table: DataTable) -> InputError:
    task, columns = table.options.task, listed(table.names)
    if task and len(table.names) == 1:
        return table.file.error("files.one_column", "task")
    if task:
        needs = Message(f"files.needs_{task}")
        return table.file.error("files.does_not_fit", "task", names=columns, needs=needs)
    return table.file.error("files.fits_no_task", "task", names=columns)


def unused_names(table: DataTable, layout: TableLayout, chosen: ChosenColumns) -> Iterator[str]:
    """Of every column, and every field inside a used one, that holds more than row numbers."""
    used = (chosen.text, chosen.answer, chosen.pair, *chosen.others)
    for column in table.columns:
        cells = (cell for _, cell in table.cells(column))
        if column not in used:
            is_numbering = column.is_identifier and column.numbers
            if not is_numbering and any(cell not in ("", None, []) for cell in cells):
                yield column.name
        elif column.is_nested:
            items = (item for cell in cells if isinstance(cell, list) for item in cell)
            others = {
                f"{column.name}.{key}": None
                for item in items
                if isinstance(item, dict)
                for key in item
                if key not in layout.fields and key not in column_names.NUMBERING
                if any(texts_in(item[key]))
            }
            yield from others


def listed(headings: Sequence[str]) -> str:
    return ", ".join(name[:40] for name in headings[:30]) + ", …" * (len(headings) > 30)
