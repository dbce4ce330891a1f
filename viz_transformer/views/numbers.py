"""The numbers behind a picture or a trace, as files."""

import csv
import io
from typing import Any

import numpy as np

from viz_transformer.strings import Language, render
from viz_transformer.trace import Trace
from viz_transformer.views.pictures import Matrix

NPZ_FORMAT_VERSION = 1


def as_text(label: str) -> str:
    """A spreadsheet would run =1+1, and read 007, -ing or TRUE as something else."""
    return label if label[:1].isalpha() and label.upper() not in ("TRUE", "FALSE") else f"'{label}"


def matrix_csv(picture: Matrix, language: Language = "en") -> bytes:
    """A row for each query and a column for each key. Masked cells are empty."""
    file = io.StringIO()
    writer = csv.writer(file)
    about = (picture.title, picture.subtitle, *picture.notes)
    corner = "; ".join(render(text, language) for text in about if text)
    writer.writerow(map(as_text, [corner, *picture.columns.labels]))
    shown = np.isfinite(picture.values) & (True if picture.mask is None else picture.mask)
    for label, values, kept in zip(picture.rows.labels, picture.values, shown, strict=True):
        cells = (str(value) if keep else "" for value, keep in zip(values, kept, strict=True))
        writer.writerow([as_text(label), *cells])
    return file.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8


def trace_npz(trace: Trace) -> bytes:
    """Every head, with its labels. Opens with `numpy.load`, without pickle."""
    arrays: dict[str, Any] = {
        "format_version": NPZ_FORMAT_VERSION,
        "model": trace.model,
        "text": trace.text,
        "ablated": np.array([".".join(map(str, head)) for head in trace.ablated], np.str_),
    }
    for name, stack in trace.by_stack.items():
        arrays |= {
            name: stack.weights,
            f"{name}_mask": stack.mask,
            f"{name}_queries": trace.queries(name),
            f"{name}_keys": trace.keys(name),
        }
        if stack.predicted:
            arrays[f"{name}_predicted"] = [token.label for token in stack.predicted]
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()
