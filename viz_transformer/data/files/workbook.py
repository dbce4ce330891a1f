"""The Excel reader. Each cell is read as Excel displays it."""

import datetime
import io
import re
import zipfile
from dataclasses import replace
from itertools import islice
from typing import Any

from viz_transformer.data.files.base import (
    MAX_BYTES,
    MAX_COLUMNS,
    MAX_ROWS,
    DataFile,
    ParsedFile,
    ReadOptions,
    Row,
)
from viz_transformer.data.files.json_lines import with_lists
from viz_transformer.data.files.layouts import read_table
from viz_transformer.data.files.table import from_rows
from viz_transformer.errors import InputError
from viz_transformer.strings import Message

UNPACKED_BYTES = MAX_BYTES  # a small file can unpack to any size
SAMPLE_ROWS = 200


def read_workbook(file: DataFile, text: str, options: ReadOptions) -> ParsedFile:
    rows, sheets = workbook_rows(file, options.sheet)
    file.check_rows(len(rows))
    parsed = read_table(with_lists(from_rows(file, rows, options)))
    notes = [Message("files.one_sheet", name=sheets[0], count=len(sheets))] * (len(sheets) > 1)
    return replace(parsed, sheets=sheets, notes=(*notes, *parsed.notes))


def workbook_rows(file: DataFile, wanted: str | None) -> tuple[list[Row], list[str]]:
    """The rows, and the names of the sheets with the one that was read first."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
        if unpacked > UNPACKED_BYTES:
            raise file.error("files.workbook_too_large", megabytes=UNPACKED_BYTES / 1e6)
        book = openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=True)
        sheets = {s.title: s for s in book.worksheets if s.sheet_state == "visible"}
        # The fullest, since a first sheet often holds only notes.
        name = wanted or max(sheets, key=lambda name: len(sheet_rows(sheets[name], SAMPLE_ROWS)))
        if name not in sheets:
            raise file.error("files.no_such_sheet", "sheet", name=name, names=", ".join(sheets))
        return sheet_rows(sheets[name], MAX_ROWS + 2), list(dict.fromkeys([name, *sheets]))
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise file.error("files.not_a_workbook") from error


def sheet_rows(sheet: Any, most: int) -> list[Row]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table
    numbered = enumerate(islice(sheet.iter_rows(), most), 1)
    rows = ((line, tuple(map(cell_text, cells[: MAX_COLUMNS + 1]))) for line, cells in numbered)
    return [(line, cells) for line, cells in rows if any(cells)]


def cell_text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() if re.fullmatch("0+", cell.number_format):  # the label 01 is stored as 1
            return str(value).zfill(len(cell.number_format))
        case float():
            return f"{value:.15g}"
        case datetime.datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value).replace("_x000D_", "").replace("\r\n", "\n")
