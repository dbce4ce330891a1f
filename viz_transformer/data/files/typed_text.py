"""Text files whose lines hold pairs without being a table, as people type them, and fastText's."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

from viz_transformer.data.files.base import DataFile, ParsedFile, ReadOptions, Row
from viz_transformer.data.files.columns import has_repeats
from viz_transformer.data.files.layouts import read_table
from viz_transformer.data.files.table import DataTable, from_rows
from viz_transformer.strings import Message
from viz_transformer.tasks.tokenization import is_unspaced

SAMPLE_CHARACTERS = 50_000
MAX_LINE_LENGTH = 2000  # a longer one is a paragraph
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
CHINESE = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef\U00020000-\U0003ffff"  # Japanese too
BETWEEN = " \t\u3000,，;；:：|=-—→>"  # what people type between the two
LEADING_SIGN = re.compile(rf"^(?:(?!-\w)[{re.escape(BETWEEN)}])+")  # but not the minus of -1
# The Chinese ends at its full stop or, without one, at its last word, as in 房间302.
CHINESE_FIRST = re.compile(
    rf"(.*[。！？][”」]?(?=\s++[^{CHINESE}][^。！？]*+$)"
    rf"|.*[{CHINESE}](?:(?<=\w)[A-Za-z0-9]++)?[.!?…”’)]*+(?=[^{CHINESE}]++$))(.+)"
)
CHINESE_LAST = re.compile(rf"(?=.*[{CHINESE}])([^{CHINESE}]+(?:[\s,:=|>]|(?=[，：；\u3000])))(.+)")
LABEL_AFTER_COMMA = re.compile(r"(.+)[,，;；|\t]\s*+([-+]?\w[\w -]{0,23})")
LABEL_AFTER_SPACE = re.compile(r"(.+)\s([-+]?\w[\w-]{0,23})")
NUMBER_FIRST = re.compile(r"([-+]?\d{1,2})[\s，](.+)")
SIGN_BETWEEN = re.compile(r"\s(?:=>?|-+>?|—+)\s|→|(?<=\S)\s{2,}+(?=\S)")

Lines = Sequence[tuple[int, str]]  # numbered and stripped, without the blank ones


class TypedFormat(NamedTuple):
    description: str  # the key of a message
    task: str
    rows: Callable[[Lines], Iterator[Row]]  # a row of one cell is a line that does not fit
    fits: Callable[[Sequence[str], Sequence[str]], bool]  # asked of the two columns
    is_certain: bool = True  # else running text can look the same, and the user is asked


def cut_by(pattern: re.Pattern[str], lines: Lines) -> Iterator[Row]:
    for number, line in lines:
        match = pattern.fullmatch(line) if len(line) < MAX_LINE_LENGTH else None
        if match:
            yield number, (match[1].rstrip(BETWEEN), LEADING_SIGN.sub("", match[2]))
        else:
            yield number, (line,)


def cut_at_sign(lines: Lines) -> Iterator[Row]:
    for number, line in lines:
        parts = SIGN_BETWEEN.split(line)
        yield number, parts if len(parts) == 2 else (line,)


def alternate_lines(lines: Lines) -> Iterator[Row]:
    """By script and not by count, so that a missing line does not shift all the pairs after it."""
    is_chinese = [is_unspaced(line) or line.endswith(("。", "！", "？")) for _, line in lines]
    # The first line may be a title, so the order is taken from the last.
    order, index = [not is_chinese[-1], is_chinese[-1]], 0
    while index < len(lines):
        size = 2 if is_chinese[index : index + 2] == order else 1
        yield lines[index][0], [line for _, line in lines[index : index + size]]
        index += size


def blocks_of_two(lines: Lines) -> Iterator[Row]:
    for _, group in groupby(enumerate(lines), lambda counted: counted[1][0] - counted[0]):
        numbers, texts = zip(*(line for _, line in group), strict=True)
        if len(texts) == 2:
            yield numbers[0], texts
        else:
            yield from ((number, (text,)) for number, text in zip(numbers, texts, strict=True))


def are_targets(texts: Sequence[str], targets: Sequence[str]) -> bool:
    """A side that repeats, or ends in a colon, is a speaker's name in a dialogue."""
    are_speakers = all(text.endswith((":", "：")) for text in texts)
    return not (are_speakers or has_repeats(texts) or has_repeats(targets))


def are_translations(texts: Sequence[str], targets: Sequence[str]) -> bool:
    def has_words(side: Sequence[str]) -> bool:
        return sum(any(map(str.isalpha, cell)) for cell in side) >= 0.9 * len(side)

    return are_targets(texts, targets) and has_words(texts) and has_words(targets)


def are_labels(texts: Sequence[str], labels: Sequence[str]) -> bool:
    repeated = [count for count in Counter(labels).values() if count > 1]
    is_few = has_repeats(labels) and len(repeated) > 1 and len(repeated) ** 2 <= 2 * len(labels)
    return is_few and sum(repeated) >= 0.8 * len(labels) and not has_repeats(texts)


def are_sure_labels(texts: Sequence[str], labels: Sequence[str]) -> bool:
    """After a space, a label could be a sentence's last word, unless it is a number or Chinese."""
    is_apart = all(label[-1].isdigit() for label in labels) or not any(" " in t for t in texts)
    return is_apart and are_labels(texts, labels)


def are_labels_first(labels: Sequence[str], texts: Sequence[str]) -> bool:
    return are_labels(texts, labels)


LABELS, TARGETS = "classification", "translation"
TYPED_FORMATS = (
    TypedFormat("files.typed_label_last", LABELS, partial(cut_by, LABEL_AFTER_COMMA), are_labels),
    TypedFormat(
        "files.typed_label_last", LABELS, partial(cut_by, LABEL_AFTER_SPACE), are_sure_labels
    ),
    TypedFormat("files.typed_label_first", LABELS, partial(cut_by, NUMBER_FIRST), are_labels_first),
    TypedFormat("files.typed_scripts", TARGETS, partial(cut_by, CHINESE_FIRST), are_translations),
    TypedFormat("files.typed_scripts", TARGETS, partial(cut_by, CHINESE_LAST), are_translations),
    TypedFormat("files.typed_alternating", TARGETS, alternate_lines, are_translations),
    TypedFormat(
        "files.typed_label_last", LABELS, partial(cut_by, LABEL_AFTER_SPACE), are_labels, False
    ),
    TypedFormat("files.typed_sign", TARGETS, cut_at_sign, are_targets, False),
    TypedFormat("files.typed_blocks", TARGETS, blocks_of_two, are_targets, False),
)


def numbered_lines(text: str) -> Lines:
    return [
        (number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()
    ]


def sample_lines(text: str) -> Lines:
    """From the start and from the end, since files are often sorted by label."""
    if len(text) <= 2 * SAMPLE_CHARACTERS:
        return numbered_lines(text)
    start, end = text[:SAMPLE_CHARACTERS].rpartition("\n")[0], text[-SAMPLE_CHARACTERS:]
    return numbered_lines(start + "\n\n" + end.partition("\n")[2])


def find_typed_format(text: str) -> TypedFormat | None:
    lines = sample_lines(text)
    for typed in TYPED_FORMATS if len(lines) > 1 else ():
        rows = [cells for _, cells in typed.rows(lines)]
        pairs = [cells for cells in rows if len(cells) == 2 and all(cells)]
        # One line that does not fit, such as a title, must not turn a short list into running text.
        is_most = len(pairs) >= max(2, min(0.9 * len(rows), len(rows) - 1))
        if is_most and typed.fits(*zip(*pairs, strict=True)):
            return typed
    return None


def read_typed(file: DataFile, text: str, options: ReadOptions) -> ParsedFile:
    typed = find_typed_format(text)
    assert typed
    description = Message(typed.description)
    if not typed.is_certain and options.task is None:
        task = {"task": typed.task, "name": Message(f"training.{typed.task}")}
        raise file.error("files.pairs_or_text", "task", pairs=description, **task)
    options = replace(options, task=options.task or typed.task)
    parsed = read_table(from_rows(file, typed.rows(numbered_lines(text)), options))
    return replace(parsed, notes=(Message("files.read_as_pairs", pairs=description), *parsed.notes))


def looks_like_fasttext(text: str) -> bool:
    lines = sample_lines(text)
    return 2 * sum(bool(FASTTEXT_LABEL.search(line)) for _, line in lines) > len(lines)


def fasttext_table(file: DataFile, text: str, options: ReadOptions) -> DataTable:
    """Each label is a word of the line, such as __label__good. A comma may follow the labels."""
    rows: list[Row] = []
    for number, line in numbered_lines(text):
        rest = FASTTEXT_LABEL.sub("", line).strip().removeprefix(", ")
        rows.append((number, (rest, FASTTEXT_LABEL.findall(line))))
    return DataTable(file, options, ["text", "label"], rows)
