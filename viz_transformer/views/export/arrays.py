"""The numbers behind a picture, a trace or a decoding, as CSV and NPZ files."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viz_transformer.decoding.result import Decoding
from viz_transformer.strings import Language, render
from viz_transformer.trace import Floats, Head, Trace
from viz_transformer.views.builders.attention import heads_in_stack
from viz_transformer.views.specs.matrix import Matrix

NPZ_FORMAT_VERSION = 1


def as_text(label: str) -> str:
    """Quoted, where a spreadsheet would run =1+1, or read 007, -ing or TRUE as no text."""
    return label if label[:1].isalpha() and label.upper() not in ("TRUE", "FALSE") else f"'{label}"


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    file = io.StringIO()
    csv.writer(file).writerows(rows)
    return file.getvalue().encode("utf-8-sig")  # Excel needs the byte order mark to read UTF-8


def matrix_csv(picture: Matrix, language: Language = "en") -> bytes:
    """A row for each query and a column for each key. Masked cells are empty."""
    about = (picture.title, picture.subtitle, *picture.notes)
    corner = "; ".join(render(text, language) for text in about if text)
    rows = [list(map(as_text, [corner, *picture.columns.labels]))]
    shown = np.isfinite(picture.values) & (True if picture.mask is None else picture.mask)
    for label, values, kept in zip(picture.rows.labels, picture.values, shown, strict=True):
        cells = (str(value) if keep else "" for value, keep in zip(values, kept, strict=True))
        rows.append([as_text(label), *cells])
    return csv_bytes(rows)


def decoding_csv(result: Decoding) -> bytes:
    """A row for each candidate of each search."""
    records = [
        record | {"token": as_text(str(record["token"]))} for record in result.tree.records()
    ]
    return csv_bytes([*records[:1], *(record.values() for record in records)])


def as_array(heads: Sequence[Head]) -> NDArray[np.str_]:
    return np.array([".".join(map(str, head)) for head in heads], np.str_)


def without_removed(trace: Trace, stack: str) -> Floats:
    """A pruned head keeps its index, and is NaN: zeros would pass for weights in a mean."""
    weights, removed = trace.attention(stack), heads_in_stack(trace.removed, stack)
    if removed:
        weights = weights.copy()
        weights[*zip(*removed, strict=True)] = np.nan
    return weights


def photo_arrays(trace: Trace) -> dict[str, Any]:
    if not trace.photo:
        return {}
    arrays = {f"photo_{name}": value for name, value in vars(trace.photo).items()}
    if found := [each for each in (trace.answer.outcomes if trace.answer else ()) if each.box]:
        for name in ("text", "probability", "box", "query"):
            arrays[f"found_{name}"] = [getattr(each, name) for each in found]
    return arrays


def trace_npz(trace: Trace) -> bytes:
    """Every head, with its labels. Opens with `numpy.load`, without pickle."""
    arrays: dict[str, Any] = {
        "format_version": NPZ_FORMAT_VERSION,
        "model": trace.model,
        "text": trace.text,
        "ablated": as_array(trace.ablated),
        "removed": as_array(trace.removed),
        **photo_arrays(trace),
    }
    for name, stack in trace.by_stack.items():
        # CLIP's text tower must not take the place of the trace's text.
        arrays |= {
            f"{name}_weights" if name in arrays else name: without_removed(trace, name),
            f"{name}_mask": stack.mask,
            f"{name}_queries": trace.queries(name),
            f"{name}_keys": trace.keys(name),
        }
        if stack.value_norms is not None:
            arrays[f"{name}_value_norms"] = stack.value_norms
        if stack.predicted:
            arrays[f"{name}_predicted"] = [token.label for token in stack.predicted]
        if trace.photo and stack.keys[-1].patch:
            arrays[f"{name}_key_patches"] = [key.patch or (-1, -1) for key in stack.keys]
    if sound := trace.sound:
        arrays |= {
            f"sound_{name}": value for name, value in vars(sound).items() if value is not None
        }
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()
