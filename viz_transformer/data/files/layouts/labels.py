"""A text or a pair of texts with a label, with several labels, or with a score."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import compress

from viz_transformer.data.files import column_names
from viz_transformer.data.files.base import as_list, as_text
from viz_transformer.data.files.columns import (
    MISSING,
    NUMBER,
    ChosenColumns,
    TableColumn,
    has_fractions,
    has_repeats,
    is_nearly_all,
    named,
)
from viz_transformer.data.files.layouts.texts import answered, single_answers
from viz_transformer.data.files.table import DataTable, TableLayout
from viz_transformer.data.files.tag_schemes import TYPED_TAG
from viz_transformer.training.examples import Labelled, LabelledPair, MultiLabelled, Scored

BETWEEN_LABELS = re.compile("[,;|#，；、]")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # or is 1,234 a little over 1?
FLAG_VALUES: dict[str | float, bool] = {0: False, 1: True, "false": False, "true": True}

LabelSet = tuple[int, str, Iterable[str]]  # (line, text, labels)


def find_labels(table: DataTable) -> ChosenColumns | None:
    chosen, task = answered(table), table.options.task
    if not chosen or not (labels := chosen.answer):
        return None
    if task:
        return chosen if bool(chosen.pair) == (task == "pair_classification") else None
    if all(map(TYPED_TAG.fullmatch, labels.values)) and {"O"} < set(labels.values):
        raise table.file.error("files.no_sentence_ends", "task")
    is_named = labels.is_named(column_names.LABELS) or labels.name in table.class_names
    repeats = labels.has_repeats and not labels.is_named(column_names.LANGUAGES)
    return chosen if chosen.pair or is_named or repeats else None


def read_labels(table: DataTable, chosen: ChosenColumns) -> Iterator[Labelled | LabelledPair]:
    assert chosen.answer
    label_names, seen = table.label_names(chosen.answer), set(chosen.answer.values)
    # Where annotators disagreed, SNLI and OCNLI write "-". The Hub writes -1 there.
    undecided = {"-"} if chosen.pair and "+" not in seen else set()
    if label_names or (chosen.pair and {"0", "1", "2"} <= seen and "-2" not in seen):
        undecided.add("-1")
    joined = {label for label in seen if len(seen.intersection(BETWEEN_LABELS.split(label))) > 1}
    for line, text, pair, label in single_answers(table, chosen):
        if label in undecided:
            table.note("files.undecided_labels", line)
            continue
        if label in joined:
            table.note("files.joined_labels", line)
        label = table.label(label_names, label, line) if label_names else label
        yield LabelledPair(text, pair, label) if pair else Labelled(text, label)


def find_scores(table: DataTable) -> ChosenColumns | None:
    """Whole numbers that repeat, such as stars, are classes unless the task is asked for."""
    chosen = answered(table)
    if not chosen or not (scores := chosen.answer):
        return None
    if table.options.task:
        is_given = table.given.answer or scores.numbers
        other = next((c for c in table.free if c.numbers and not c.is_identifier), scores)
        return chosen if is_given else chosen._replace(answer=other)
    distinct, is_named = set(scores.numbers), scores.is_named(column_names.SCORES)
    if has_fractions(scores):  # but 1.1 and 1.2 may be the codes of categories
        is_label = scores.is_named(column_names.LABELS) and not scores.is_named(
            ["label", "sentiment"]
        )
        is_score = is_named or (len(distinct) > 2 and not is_label)
    elif chosen.pair:  # STS-B's scale is from 0 to 5
        is_score = (is_named and len(distinct) > 2) or distinct == set("012345")
    else:
        is_score = is_named and bool(distinct) and not scores.has_repeats
    return chosen if is_score else None


def read_scores(table: DataTable, chosen: ChosenColumns) -> Iterator[Scored]:
    for line, text, pair, cell in single_answers(table, chosen):
        is_number = NUMBER.fullmatch(cell) and not THOUSANDS.fullmatch(cell)
        if is_number and math.isfinite(score := float(cell.replace(",", "."))):
            yield Scored(text, score, pair)
        elif cell.casefold() in MISSING:
            table.note("files.incomplete_rows", line)
        else:
            raise table.file.error("files.not_a_score", "answer_column", line=line, text=cell[:40])


def find_listed_labels(table: DataTable) -> ChosenColumns | None:
    chosen = answered(table)
    if not chosen or not (labels := chosen.answer):
        return None
    if table.options.task == "multi_label":
        return chosen._replace(pair=None)
    repeats = has_repeats(list(map(as_text, labels.items))) and not labels.is_named(
        column_names.TARGETS
    )
    is_labels = labels.has_lists and (labels.is_named(column_names.LABELS) or repeats)
    return chosen if is_labels and not chosen.pair else None


def read_listed_labels(
    table: DataTable, chosen: ChosenColumns
) -> Iterator[Labelled | MultiLabelled]:
    assert chosen.answer
    label_names = table.label_names(chosen.answer)
    # A multi-hot list has a 0 or a 1 for every class: [0, 1, 1] means the classes 1 and 2.
    sizes = {len(as_list(cell)) for cell in chosen.answer.cells} - {0}
    are_flags = None not in map(as_flag, set(map(as_text, chosen.answer.items)))
    is_multi_hot = are_flags and len(sizes) == 1 and min(sizes) > 1

    def label_sets() -> Iterator[LabelSet]:
        for line, text, cell in table.cells(chosen.text, chosen.answer):
            items = cell if isinstance(cell, list) else BETWEEN_LABELS.split(as_text(cell))
            labels = list(filter(None, map(as_text, items)))
            if is_multi_hot:
                labels = [str(i) for i, flag in enumerate(labels) if as_flag(flag)]
            yield line, as_text(text), [table.label(label_names, each, line) for each in labels]

    return labelled(table, label_sets())


@lru_cache(16)  # asked of every cell, and a file has few spellings
def as_flag(text: str) -> bool | None:
    """0 or 1 however it is written, such as 1.0, or false or true. None for anything else."""
    is_number = NUMBER.fullmatch(text) and "," not in text
    return FLAG_VALUES.get(float(text) if is_number else text.lower())


def has_flags(column: TableColumn) -> bool:
    flags = [as_flag(value) for value in column.values if value != "-1"]  # -1 is a hidden label
    return bool(flags) and is_nearly_all(len(flags) - flags.count(None), len(flags))


def find_flags(table: DataTable) -> ChosenColumns | None:
    """A named column of 0 and 1 for each label, as in Jigsaw's toxic comments."""
    flags = list(filter(has_flags, table.free))
    chosen = table.plain_choice
    if not chosen or chosen.pair or table.given.answer or named(column_names.LABELS, table.free):
        return None
    least = 2 if table.options.task == "multi_label" else 3
    is_flags = len(flags) >= least and chosen.text not in flags and table.header is not False
    return ChosenColumns(chosen.text, others=flags) if is_flags else None


def read_flags(table: DataTable, chosen: ChosenColumns) -> Iterator[Labelled | MultiLabelled]:
    classes = [column.name for column in chosen.others if column]

    def label_sets() -> Iterator[LabelSet]:
        for line, text, *cells in table.cells(chosen.text, *chosen.others):
            flags = [as_flag(as_text(cell) or "0") for cell in cells]
            if None in flags:
                table.note("files.bad_flags", line)
            else:
                yield line, as_text(text), compress(classes, flags)

    return labelled(table, label_sets())


def labelled(table: DataTable, given: Iterable[LabelSet]) -> Iterator[Labelled | MultiLabelled]:
    """Multi-label if some row has several labels. A row may then also have none."""
    rows = [(line, text, tuple(dict.fromkeys(labels))) for line, text, labels in given]
    several = next((line for line, _, labels in rows if len(labels) > 1), None)
    if several and table.options.task == "classification":
        raise table.file.error("files.several_answers", "answer_column", line=several)
    is_multi_label = several or table.options.task == "multi_label"
    for line, text, labels in rows:
        if text and is_multi_label:
            if not labels:
                table.note("files.no_labels", line)
            yield MultiLabelled(text, labels)
        elif text and labels:
            yield Labelled(text, labels[0])
        else:
            table.note("files.incomplete_rows", line)


FLAGS = TableLayout(["multi_label", "classification"], find_flags, read_flags)
LISTED_LABELS = TableLayout(
    ["multi_label", "classification"], find_listed_labels, read_listed_labels
)
SCORES = TableLayout(["regression"], find_scores, read_scores)
LABELS = TableLayout(["classification", "pair_classification"], find_labels, read_labels)
