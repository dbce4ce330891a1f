"""A report on a file: its confusion matrix or its rows' scores, and its predictions as a table."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viz_transformer.explain.report import Report
from viz_transformer.explain.report_rows import NO_ENTITY
from viz_transformer.paths import short_name
from viz_transformer.strings import Message, Text
from viz_transformer.views.specs.base import Axis, Picture
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.confusion import Confusion
from viz_transformer.views.specs.curves import Curve, Curves
from viz_transformer.views.text import format_number

FEW_CLASSES = 12  # up to here, a matrix has room for its names and counts on half a screen
MAX_LABEL_LENGTH = 48
CURVE_POINTS = 200


def pictures(report: Report) -> dict[str, Picture]:
    if report.confusion is None:
        return {"scores": score_curve(report)} if report.measure else {}
    whole = confusion_matrix(report, used_classes(report.confusion))
    if part := most_confused(report.confusion):
        return {"most_confused": confusion_matrix(report, part), "confusion": whole}
    return {"confusion": whole}


def table(report: Report) -> Iterator[Sequence[object]]:
    """In the file's order. A column that this task leaves empty is left out."""
    names = ["number", "text", "expected", "predicted"]
    names[2:2] = [name for name in ("pair", "prompt") if any(getattr(r, name) for r in report.rows)]
    names += [
        name
        for name in ("correct", "probability", "score")
        if getattr(report.rows[0], name) is not None
    ]
    chances = (
        np.empty((len(report.rows), 0)) if report.probabilities is None else report.probabilities
    )
    header = [report.measure if name == "score" else name for name in names]
    yield [*header, *(f"p({label})" for label in report.labels[: chances.shape[1]])]
    for row, own in zip(report.rows, chances, strict=True):
        yield [*map(as_cell, (getattr(row, name) for name in names)), *map(as_cell, own.tolist())]


def as_cell(value: object) -> object:
    """float32 has seven digits."""
    if isinstance(value, bool):
        return int(value)
    return float(f"{value:.7g}") if isinstance(value, float) else value


def score_text(name: str, value: float) -> str:
    return format_number(value, ".3f" if name == "loss" else ",.1f")


def subtitle(report: Report) -> Text:
    main, value = next(iter(report.scores.items()))
    score = Message("report.score", name=Message(f"training.{main}"), value=score_text(main, value))
    rows = Message("report.rows", count=len(report.rows))
    return joined(short_name(report.model), report.data, rows, score)


def joined(*parts: Text) -> Text:
    return reduce(lambda a, b: Message("report.joined", first=a, second=b), filter(None, parts))


def used_classes(counts: NDArray[Any]) -> list[int]:
    """Of many classes, those that the file has or the model predicted."""
    is_used = counts.any(axis=0) | counts.any(axis=1) | (len(counts) <= FEW_CLASSES)
    return np.flatnonzero(is_used).tolist()


def commonest_mistakes(counts: NDArray[Any]) -> list[tuple[int, int]]:
    """(expected, predicted) of every cell off the diagonal that has a count, the largest first."""
    cells = [(row, column) for row, column in np.argwhere(counts).tolist() if row != column]
    return sorted(cells, key=lambda cell: -counts[cell])


def most_confused(counts: NDArray[Any]) -> list[int]:
    """The classes of the commonest mistakes, each beside its partner. None if all have room."""
    chosen: dict[int, None] = {}
    for cell in commonest_mistakes(counts) if len(used_classes(counts)) > FEW_CLASSES else ():
        if len(chosen.keys() | cell) <= FEW_CLASSES:
            chosen |= dict.fromkeys(cell)
    return list(chosen)


def confusion_matrix(report: Report, classes: Sequence[int]) -> Confusion:
    whole: Any = report.confusion
    counts, notes = whole[np.ix_(classes, classes)], list[Text]()
    mistakes = counts - np.diag(counts.diagonal())
    if len(classes) < len(used_classes(whole)):
        total = int(whole.sum() - whole.trace())
        shares = {"count": len(classes), "classes": len(whole), "shown": int(mistakes.sum())}
        notes.append(Message("report.some_classes", total=total, **shares))
    elif len(classes) < len(whole):
        notes.append(Message("report.unused_classes", count=len(whole) - len(classes)))
    # Among many classes, each mistake is so rare that the diagonal would wash it out.
    is_many = len(whole) > FEW_CLASSES and mistakes.any()
    top = 4 * math.ceil((mistakes if is_many else counts).max() / 4)  # for whole ticks
    if top < counts.max():
        notes.append(Message("report.colours_stop", top=top))
    names = [report.labels[index] for index in classes]
    mask = None
    if report.task == "tagging" and NO_ENTITY in names:
        mask = ~np.diag([name == NO_ENTITY for name in names])
        notes.append(Message("report.no_entity"))
    names = [n if len(n) <= MAX_LABEL_LENGTH else f"{n[: MAX_LABEL_LENGTH - 1]}…" for n in names]
    unit = Message("report.entities" if report.task == "tagging" else "report.count")
    return Confusion(
        title=Message("report.confusion"),
        subtitle=subtitle(report),
        notes=[*notes, *report.notes],
        values=counts,
        mask=mask,
        rows=Axis(names, Message("report.expected"), list(classes)),
        columns=Axis(names, Message("report.predicted"), list(classes)),
        scale=Scale(unit, 0, top),
    )


def score_curve(report: Report) -> Curves:
    """Every row's score, from the worst to the best."""
    scores = np.sort([row.score or 0.0 for row in report.rows])
    scores = scores[::-1] if report.lower_is_better else scores
    ranks = np.unique(np.linspace(0, len(scores) - 1, CURVE_POINTS).round().astype(int))
    name = Message(f"report.measure_{report.measure}")
    return Curves(
        title=Message("report.row_scores", name=name),
        subtitle=subtitle(report),
        notes=report.notes,
        curves=[Curve(name, (ranks + 1).tolist(), scores[ranks].tolist(), markers=len(ranks) < 30)],
        x_title=Message("report.worst_to_best"),
        y_title=name,
        log_y=report.measure == "perplexity",
        y_range=None if report.lower_is_better else (-2, 102),
    )
