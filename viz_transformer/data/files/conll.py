"""The CoNLL and IOB2 reader: a word and its tag on each line, a blank line after a sentence."""

import re
from collections.abc import Sequence
from itertools import groupby

from viz_transformer.data.files.base import DataFile, ParsedFile, ReadOptions, skipped_notes
from viz_transformer.data.files.columns import column_index
from viz_transformer.training.examples import Tagged

TAG = re.compile(r"O|[BIESLUM]-\S+")
SAMPLE_LINES = 2000


def to_cells(line: str) -> list[str]:
    # Only ASCII spaces separate: a Chinese full-width space can be a word.
    cells = line.rstrip("\t ").split("\t") if "\t" in line.strip() else re.findall("[^ \t]+", line)
    return [cell.strip(" ") for cell in cells]


def sample_lines(text: str) -> list[list[str]]:
    lines = text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES]
    return [to_cells(line) for line in lines if line.strip() and not line.startswith("#")]


def tag_column(sample: Sequence[list[str]]) -> int | None:
    """The last column of tags: in CoNLL-2003, the one before it holds phrase chunks."""
    columns = [i for cells in sample for i, cell in enumerate(cells) if i and TAG.fullmatch(cell)]
    return max((i for i in set(columns) if columns.count(i) >= 0.8 * len(sample)), default=None)


def looks_tagged(text: str) -> bool:
    sample = sample_lines(text)
    return tag_column(sample) is not None and "\n\n" in re.sub("[ \t]", "", text.strip())


def read_conll(file: DataFile, text: str, options: ReadOptions) -> ParsedFile:
    sample = sample_lines(text)
    names = [str(n + 1) for n in range(max(map(len, sample), default=0))]
    tags = column_index(names, options.answer_column, "answer_column") or tag_column(sample)
    if tags is None:
        raise file.error("files.no_tags")
    words = column_index(names, options.text_column, "text_column")
    if words is None:  # the first column may only number the words
        words = int(tags > 1 and sum(cells[0].isdigit() for cells in sample) > 0.9 * len(sample))
    examples, blank = [], []
    lines = enumerate(text.split("\n"), 1)
    for _, sentence in groupby(lines, lambda numbered: not numbered[1].strip()):
        pairs = []
        for number, line in sentence:
            cells = to_cells(line)
            # "# text = …" is a comment, but "#" and "#hashtag" before a tag are words.
            is_tagged = max(words, tags) < len(cells) <= len(names) and TAG.fullmatch(cells[tags])
            if not line.strip() or line.startswith(("-DOCSTART-", *["#"] * (not is_tagged))):
                continue
            if is_tagged and cells[words].strip():
                pairs.append((cells[words], cells[tags]))
            elif is_tagged or TAG.fullmatch(line.strip()):
                blank.append(number)
            else:
                raise file.error("files.bad_tag", line=number, text=line[:60], column=tags + 1)
        if pairs:
            examples.append(Tagged(*zip(*pairs, strict=True)))
    return ParsedFile(examples, skipped_notes({"files.blank_words": blank}), names, words, tags)
