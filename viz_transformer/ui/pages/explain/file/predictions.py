"""The scores, the confusion matrix, and the table of rows, each of which opens the Words tab."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any

from viz_transformer.explain.report import Report, Reporter
from viz_transformer.explain.report_rows import Prediction
from viz_transformer.models.base import Model
from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Figure,
    Group,
    Paragraph,
    Table,
    TextField,
    Toggle,
)
from viz_transformer.ui.components.runs.data import RESET_OPTIONS
from viz_transformer.ui.components.runs.preview import truncated
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.explain.background import offer_csv
from viz_transformer.ui.pages.explain.file.source import NO_FILTER, FileParams, Source, leaving
from viz_transformer.views.builders.explain import report as builder
from viz_transformer.views.specs.confusion import Confusion
from viz_transformer.views.text import format_number

ROWS_PER_PAGE = 25
PROMPT_CHARACTERS = 90
FIRST_PAGE = {"first_row": None}


def render(context: RequestContext, model: Model, source: Source) -> Iterator[Block]:
    data: Any = source.data
    context.python_lines = [*source.python_lines("evaluate"), 'report.save("predictions.csv")']
    report = yield from source.computed(
        model, Message("report.running"), lambda progress: Reporter(model, data, progress).report()
    )
    if report is None:
        return
    params = context.read(FileParams)
    offer_csv(context, report, "predictions")
    pictures = context.cached(report, "pictures", lambda: builder.pictures(report))
    has_part = "most_confused" in pictures
    name = "confusion" if has_part and params.all_classes else next(iter(pictures))
    picture, classes = pictures[name], None
    if isinstance(picture, Confusion):
        figure = confusion_figure(name, picture, params)
    else:
        figure = Figure(name, picture, Message(f"report.about_{report.measure}"), "fill")
    if has_part:
        classes = Toggle("all_classes", Message("report.all_classes"), params.all_classes)
    side = Group("card", [Group("file-scores row", [*score_blocks(report), classes]), figure])
    is_large = isinstance(picture, Confusion) and len(picture.values) > builder.FEW_CLASSES
    style = "stacked" if is_large else "" if isinstance(picture, Confusion) else "wide-rows"
    yield Group(f"file-panels {style}", [side, rows_card(context, report, params)])


def score_blocks(report: Report) -> Iterator[Block]:
    for name, value in report.scores.items():
        number = Paragraph(builder.score_text(name, value), "large")
        yield Group("file-score", [number, Paragraph(Message(f"training.{name}"), "hint")])


def confusion_figure(name: str, picture: Confusion, params: FileParams) -> Figure:
    shown = {position: index for index, position in enumerate(picture.rows.positions or ())}
    row, column = (shown.get(c) for c in (params.true_class, params.predicted_class))  # type: ignore[arg-type]
    size = next((f"classes-{n}" for n in (80, 50, 25) if len(shown) > 0.65 * n), "")
    return Figure(
        name,
        replace(picture, row=row, column=column),
        Message("report.about_confusion"),
        f"fill {size}",
        ("true_class", "predicted_class"),
        clicks=[FIRST_PAGE],
    )


def rows_card(context: RequestContext, report: Report, params: FileParams) -> Block:
    expected, predicted = (
        report.labels[index] if index is not None and index < len(report.labels) else None
        for index in (params.true_class, params.predicted_class)
    )
    key = (params.order, params.descending)
    in_order = context.cached(report, key, lambda: ordered(report, params))
    rows = matching(in_order, expected, predicted, params.contains)
    first = min(params.first_row, max(0, len(rows) - 1)) // ROWS_PER_PAGE * ROWS_PER_PAGE
    shown = rows[first : first + ROWS_PER_PAGE]
    cell = None
    if expected is not None or predicted is not None:
        anything = Message("report.any_class")
        label = Message(
            "report.cell", expected=expected or anything, predicted=predicted or anything
        )
        cell = Button(
            label, {**NO_FILTER, "contains": params.contains or None}, style="chip selected"
        )
    is_graded = report.rows[0].correct is None
    worst = Button(
        Message("report.worst_first" if is_graded else "report.surest_first"),
        {"order": None, "descending": None, **FIRST_PAGE},
        style="chip selected" if params.order == "worst" else "chip",
    )
    find = Message("report.find")
    search = TextField("contains", find, params.contains, find, show_label=False, also=FIRST_PAGE)
    export = Button(Message("report.export"), action="download predictions", style="end")
    empty = None if shown else Paragraph(Message("report.no_rows"), "notice")
    about = "report.about_windows" if report.rows[0].prompt else "report.about_rows"
    return Group(
        "file-rows card",
        [
            Group("row", [worst, cell, search, export]),
            empty or rows_table(context, report, shown, params),
            Group("row", [Paragraph(Message(about), "hint grow"), *pager(first, len(rows))]),
        ],
    )


def ordered(report: Report, params: FileParams) -> list[Prediction]:
    """Rows that tie stay worst first."""
    rows = report.worst_first()
    if params.order == "worst" or getattr(rows[0], params.order) is None:
        return rows
    return sorted(rows, key=attrgetter(params.order), reverse=params.descending)


def matching(
    rows: Sequence[Prediction], expected: str | None, predicted: str | None, words: str
) -> Sequence[Prediction]:
    if expected is not None or predicted is not None:
        rows = [
            row
            for row in rows
            if any(expected in (None, a) and predicted in (None, b) for a, b in row.cells)
        ]
    if words := words.strip().casefold():
        texts = attrgetter("text", "pair", "expected", "predicted")
        rows = [row for row in rows if any(words in str(text).casefold() for text in texts(row))]
    return rows


def rows_table(
    context: RequestContext, report: Report, rows: Sequence[Prediction], params: FileParams
) -> Table:
    task = TASKS[report.task]
    titles: dict[str, Text] = {"number": "#", "text": Message("train.text")}
    titles |= {name: Message(f"report.{name}") for name in ("expected", "predicted")}
    if rows[0].probability is not None:
        titles["probability"] = Message("report.probability")
    if report.measure:
        titles["score"] = Message(f"report.measure_{report.measure}")
    kept = [field.name for field in fields(FileParams)]
    to_words = {**leaving(context, "page", *kept, *RESET_OPTIONS), "view": "words"}

    def answer(value: str | float) -> Text:
        return (
            task.readable(truncated(value))
            if isinstance(value, str)
            else format_number(value, ".4g")
        )

    def cells(row: Prediction) -> list[Text | Block]:
        change = {**to_words, "text": row.prompt or row.text, "pair": row.pair or None}
        verdict = {True: "correct", False: "mistake", None: ""}[row.correct]
        found: dict[str, Text | Block] = {
            "number": str(row.number),
            "text": Button(
                input_text(row, task.continues_text), change, "", "opens", truncated(row.pair)
            ),
            "expected": answer(row.expected),
            "predicted": Paragraph(answer(row.predicted), verdict),
            "probability": probability_text(row.probability or 0),
            "score": format_number(row.score or 0, ".3g" if report.measure == "error" else ",.1f"),
        }
        return [found[name] for name in titles]

    header = [sort_button(name, title, params) for name, title in titles.items()]
    return Table(header, [*map(cells, rows)], numeric=[0, *range(4, len(titles))])


def input_text(row: Prediction, continues: bool) -> str:
    """A next token depends most on the end of its prompt."""
    if not continues:
        return truncated(row.prompt or row.text)
    return "…" * (len(row.prompt) > PROMPT_CHARACTERS) + truncated(row.prompt[-PROMPT_CHARACTERS:])


def probability_text(probability: float) -> str:
    """Rounding must not make a model look certain."""
    return (
        ">0.999"
        if probability > 0.9994
        else "<0.001"
        if probability < 0.0005
        else f"{probability:.3f}"
    )


def sort_button(name: str, title: Text, params: FileParams) -> Button:
    is_chosen = params.order == name
    change = {"order": name, "descending": (is_chosen and not params.descending) or None}
    direction = ("descending" if params.descending else "ascending") if is_chosen else ""
    return Button(title, change | FIRST_PAGE, style=f"sorts {direction}")


def pager(first: int, count: int) -> list[Block]:
    last = min(first + ROWS_PER_PAGE, count)
    place = Message("report.place", first=min(first + 1, count), last=last, count=count)
    earlier = {"first_row": max(0, first - ROWS_PER_PAGE) or None}
    return [
        Paragraph(place, "hint"),
        Button(Message("report.earlier"), earlier, disabled=not first),
        Button(Message("report.later"), {"first_row": last}, disabled=last == count),
    ]
