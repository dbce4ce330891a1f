"""The CoNLL and IOB2 reader: a word and its tag on each line, a blank line after a sentence."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, zip_longest

from viz_transformer.data.files.base import (
    MAX_COLUMNS,
    DataFile,
    ParsedFile,
    ReadOptions,
    skipped_notes,
)
from viz_transformer.data.files.columns import column_index
from viz_transformer.data.files.tag_schemes import POSITION_TAG, TYPED_TAG, iob_names
from viz_transformer.strings import Message
from viz_transformer.tasks.tokenization import is_unspaced
from viz_transformer.training.examples import Tagged

PART_OF_SPEECH = re.compile(r"[A-Z]{1,5}\$?|[^\w\s]{1,2}|-[LR]RB-|_")
ANY_TAG = re.compile(r"[^\s=]+")
BLANK_LINE = re.compile(r"\n[ \t]*\n")
SAMPLE_LINES = 2000


def to_cells(line: str) -> list[str]:
    # Only ASCII spaces separate: a Chinese full-width space can be a word.
    cells = line.rstrip("\t ").split("\t") if "\t" in line.strip() else re.findall("[^ \t]+", line)
    return [cell.strip(" ") for cell in cells]


def sample_lines(text: str) -> list[list[str]]:
    lines = text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES]
    return [
        to_cells(line)[:MAX_COLUMNS] for line in lines if line.strip() and not line.startswith("#")
    ]


def find_tags(sample: Sequence[list[str]]) -> tuple[int, re.Pattern[str]] | None:
    """The column of tags, and their scheme. In CoNLL-2003, it is the last of three such columns."""
    columns = [Counter(cells) for cells in zip_longest(*sample, fillvalue="")]

    def share(column: int, scheme: re.Pattern[str]) -> float:
        return sum(n for tag, n in columns[column].items() if scheme.fullmatch(tag)) / len(sample)

    # A table's labels can be B and M, or POS and NEG, so the plainer schemes need a further sign.
    is_characters = 2 * sum(len(cells[0]) == 1 for cells in sample) > len(sample)
    for column in range(len(columns) - 1, 0, -1):
        if share(column, POSITION_TAG) > max(0.8, share(column, TYPED_TAG)):
            if is_characters or columns[column].keys() >= {"B", "O"}:
                return column, POSITION_TAG
        elif share(column, TYPED_TAG) >= 0.8:
            return column, TYPED_TAG
    for column in range(1, len(columns)):
        if columns[column].keys() & {"NOUN", "NN"} and share(column, PART_OF_SPEECH) >= 0.8:
            return column, PART_OF_SPEECH
    return None


def looks_tagged(text: str) -> bool:
    return find_tags(sample_lines(text)) is not None and bool(BLANK_LINE.search(text.strip()))


def read_conll(file: DataFile, text: str, options: ReadOptions) -> ParsedFile:
    sample = sample_lines(text)
    names = [str(n + 1) for n in range(max(map(len, sample), default=0))]
    tags, scheme = find_tags(sample) or (0, ANY_TAG)
    if given := column_index(names, options.answer_column, "answer_column"):
        narrowed = [[cells[0], cells[given]] for cells in sample if given < len(cells)]
        tags, (_, scheme) = given, find_tags(narrowed) or (0, ANY_TAG)
    if not tags:
        raise file.error("files.no_tags")
    words = column_index(names, options.text_column, "text_column")
    if words is None:  # the first column may only number the words
        words = int(tags > 1 and sum(cells[0].isdigit() for cells in sample) > 0.9 * len(sample))
    sentences, blank = [], []
    lines = enumerate(text.split("\n"), 1)
    for _, sentence in groupby(lines, lambda numbered: not numbered[1].strip()):
        pairs = []
        for number, line in sentence:
            cells = to_cells(line)
            # "# text = …" is a comment, but "#" and "#hashtag" before a tag are words.
            is_tagged = max(words, tags) < len(cells) <= len(names) and scheme.fullmatch(
                cells[tags]
            )
            if not line.strip() or line.startswith(("-DOCSTART-", *["#"] * (not is_tagged))):
                continue
            if is_tagged and cells[words].strip():
                pairs.append((cells[words], cells[tags]))
            elif is_tagged or scheme.fullmatch(line.strip()):
                blank.append(number)
            else:
                raise file.error("files.bad_tag", line=number, text=line[:60], column=tags + 1)
        if pairs:
            sentences.append(tuple(zip(*pairs, strict=True)))
    iob = iob_names([its_tags for _, its_tags in sentences])
    if iob is None:
        raise file.error("files.no_tags")
    examples = [Tagged(its, tuple(map(iob.__getitem__, its_tags))) for its, its_tags in sentences]
    notes = skipped_notes({"files.blank_words": blank})
    if unused := [
        name for i, name in enumerate(names) if i not in (words, tags) and has_text(sample, i)
    ]:
        notes = (Message("files.unused_columns", names=", ".join(unused[:30])), *notes)
    return ParsedFile(examples, notes, names, words, tags)


def has_text(sample: Sequence[list[str]], column: int) -> bool:
    return any(any(map(str.isalpha, cells[column])) for cells in sample if column < len(cells))


def looks_segmented(text: str) -> bool:
    """Chinese with spaces between its words, as in SIGHAN's corpora."""
    return is_unspaced(text[:10_000]) and len(text[:10_000].split()) > 2 * text[:10_000].count("\n")


def read_segmented(file: DataFile, text: str, options: ReadOptions) -> ParsedFile:
    examples = []
    for words in filter(None, map(str.split, text.split("\n"))):
        tags = [tag for word in words for tag in ("B-WORD", *["I-WORD"] * (len(word) - 1))]
        examples.append(Tagged(tuple("".join(words)), tuple(tags)))
    return ParsedFile(examples, (Message("files.segmented"),))
