"""What Prune, Quantise and Distil share before a run: the data, the start button and the runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from viz_transformer.data.builtin import DATASETS, load_splits
from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.strings import Message, Text
from viz_transformer.training.runs import eval_sets
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.shrinking import plans, report, sets
from viz_transformer.training.shrinking.records import (
    CompressionMethod,
    CompressionResults,
    compression_of,
)
from viz_transformer.ui.components.blocks import Block, Button, Choice, Group, Paragraph, TextField
from viz_transformer.ui.components.experiments import does_not_apply
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.efficiency.findings import run_page
from viz_transformer.ui.pages.train import actions, limits
from viz_transformer.ui.pages.train.data import FORGET_CHOICES, DataChoice, chosen_data, data_blocks
from viz_transformer.ui.pages.train.form import run_name
from viz_transformer.ui.pages.train.listing import runs_card
from viz_transformer.ui.pages.train.state import LEAVE_RUN, move


@dataclass(frozen=True)
class Tab:
    method: CompressionMethod
    preview: Callable[
        [RequestContext, Model], Iterator[Block]
    ]  # something real to look at before a run
    controls: Callable[[Model, Dataset | None, plans.CompressionOptions], Sequence[Block]]
    pictures: Callable[
        [RequestContext, Run, CompressionResults], Iterator[Block]
    ]  # of a run, as far as it has got


def render_tab(context: RequestContext, tab: Tab) -> Iterator[Block]:
    try:
        yield from actions.carry_out(context, lambda context: start(context, tab.method))
    except InputError as error:
        yield actions.refusal(error)
        return
    if name := context.parameters.get("run"):
        run = context.person.find(name)
        if (kind := compression_of(run)) and kind.method == tab.method:
            yield from run_page(context, run, tab.pictures)
            return
        move(context, LEAVE_RUN)  # it came along from another tab
    yield from new_run_page(context, tab)


def new_run_page(context: RequestContext, tab: Tab) -> Iterator[Block]:
    model = context.model()
    try:
        plans.check_model(tab.method, model)
    except InputError as error:
        yield Group(
            "column", [does_not_apply(context, error.message), runs_card(context, tab.method)]
        )
        return
    chosen = chosen_for(context, model, tab.method)
    main = [Group("card", [*tab.preview(context, model)]), runs_card(context, tab.method)]
    side = [start_card(context, tab, model, chosen), data_card(context, tab, model, chosen)]
    yield Group("setup", [Group("column", main), Group("column", side)])


def usual_material(context: RequestContext, model: Model) -> Dataset:
    own = context.person.own_model_run(context.model_name)
    return context.derive(model, ("dataset", own), lambda: sets.usual_material(model, own))


def chosen_for(context: RequestContext, model: Model, method: CompressionMethod) -> DataChoice:
    wish = plans.default_name(method, model)
    if not context.parameters.get("data"):
        return DataChoice("", wish, dataset=usual_material(context, model))
    chosen = replace(chosen_data(context, sets.file_task(model)), wish=wish)
    if chosen.found and chosen.dataset:
        return replace(chosen, dataset=sets.split_for(method, chosen.dataset))
    return chosen


def make_plan(
    context: RequestContext, method: CompressionMethod, model: Model, dataset: Dataset
) -> plans.CompressionPlan:
    asked, name = context.read(plans.CompressionOptions), context.allowed_name(context.model_name)
    plan = plans.make_plan(method, model, name, dataset, asked)
    return replace(plan, config=limits.capped(context, plan.config, False, runs_in(method)))


def runs_in(method: CompressionMethod) -> int:
    return 2 if method == "distil" else 1


def start(context: RequestContext, method: CompressionMethod) -> None:
    model = context.model()
    chosen = chosen_for(context, model, method)
    if chosen.dataset and not objection(context, method, model, chosen):  # else the form says why
        submit(
            context, run_name(context, chosen), make_plan(context, method, model, chosen.dataset)
        )


def submit(context: RequestContext, name: str, plan: plans.CompressionPlan) -> None:
    plans.submit(name, plan, lambda: limits.admit(context, runs_in(plan.kind.method)))
    move(context, {**LEAVE_RUN, "run": name, "name": None})


def objection(
    context: RequestContext, method: CompressionMethod, model: Model, chosen: DataChoice
) -> Message | None:
    try:
        if chosen.dataset:
            make_plan(context, method, model, chosen.dataset)
        run_name(context, chosen)
        limits.admit(context, runs_in(method))
    except InputError as error:
        return error.message
    return None


def start_card(context: RequestContext, tab: Tab, model: Model, chosen: DataChoice) -> Block:
    name = TextField("name", Message("train.name"), context.parameters.get("name"), chosen.wish)
    controls = tab.controls(model, chosen.dataset, context.read(plans.CompressionOptions))
    problem = objection(context, tab.method, model, chosen)
    label = Message(f"shrinking.start_{tab.method}")
    go = Button(label, action="start", style="primary", disabled=not chosen.dataset)
    hint = Message("shrinking.in_background") if context.is_owner else limits.described()
    return Group(
        "start card",
        [
            Paragraph(Message(f"shrinking.title_{tab.method}", model=model.info.name), "heading"),
            Paragraph(Message(f"shrinking.about_{tab.method}")),
            Group("fields", [data_menu(context, model, chosen), *controls, name]),
            Paragraph(problem, "error") if problem else None,
            Group("go row", [go, Paragraph(hint, "hint grow")]),
        ],
    )


def data_menu(context: RequestContext, model: Model, chosen: DataChoice) -> Block:
    def fitting() -> list[str]:
        return [name for name in DATASETS if eval_sets.can_score(model, load_splits(name))]

    usual = usual_material(context, model).name
    options: dict[str, Text] = {"": usual}
    for name in context.derive(model, "fitting tasks", fitting):
        if DATASETS[name].title != usual or name == chosen.name:
            options[name] = DATASETS[name].title
    options |= {"file": Message("train.file"), "pasted": Message("train.pasted")}
    label = Message("shrinking.data")
    return Choice("data", label, chosen.name, options, "menu", also=FORGET_CHOICES)


def data_card(context: RequestContext, tab: Tab, model: Model, chosen: DataChoice) -> Block:
    size = None
    if dataset := chosen.dataset:
        data = dataset.data
        learned = sets.size_of(eval_sets.subsample(data.train, sets.RANKING_SHARE))
        if tab.method == "distil":
            answers = plans.labelled_count(dataset, context.read(plans.CompressionOptions))
            learned = report.student_data_note(data.train, answers)
        use = tab.method if eval_sets.can_score(model, data) else "unscored"
        scored = sets.size_of(eval_sets.subsample(data.dev))
        size = Message(f"shrinking.uses_{use}", learned=learned, scored=scored)
    return Group("preview card", data_blocks(context, chosen, size))
