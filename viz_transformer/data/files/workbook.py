"""An Excel sheet as rows of cells, each as Excel shows it."""

import datetime
import io
import re
import zipfile
from itertools import islice
from typing import Any

from viz_transformer.data.files.base import MAX_COLUMNS, MAX_ROWS, DataFile, Row
from viz_transformer.errors import InputError

UNPACKED_BYTES = 50_000_000  # a small file can unpack to any size
SAMPLE_ROWS = 200


def workbook_rows(source: DataFile, wanted: str | None) -> tuple[list[Row], list[str]]:
    """The rows, and the names of the sheets with the one that was read first."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(source.content)) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
        if unpacked > UNPACKED_BYTES:
            raise source.error("files.workbook_too_large", megabytes=UNPACKED_BYTES / 1e6)
        book = openpyxl.load_workbook(io.BytesIO(source.content), read_only=True, data_only=True)
        sheets = {s.title: s for s in book.worksheets if s.sheet_state == "visible"}
        # The fullest, since a first sheet often holds only notes.
        name = wanted or max(sheets, key=lambda name: len(sheet_rows(sheets[name], SAMPLE_ROWS)))
        if name not in sheets:
            raise source.error("files.no_such_sheet", "sheet", name=name, names=", ".join(sheets))
        return sheet_rows(sheets[name], MAX_ROWS + 2), list(dict.fromkeys([name, *sheets]))
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise source.error("files.not_a_workbook") from error


def sheet_rows(sheet: Any, most: int) -> list[Row]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table
    numbered = enumerate(islice(sheet.iter_rows(), most), 1)
    rows = ((line, tuple(map(shown, cells[:MAX_COLUMNS]))) for line, cells in numbered)
    return [(line, cells) for line, cells in rows if any(cells)]


def shown(cell: Any) -> str:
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
