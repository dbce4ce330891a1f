"""Infers a table's header, its text and label columns, and its task."""

import re
from collections.abc import Sequence
from statistics import fmean

from viz_transformer.errors import InputError
from viz_transformer.tasks.encoding import is_unspaced

Column = Sequence[str]


# Column names by what they usually hold, the most telling first.
TEXTS = str.split(
    "text source src input sentence tokens words review comment content query utterance question "
    "message prompt tweet 文本 原文 源文 源语言 输入 句子 评论 评价 内容 正文 问题"
)
LABELS = str.split(
    "label category class intent sentiment topic tags tag 标签 类别 分类 意图 情感 类型 标注"
)
TARGETS = str.split(
    "target tgt trg output translation summary answer response completion "
    "译文 翻译 目标 输出 摘要 答案"
)
LANGUAGES = str.split(
    "en zh de fr es ja ko ru english chinese german french spanish japanese 中文 英文 汉语 英语"
)
NUMBERING = str.split("id idx index 序号 编号")
KNOWN = frozenset(TEXTS + LABELS + TARGETS + LANGUAGES + NUMBERING)
LONGEST_NAME = 24


def name_parts(name: str) -> list[str]:
    """Both Review Text and review_text give review and text."""
    return re.findall(r"[^\W_]+", name.casefold()) if len(name) <= LONGEST_NAME else []


def is_known_name(name: str) -> bool:
    parts = name_parts(name)
    return bool(parts) and all(part in KNOWN for part in parts)


def is_header(first: Sequence[str], columns: Sequence[Column]) -> bool:
    """Whether the `first` row stands out from the `columns` below it."""
    if any(cell and cell in column for cell, column in zip(first, columns, strict=True)):
        return all(map(is_known_name, filter(None, first)))  # joined files repeat their header
    if any(map(is_known_name, first)):
        return True
    is_sentence = any(len(cell) > LONGEST_NAME or cell.endswith((*".!?。！？",)) for cell in first)
    return not is_sentence and any(map(stands_out, first, columns))


def stands_out(cell: str, column: Column) -> bool:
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


def has_repeats(column: Column) -> bool:
    """Labels come again and again, and translations seldom do."""
    values = list(filter(None, column))
    distinct = len(set(values))
    return distinct < len(values) and distinct <= max(3, len(values) / 2)


def column_index(names: Sequence[str], wanted: str | None, field: str) -> int | None:
    """`wanted` is a number from 1, or a name."""
    if wanted is None:
        return None
    numbers = [str(number) for number in range(1, len(names) + 1)]
    for spellings in (numbers, [name.casefold() for name in names]):
        if wanted.strip().casefold() in spellings:
            return spellings.index(wanted.strip().casefold())
    raise InputError("files.no_such_column", field, name=wanted[:40], names=", ".join(names)[:300])


def find_by_name(names: Sequence[str], usual: Sequence[str], among: Sequence[int]) -> int | None:
    """A whole name counts before a part of one: "label" before "label_text"."""
    whole = (i for word in usual for i in among if name_parts(names[i]) == [word])
    part = (i for word in usual for i in among if word in name_parts(names[i]))
    return next(whole, next(part, None))


def choose_columns(
    names: Sequence[str], columns: Sequence[Column], text: int | None, answer: int | None
) -> tuple[int, int | None]:
    """(text, answer): by their names where those tell, and else by what they hold."""

    def is_numbering(index: int) -> bool:
        values = list(filter(None, columns[index]))
        is_named = set(name_parts(names[index])) & set(NUMBERING)
        is_digits = bool(values) and all(map(str.isdigit, values))
        return (bool(is_named) or is_digits) and not has_repeats(values)

    filled = [i for i, name in enumerate(names) if any(columns[i]) or is_known_name(name)]
    free = [i for i in filled if i not in (text, answer)]
    useful = [i for i in free if not is_numbering(i)]
    free = useful if len(useful) >= (text is None) + (answer is None) else free
    if answer is None and len(free) > (text is None):
        answer = find_by_name(names, LABELS + TARGETS, free)
    free = [i for i in free if i != answer]
    if text is None:
        text = find_by_name(names, TEXTS, free)
    if text is None:
        varied = [i for i in free if not has_repeats(columns[i])] or free or [0]
        longest = max(varied, key=lambda i: fmean(map(len, columns[i])))
        is_labelled = answer is not None or (len(varied) < len(free) and len(varied) == 1)
        text = longest if is_labelled else varied[0]
    if answer is None:  # a column that is the same in every row teaches nothing
        others = sorted((i for i in free if i != text), key=lambda i: len(set(columns[i])) == 1)
        answer = next(iter(others), None)
    return text, answer


def choose_task(name: str, answers: Column) -> str:
    parts = set(name_parts(name))
    if parts & set(LABELS) or (has_repeats(answers) and not parts & set(LANGUAGES)):
        return "classification"
    return "translation"
