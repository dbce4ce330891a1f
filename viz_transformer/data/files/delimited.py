"""The CSV and TSV reader, which infers the separator and the quoting."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

from viz_transformer.data.files.base import DataFile, Row

SEPARATORS = "\t,;|"
SAMPLE_CHARACTERS = 100_000
EXCEL_HINT = re.compile(r"\Asep=(.)(?=\n)", re.IGNORECASE)
LINE = re.compile(".*\n|.+")
QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*+)"(?![^\t\n])')


def delimited_rows(file: DataFile, text: str) -> Iterator[Row]:
    if hint := EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator, _ = best_separator(text, "\t" if file.suffix == ".tsv" else ",")
    lines = (match[0] for match in LINE.finditer(text))  # StringIO would take 4 bytes a character
    if separator == "\t" and not is_quoted(text):
        yield from ((number, line.split("\t")) for number, line in enumerate(lines, 1))
        return
    # Strictly, or one stray quote would swallow the rows after it without a word.
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=separator != "\t")
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise file.error("files.long_cell", line=line, limit=csv.field_size_limit()) from None
        raise file.error("files.stray_quote", line=line) from None


def best_separator(text: str, default: str) -> tuple[str, float]:
    """The separator that cuts the most rows into one number of cells, and the share of those."""
    sample = text[:SAMPLE_CHARACTERS]
    shares = {}
    for separator in dict.fromkeys("\t" + default + SEPARATORS):  # the first wins a tie
        quoting = separator != "\t" or is_quoted(sample)
        rows = csv.reader(
            io.StringIO(sample), delimiter=separator, quotechar='"' if quoting else None
        )
        widths = Counter(len(cells) for cells in rows if "".join(cells).strip())
        even = max((count for width, count in widths.items() if width > 1), default=0)
        shares[separator] = even / max(1, widths.total())
    best = max(shares, key=shares.__getitem__)
    return (best if shares[best] >= 0.5 else default), shares[best]


def is_quoted(text: str) -> bool:
    """Whether a tab-separated file's quotes wrap cells, as a spreadsheet's do, or are its text.

    Corpora use no quoting, and a CSV reader would damage a line such as: "Hi," he said.
    """
    insides = QUOTED_CELL.findall(text)
    if not insides or '"' in QUOTED_CELL.sub("", text):
        return False
    lines = [line for line in text.split("\n") if line.strip()]
    if any("\n" in inside for inside in insides):  # or did two lines each hold a lone quote?
        return len({line.count("\t") for line in lines}) > 1
    return len(insides) >= len(lines) - 1 or all(re.search('[",\t]', cell) for cell in insides)
