"""What the Prune, Quantise and Distil tabs share: the form that starts a run, and its results."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from viz_transformer.data.builtin import DATASETS, load_splits
from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.paths import short_name
from viz_transformer.strings import Language, Message, Text
from viz_transformer.training.runs import base_model, eval_sets, messages
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import History
from viz_transformer.training.shrinking import plans, report, sets
from viz_transformer.training.shrinking.records import (
    CompressionMethod,
    CompressionResults,
    compression_of,
    read_results,
)
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Choice,
    Group,
    Paragraph,
    Table,
    TextField,
)
from viz_transformer.ui.components.experiments import not_applicable_card
from viz_transformer.ui.components.runs import limits
from viz_transformer.ui.components.runs.actions import (
    Start,
    run_name,
    start_error,
    start_row,
    with_actions,
)
from viz_transformer.ui.components.runs.cards import (
    LEAVE_RUN,
    back_button,
    error_line,
    loadable_original,
    model_buttons,
    run_buttons,
    runs_card,
    state_line,
)
from viz_transformer.ui.components.runs.data import (
    RESET_OPTIONS,
    DataChoice,
    chosen_data,
    data_blocks,
)
from viz_transformer.ui.context import RequestContext
from viz_transformer.views.builders.captions import stack_name
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.matrix import Matrix


@dataclass(frozen=True)
class CompressionTab:
    """`preview` illustrates the method before a run, and `pictures` draws the results so far."""

    method: CompressionMethod
    preview: Callable[[RequestContext, Model], Iterator[Block]]
    controls: Callable[[Model, Dataset | None, plans.CompressionOptions], Sequence[Block]]
    pictures: Callable[[RequestContext, Run, CompressionResults], Iterator[Block]]


def render_tab(context: RequestContext, tab: CompressionTab, **starts: Start) -> Iterator[Block]:
    page = run_or_form(context, tab)
    return with_actions(context, page, start=partial(start, method=tab.method), **starts)


def run_or_form(context: RequestContext, tab: CompressionTab) -> Iterator[Block]:
    if name := context.parameters.get("run"):
        run = context.run_owner.find(name)
        if (kind := compression_of(run)) and kind.method == tab.method:
            yield from run_page(context, run, tab)
            return
        context.redirect(**LEAVE_RUN)  # it came along from another tab
    yield from new_run_page(context, tab)


def new_run_page(context: RequestContext, tab: CompressionTab) -> Iterator[Block]:
    model = context.model()
    try:
        plans.check_model(tab.method, model)
    except InputError as error:
        notice = not_applicable_card(context, error.message)
        yield Group("column", [notice, runs_card(context, tab.method)])
        return
    chosen = chosen_dataset(context, model, tab.method)
    main = [Group("card", [*tab.preview(context, model)]), runs_card(context, tab.method)]
    side = [start_card(context, tab, model, chosen), data_card(context, tab, model, chosen)]
    yield Group("setup", [Group("column", main), Group("column", side)])


def default_dataset(context: RequestContext, model: Model) -> Dataset:
    own = context.run_owner.own_model_run(context.model_name)
    return context.cached(model, ("dataset", own), lambda: sets.usual_material(model, own))


def chosen_dataset(context: RequestContext, model: Model, method: CompressionMethod) -> DataChoice:
    name = plans.default_name(method, model)
    if not context.parameters.get("data"):
        return DataChoice("", name, dataset=default_dataset(context, model))
    chosen = replace(chosen_data(context, sets.scored_task(model)), run_name=name)
    if chosen.parsed and chosen.dataset:
        return replace(chosen, dataset=sets.split_for(method, chosen.dataset))
    return chosen


def make_plan(
    context: RequestContext, method: CompressionMethod, model: Model, dataset: Dataset
) -> plans.CompressionPlan:
    options = context.read(plans.CompressionOptions)
    plan = plans.make_plan(
        method, model, context.allowed_name(context.model_name), dataset, options
    )
    return replace(plan, config=limits.apply_to(context, plan.config, False, runs_in(method)))


def runs_in(method: CompressionMethod) -> int:
    return 2 if method == "distil" else 1


def start(context: RequestContext, method: CompressionMethod) -> str | None:
    model = context.model()
    chosen = chosen_dataset(context, model, method)
    plan_for = partial(make_plan, context, method, model)
    if not chosen.dataset or start_error(context, chosen, plan_for, runs_in(method)):
        return None  # the form says why
    return submit(context, chosen.run_name, plan_for(chosen.dataset))


def submit(context: RequestContext, default_name: str, plan: plans.CompressionPlan) -> str:
    admit = partial(limits.check_admission, context, runs_in(plan.kind.method))
    return plans.submit(run_name(context, default_name), plan, admit).name


def start_card(
    context: RequestContext, tab: CompressionTab, model: Model, chosen: DataChoice
) -> Block:
    name = TextField("name", Message("train.name"), context.parameters.get("name"), chosen.run_name)
    controls = tab.controls(model, chosen.dataset, context.read(plans.CompressionOptions))
    plan_for = partial(make_plan, context, tab.method, model)
    label = Message(f"shrinking.start_{tab.method}")
    blocks = [
        Paragraph(Message(f"shrinking.title_{tab.method}", model=model.info.name), "heading"),
        Paragraph(Message(f"shrinking.about_{tab.method}")),
        Group("fields", [data_menu(context, model, chosen), *controls, name]),
        start_error(context, chosen, plan_for, runs_in(tab.method)),
        start_row(context, chosen, label, Message("shrinking.in_background")),
    ]
    return Group("start card", blocks)


def data_menu(context: RequestContext, model: Model, chosen: DataChoice) -> Block:
    def fitting() -> list[str]:
        return [name for name in DATASETS if eval_sets.can_score(model, load_splits(name))]

    default = default_dataset(context, model).name
    options: dict[str, Text] = {"": default}
    for name in context.cached(model, "fitting tasks", fitting):
        if DATASETS[name].title != default or name == chosen.name:
            options[name] = DATASETS[name].title
    options |= {"file": Message("train.file"), "pasted": Message("train.pasted")}
    label = Message("shrinking.data")
    return Choice("data", label, chosen.name, options, "menu", also=RESET_OPTIONS)


def data_card(
    context: RequestContext, tab: CompressionTab, model: Model, chosen: DataChoice
) -> Block:
    size = None
    if dataset := chosen.dataset:
        data = dataset.data
        learned = sets.size_of(eval_sets.subsample(data.train, sets.RANKING_SHARE))
        if tab.method == "distil":
            labelled = plans.labelled_count(dataset, context.read(plans.CompressionOptions))
            learned = report.student_data_note(data.train, labelled)
        use = tab.method if eval_sets.can_score(model, data) else "unscored"
        scored = sets.size_of(eval_sets.subsample(data.dev))
        size = Message(f"shrinking.uses_{use}", learned=learned, scored=scored)
    return Group("preview card", data_blocks(context, chosen, size))


def run_page(context: RequestContext, run: Run, tab: CompressionTab) -> Iterator[Block]:
    results = read_results(run)
    yield summary_card(context, run)
    drawn = list(tab.pictures(context, run, results))
    if results.benchmarks:
        yield Group("setup", [Group("column", drawn), table_card(run, results)])
    else:
        yield from drawn or [Paragraph(Message("shrinking.nothing_yet"), "notice")]


def summary_card(context: RequestContext, run: Run) -> Block:
    """Two students get a row each, and are stopped, resumed and deleted together."""
    runs = {each: each.status() for each in reversed(run.group) if context.run_owner.may_see(each)}
    most_urgent = max(runs, key=lambda each: (runs[each].active, runs[each].resumable))
    rows: list[Block | None] = []
    for each, status in runs.items():
        description = Paragraph(messages.description(each), "hint")
        title: list[Block] = [Paragraph(each.name, "large"), description]
        tools = [compare_button(context, each), *model_buttons(context, each)]
        if not rows:
            title = [back_button(), *title]
            tools += run_buttons(context, most_urgent, runs[most_urgent], list(runs))
        rows.append(Group("row", [*title, Group("row end", tools)]))
        rows += [state_line(context, each, status, History()), error_line(context, each, status)]
    if base_model.has_changed(run):
        changed = Message("shrinking.original_changed", model=base_model.short_name(run))
        rows.append(Paragraph(changed, "notice"))
    return Group("summary card", rows)


def compare_button(context: RequestContext, run: Run) -> Block | None:
    original = loadable_original(context, run)
    if not original or not run.model.is_dir():
        return None
    label = Message("shrinking.compare", model=short_name(original))
    return Button(label, {**bar.reset_except(context), "model": run.name, "model_b": original})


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
