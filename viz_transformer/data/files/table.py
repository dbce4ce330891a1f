"""`DataTable`, the rows that a format gives, and how a table's title and header are found."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple

from viz_transformer.data.files.base import (
    MAX_COLUMNS,
    NO_COLUMN,
    DataFile,
    ReadOptions,
    Row,
)
from viz_transformer.data.files.column_names import MAX_NAME_LENGTH, METADATA, is_known_name
from viz_transformer.data.files.columns import (
    ChosenColumns,
    GivenColumns,
    TableColumn,
    choose_pair,
    choose_text,
    column_index,
    is_integer,
)
from viz_transformer.tasks.tokenization import is_unspaced
from viz_transformer.training.examples import Example

MAX_TITLE_ROWS = 10
SAMPLE_ROWS = 2000
PAIR_TASKS = (None, "classification", "multi_label", "pair_classification", "regression")


@dataclass
class DataTable:
    file: DataFile
    options: ReadOptions
    names: Sequence[str]
    rows: Sequence[Row]  # each with a cell for every name
    header: bool | None = None  # None: the names came from elsewhere, such as JSON keys
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by column
    noted: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def note(self, key: str, line: int) -> None:
        """Counts a row that is left out or changed, under the key of the message that says so."""
        self.noted[key].append(line)

    def cells(self, *columns: TableColumn | None) -> Iterator[tuple[Any, ...]]:
        """(line, a cell of each column) for every row. A missing column has empty cells."""

        def column_cells(column: TableColumn | None) -> Iterable[Any]:
            rows = map(itemgetter(1), self.rows)
            return map(itemgetter(column.index), rows) if column else repeat("")

        return zip(map(itemgetter(0), self.rows), *map(column_cells, columns), strict=False)

    def label_names(self, column: TableColumn) -> dict[str, str]:
        """For labels that are numbers: the user's names, or those that the file states."""
        given = re.split("[,，]", self.options.label_names) if self.options.label_names else ()
        listed = given or self.class_names.get(column.name, ())
        return {str(number): name.strip() for number, name in enumerate(listed)}

    def label(self, label_names: Mapping[str, str], label: str, line: int) -> str:
        if label_names and is_integer(label) and not label_names.get(label):
            raise self.file.error("files.unnamed_label", "label_names", line=line, label=label)
        return label_names.get(label, label)

    @cached_property
    def columns(self) -> list[TableColumn]:
        sample = sample_columns(self.rows, len(self.names))
        return [TableColumn(i, name, sample[i]) for i, name in enumerate(self.names)]

    @cached_property
    def given(self) -> GivenColumns:
        def column(option: str) -> TableColumn | None:
            wanted = getattr(self.options, option)
            is_dropped = option == "pair_column" and wanted == NO_COLUMN
            index = None if is_dropped else column_index(self.names, wanted, option)
            return None if index is None else self.columns[index]

        given = GivenColumns(column("text_column"), column("answer_column"), column("pair_column"))
        if len(set(filter(None, given))) < sum(map(bool, given)):
            raise self.file.error("files.same_column", "answer_column")
        return given

    @cached_property
    def free(self) -> list[TableColumn]:
        """The columns that a layout may choose for the roles that the user left open."""
        return [column for column in self.columns if column not in self.given]

    @cached_property
    def plain_choice(self) -> ChosenColumns | None:
        """The choice of the layouts whose cells are not nested, and whose names can be anything."""
        task = self.options.task
        plain = [c for c in self.free if not c.is_nested and (c.values or is_known_name(c.name))]
        useful = [column for column in plain if not column.is_identifier]
        if task is None and any(
            c.is_named(["url"]) for c in plain
        ):  # a page's title is not its target
            useful = [c for c in useful if c.has_repeats or not c.is_named(METADATA)]
        is_asked = task == "pair_classification"
        if task in PAIR_TASKS and (pairs := choose_pair(useful, self.given, is_asked)):
            is_dropped = self.options.pair_column == NO_COLUMN or task == "classification"
            return pairs._replace(pair=None) if is_dropped else pairs
        # Beside a short text, 1, 2, 3 are more likely data than row numbers: 3, three.
        is_short = self.header is False and not any(column.is_sentences for column in plain)
        needs_all = len(useful) < 2 and (is_short or task == "translation")
        return choose_text(plain if needs_all else useful, self.given)


class TableLayout(NamedTuple):
    """One way in which a table holds examples."""

    tasks: Collection[str]  # those that it can give
    find: Callable[[DataTable], ChosenColumns | None]  # None: the table is not laid out so
    read: Callable[[DataTable, ChosenColumns], Iterable[Example]]
    fields: Collection[str] = ()  # those that it reads in the objects that its columns list


def from_rows(file: DataFile, given: Iterable[Row], options: ReadOptions) -> DataTable:
    """For cells of plain text, which may begin with a title and a header."""
    rows = list(trimmed(file, given))
    if not rows:
        raise file.error("files.no_examples")
    is_keyed = rows[0][0] == 0  # the names came from file names, say, and not from a line
    start = 0 if is_keyed else table_start(rows)
    titles, rows = rows[:start], rows[start:]
    width = table_width(file, rows)
    rows = padded(rows, width)
    (_, first), header = rows[0], is_keyed or options.header
    if header is None:
        header = is_header(first, sample_columns(rows[1:], width))
    names = [(header and cell) or str(number) for number, cell in enumerate(first, 1)]
    body = [row for row in rows if row[1] != first] if header else rows
    table = DataTable(file, options, names, body, None if is_keyed else header)
    table.noted["files.title_rows"] = [line for line, _ in titles]
    if header:
        table.noted["files.repeated_headers"] = [line for line, cells in rows[1:] if cells == first]
    return table


def trimmed(file: DataFile, rows: Iterable[Row]) -> Iterator[Row]:
    """Without the space around cells, the empty cells at the end, and the empty rows."""
    for line, given in rows:
        cells = [cell.strip() for cell in given]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise file.error("files.too_many_columns", limit=MAX_COLUMNS)
        if cells:
            yield line, tuple(cells)


def padded(rows: list[Row], width: int) -> list[Row]:
    for index, (line, cells) in enumerate(rows):
        if len(cells) < width:
            rows[index] = line, (*cells, *[""] * (width - len(cells)))
    return rows


def table_start(rows: Sequence[Row]) -> int:
    """The number of title rows: those above familiar column names, or with one cell only."""
    top = [list(filter(None, cells)) for _, cells in rows[:MAX_TITLE_ROWS]]
    for index, cells in enumerate(top):
        # Headings that span several columns, as in a header of two rows, leave cells empty.
        is_widest = index > 0 and len(cells) > max(2, *map(len, top[:index]))
        if sum(map(is_known_name, cells)) >= (1 if is_widest else 2):
            return index
    if 2 * sum(len(cells) > 1 for _, cells in rows) < len(rows):
        return 0
    return next((index for index, cells in enumerate(top) if len(cells) > 1), 0)


def table_width(file: DataFile, rows: Sequence[Row]) -> int:
    """A row with a cell too many has a separator in its text, and would get a wrong label."""
    usual, _ = Counter(len(cells) for _, cells in rows).most_common(1)[0]
    _, first = rows[0]
    width = len(first) if all(map(is_known_name, first)) else max(usual, len(first))
    for line, cells in rows:
        if len(cells) > width:
            raise file.error("files.too_many_cells", line=line, cells=len(cells), width=width)
    return width


def sample_columns(rows: Sequence[Row], width: int) -> list[list[Any]]:
    """From all over the table, since files are often sorted by label."""
    # An odd step, since labels often alternate.
    spread = [*rows[:1], *rows[1 :: (1 + len(rows) // SAMPLE_ROWS) | 1]]
    return [[cells[index] for _, cells in spread] for index in range(width)]


def is_header(first: Sequence[str], columns: Sequence[Sequence[str]]) -> bool:
    """Whether the `first` row stands out from the `columns` below it."""
    if any(cell and cell in column for cell, column in zip(first, columns, strict=True)):
        return all(map(is_known_name, filter(None, first)))  # joined files repeat their header
    if any(map(is_known_name, first)):
        return True
    is_sentence = any(
        len(cell) > MAX_NAME_LENGTH or cell.endswith((*".!?。！？",)) for cell in first
    )
    return not is_sentence and any(map(stands_out, first, columns))


def stands_out(cell: str, column: Sequence[str]) -> bool:
    """A word above numbers, a Latin word above Chinese, or a label unlike the few below it."""
    values = list(filter(None, column))
    if not cell or len(values) < 3:
        return False
    if all(map(is_number, values)):
        return not is_number(cell)
    if cell.isascii() and all(map(is_unspaced, values[:50])):
        return True
    return 3 * len(set(values)) <= len(values)


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+", cell))
