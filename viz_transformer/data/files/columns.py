"""A table's columns: what each holds, and which are the text, its second text and its answer."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from statistics import fmean
from typing import Any, NamedTuple

from viz_transformer.data.files import column_names
from viz_transformer.data.files.base import as_list, as_text
from viz_transformer.errors import InputError
from viz_transformer.tasks.tokenization import is_unspaced

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
MISSING = frozenset(("-", "?", "na", "n/a", "nan", "null", "none"))  # in a column of numbers


@dataclass(eq=False)
class TableColumn:
    index: int
    name: str  # its number from 1, if the table has no header
    cells: Sequence[Any]  # a sample, from the same rows for every column

    def is_named(self, words: Collection[str]) -> bool:
        return any(part in words for part in column_names.name_parts(self.name))

    @cached_property
    def values(self) -> list[str]:
        """The cells that are not empty, as text."""
        return list(filter(None, map(as_text, self.cells)))

    @cached_property
    def items(self) -> list[Any]:
        """The cells that are not empty, with each list replaced by its items."""
        return [item for cell in self.cells for item in as_list(cell)]

    @cached_property
    def numbers(self) -> list[str]:
        """The values that are numbers, if the column is one of numbers."""
        present = [value for value in self.values if value.casefold() not in MISSING]
        numbers = list(filter(NUMBER.fullmatch, present))
        return numbers if is_nearly_all(len(numbers), len(present)) else []

    @cached_property
    def has_lists(self) -> bool:
        return any(isinstance(cell, list) for cell in self.cells)

    @cached_property
    def is_nested(self) -> bool:
        return any(isinstance(item, list | dict) for item in self.items)

    @cached_property
    def has_repeats(self) -> bool:
        return has_repeats(self.values)

    @cached_property
    def length(self) -> float:
        return fmean(map(len, self.values)) if self.values else 0

    @cached_property
    def is_unspaced(self) -> bool:
        first = self.values[:50]
        return 2 * sum(is_unspaced(text[:200]) for text in first) > len(first)

    @cached_property
    def has_letters(self) -> bool:
        lettered = sum(any(map(str.isalpha, value[:20])) for value in self.values)
        return 2 * lettered > len(self.values)

    @cached_property
    def is_sentences(self) -> bool:
        """As opposed to labels, names, or a licence notice that begins alike in every row."""
        if not self.has_letters or self.is_named(column_names.METADATA) or self.has_lists:
            return False
        sizes = [
            len(text) / 1.5 if self.is_unspaced else text.count(" ") + 1 for text in self.values
        ]
        is_notice = len(self.values) > 5 and len({text[:20] for text in self.values}) == 1
        return fmean(sizes) >= (5 if self.has_repeats else 2.5) and not is_notice

    @cached_property
    def is_row_number(self) -> bool:
        if self.index > 0 or len(self.values) < 3 or not all(map(is_integer, self.values)):
            return False
        steps = {int(b) - int(a) for a, b in pairwise(self.values[1:])}  # a sample's are even too
        return len(steps) == 1 and min(steps) > 0 and self.values[0] in ("0", "1")

    @cached_property
    def is_identifier(self) -> bool:
        """It names its row, so there is nothing to learn from it."""
        if self.has_repeats or self.is_named(column_names.LABELS):
            return False
        # id is also the code of Indonesian.
        has_digits = any(map(str.isdigit, "".join(self.values[:20]))) and not self.is_sentences
        is_named = (self.is_named(column_names.NUMBERING) and has_digits) or self.is_named(
            column_names.ADDRESSES
        )
        return is_named or (self.is_row_number and not self.is_named(column_names.KNOWN))


class ChosenColumns(NamedTuple):
    text: TableColumn
    answer: TableColumn | None = None
    pair: TableColumn | None = None
    others: Sequence[TableColumn | None] = ()  # that a layout also reads, such as a system prompt


class GivenColumns(NamedTuple):
    """Those that the user chose."""

    text: TableColumn | None
    answer: TableColumn | None
    pair: TableColumn | None


def is_integer(text: str) -> bool:
    return bool(re.fullmatch("-?[0-9]{1,18}", text))


def as_offset(cell: Any) -> int | None:
    """pandas writes 18 as 18.0 in a column that has an empty cell."""
    text = as_text(cell).removesuffix(".0")
    return int(text) if is_integer(text) and int(text) >= 0 else None


def is_nearly_all(count: int, total: int) -> bool:
    """One slip in a column must be reported as such, and must not change the file's task."""
    return count == total or (count > 2 and total - count <= max(1, total // 50))


def has_repeats(values: Sequence[str]) -> bool:
    """Labels come again and again, and translations seldom do."""
    distinct = len(set(values))
    return distinct < len(values) and distinct <= max(3, len(values) / 2)


def column_index(headings: Sequence[str], wanted: str | None, field: str) -> int | None:
    """`wanted` is a number from 1, or a name."""
    if wanted is None:
        return None
    numbers = [str(number) for number in range(1, len(headings) + 1)]
    for spellings in (numbers, [name.casefold() for name in headings]):
        if wanted.strip().casefold() in spellings:
            return spellings.index(wanted.strip().casefold())
    listed = ", ".join(headings)[:300]
    raise InputError("files.no_such_column", field, name=wanted[:40], names=listed)


def named(words: Sequence[str], among: Sequence[TableColumn]) -> TableColumn | None:
    """The column whose whole name is the earliest of the `words`."""
    return next((c for word in words for c in among if c.name.casefold() == word), None)


def named_like(words: Sequence[str], among: Sequence[TableColumn]) -> TableColumn | None:
    """A whole name counts before a part of one: "label" before "label_text"."""
    return named(words, among) or next((c for w in words for c in among if c.is_named([w])), None)


def choose_text(free: Sequence[TableColumn], given: GivenColumns) -> ChosenColumns | None:
    """A text and its answer: by their names where those tell, and else by what they hold."""
    text, answer, _ = given
    languages = [
        c for c in (text, answer, *free) if c and c.name.casefold() in column_names.LANGUAGES
    ]
    if len(languages) > 1 and not named_like(
        column_names.LABELS, free
    ):  # then `source` is a corpus
        free = [column for column in free if column in languages]
    useful = [c for c in free if c.has_repeats or not c.values or not "".join(c.values).isdigit()]
    if answer is None and len(free) > (text is None):
        answer = named_like(column_names.LABELS + column_names.TARGETS, free)
    free = useful if len(set(useful) - {answer}) >= (text is None) + (answer is None) else free
    free = [column for column in free if column is not answer]
    text = text or named(["instruction"], free) or named_like(column_names.TEXTS, free)
    if text is None:
        varied = [column for column in free if not column.has_repeats] or free
        if not varied:
            return None
        is_labelled = answer is not None or (len(varied) < len(free) and len(varied) == 1)
        text = max(varied, key=lambda column: column.length) if is_labelled else varied[0]
    others = [column for column in free if column is not text]
    return ChosenColumns(text, answer or min(others, key=label_rank, default=None))


def label_rank(column: TableColumn) -> tuple[bool, bool]:
    """A column that is the same in every row teaches nothing, and one of 0 and 1 is a label."""
    return len(set(column.values)) == 1, column.name.isdigit() and set(column.values) != {"0", "1"}


def choose_pair(
    free: Sequence[TableColumn], given: GivenColumns, is_asked: bool
) -> ChosenColumns | None:
    """Two texts and the label or score that they have together, if the table has those."""
    is_asked = is_asked or given.pair is not None
    answer = given.answer or named_like(column_names.LABELS + column_names.SCORES, free)
    texts = [column for column in free if column is not answer and column.has_letters]
    texts = sorted([*filter(None, [given.text, given.pair]), *texts], key=lambda c: c.index)
    found = by_name = named_pair(texts, answer)
    if not found and (is_asked or not (given.text and given.answer)):
        found = unnamed_pair(texts, is_asked)
    if not is_asked and (len(found) != 2 or given.text not in (None, *found)):
        return None
    unchosen = (column for column in found if column not in given)
    text, pair = given.text or next(unchosen, None), given.pair or next(unchosen, None)
    labels = [c for c in free if c not in (text, pair) and (is_asked or looks_like_labels(c))]
    labels.sort(key=lambda column: (not has_fractions(column), label_rank(column)))
    answer = answer or next(iter(labels), None)
    if not (text and pair and answer):
        return None
    is_translation = is_parallel(text, pair) and not answer.is_named(["label", "标签"])
    return ChosenColumns(text, answer, pair) if is_asked or by_name or not is_translation else None


def named_pair(texts: Sequence[TableColumn], label: TableColumn | None) -> list[TableColumn]:
    """The two columns whose names make them a pair, or none."""
    numbered = [
        [first, second]
        for first, second in combinations(texts, 2)
        if column_names.pair_stem(first.name) == column_names.pair_stem(second.name)
        and any(map(str.isalpha, "".join(column_names.pair_stem(first.name))))
        and not first.is_named(column_names.METADATA + column_names.NUMBERING)
    ]
    if numbered:  # STS-B has source1 and source2 as well as sentence1 and sentence2
        return sorted(max(numbered, key=lambda pair: pair[0].length), key=lambda c: c.name.lower())
    # With a label, the task is to judge an answer or a title. Without, it is to generate one.
    judged = [*column_names.TARGETS, "title"] if label and label.is_named(["label", "标签"]) else []
    first, second = (
        named(column_names.FIRST_TEXTS, texts),
        named(column_names.SECOND_TEXTS + judged, texts),
    )
    return [first, second] if first and second else []


def unnamed_pair(texts: Sequence[TableColumn], is_asked: bool) -> list[TableColumn]:
    """The columns that are alike enough to be a pair. More than two leave it in doubt."""
    sentences = [column for column in texts if column.is_sentences]
    if is_asked:
        return sorted(sorted(texts, key=lambda c: -c.length)[:2], key=lambda c: c.index)
    if sum(column.is_named(column_names.TEXTS) for column in texts) == 1 or named(
        column_names.TEXTS, texts
    ):
        return []  # its name says that this one is the text
    if len(sentences) > 1:
        return sentences
    varied = [c for c in texts if not c.has_repeats and not c.is_named(column_names.METADATA)]
    longest = max((column.length for column in varied), default=0)
    return [column for column in varied if 2 * column.length >= longest]


def is_parallel(first: TableColumn, second: TableColumn) -> bool:
    """Whether the two are in different languages, as far as their names and scripts tell."""
    are_languages = first.is_named(column_names.LANGUAGES) and second.is_named(
        column_names.LANGUAGES
    )
    return are_languages or first.is_unspaced != second.is_unspaced


def looks_like_labels(column: TableColumn) -> bool:
    distinct = set(column.values)
    are_few = column.has_repeats or distinct <= set("012345")
    return (are_few and len(distinct) > 1 and not column.is_sentences) or has_fractions(column)


def has_fractions(column: TableColumn) -> bool:
    """A few commas among whole numbers, as in 8,20, separate labels. Many are decimal commas."""
    if 2 * sum("," in number for number in column.numbers) > len(column.numbers):
        return True
    return any(not float(number).is_integer() for number in column.numbers if "," not in number)
