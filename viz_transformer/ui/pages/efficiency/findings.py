"""A run that shrinks a model: where it stands, and what it has measured."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from viz_transformer.paths import short_name
from viz_transformer.strings import Language, Message, Text
from viz_transformer.training.runs import base_model, messages
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import History
from viz_transformer.training.shrinking import report
from viz_transformer.training.shrinking.records import CompressionResults, read_results
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import Block, Button, Group, Paragraph, Table
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.train.listing import original_for, run_buttons
from viz_transformer.ui.pages.train.watching import (
    back_button,
    model_buttons,
    problem_line,
    state_line,
)
from viz_transformer.views.builders.captions import stack_name
from viz_transformer.views.specs.base import Axis, Matrix
from viz_transformer.views.specs.colours import Scale


def run_page(
    context: RequestContext,
    run: Run,
    pictures: Callable[[RequestContext, Run, CompressionResults], Iterator[Block]],
) -> Iterator[Block]:
    results = read_results(run)
    yield summary_card(context, run)
    drawn = list(pictures(context, run, results))
    if results.benchmarks:
        yield Group("setup", [Group("column", drawn), table_card(run, results)])
    else:
        yield from drawn or [Paragraph(Message("shrinking.nothing_yet"), "notice")]


def summary_card(context: RequestContext, run: Run) -> Block:
    """Two students get a row each, and are stopped, resumed and deleted together."""
    runs = {each: each.status() for each in reversed(run.group) if context.person.may_see(each)}
    most_urgent = max(runs, key=lambda each: (runs[each].active, runs[each].resumable))
    rows: list[Block | None] = []
    for each, status in runs.items():
        title: list[Block] = [
            Paragraph(each.name, "large"),
            Paragraph(messages.description(each), "hint"),
        ]
        tools = [compare_button(context, each), *model_buttons(context, each)]
        if not rows:
            title = [back_button(), *title]
            tools += run_buttons(context, most_urgent, runs[most_urgent], list(runs))
        rows.append(Group("row", [*title, Group("row end", tools)]))
        rows += [state_line(context, each, status, History()), problem_line(context, each, status)]
    if base_model.has_changed(run):
        changed = Message("shrinking.original_changed", model=base_model.short_name(run))
        rows.append(Paragraph(changed, "notice"))
    return Group("summary card", rows)


def compare_button(context: RequestContext, run: Run) -> Block | None:
    original = original_for(context, run)
    if not original or not run.model.is_dir():
        return None
    label = Message("shrinking.compare", model=short_name(original))
    return Button(label, {**bar.keeping(context), "model": run.name, "model_b": original})


def table_card(run: Run, results: CompressionResults) -> Block:
    header, rows = report.benchmark_table(run, results)
    notes = dict.fromkeys([*run.config.notes, *run.status().notes])
    return Group(
        "card",
        [
            Paragraph(Message("shrinking.measured"), "heading"),
            Table(header, rows, numeric=range(1, len(header))),
            *map(Paragraph, report.conclusions(run, results)),
            *(Paragraph(note, "hint") for note in report.method_notes(run, results)),
            *(Paragraph(note, "remark") for note in notes),
        ],
    )


def head_matrix(
    values: Mapping[tuple[str, int, int], float],
    language: Language,
    label: Text,
    hidden: Sequence[tuple[str, int, int]] = (),
    **titles: Any,
) -> Matrix:
    """A row for each layer of each stack. A head that is `hidden`, or has no value, is hatched."""
    layers = list(dict.fromkeys(head[:2] for head in values))
    table = np.full((len(layers), 1 + max(head[2] for head in (*values, *hidden))), np.nan)
    for head, value in values.items():
        table[layers.index(head[:2]), head[2]] = np.nan if head in hidden else value
    has_stacks = len({stack for stack, _ in layers}) > 1
    names = [
        f"{stack_name(stack).render(language)} {layer}" if has_stacks else str(layer)
        for stack, layer in layers
    ]
    most = max(values.values()) or 1.0
    unit = 4 * 10.0 ** (np.floor(np.log10(most)) - 1)  # so that the bar's ticks are round
    top = float(np.ceil(most / unit) * unit)
    return Matrix(
        values=np.nan_to_num(table),
        mask=np.isfinite(table),
        removed=bool(hidden),
        rows=Axis(names, Message("picture.layer_axis")),
        columns=Axis([str(n) for n in range(table.shape[1])], Message("picture.head_axis")),
        scale=Scale(label, 0, top),
        decimals=max(0, 2 - int(np.floor(np.log10(top)))),  # three digits for the largest
        **titles,
    )
