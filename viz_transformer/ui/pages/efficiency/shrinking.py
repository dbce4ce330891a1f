"""What Prune, Quantise and Distil share before a run: the data, the start button and the runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from viz_transformer.data.builtin import DATASETS, load_splits
from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.strings import Message, Text
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.orders import Dataset
from viz_transformer.training.runs.records import Findings, Method
from viz_transformer.training.shrinking import orders, report, sets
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
    method: Method
    preview: Callable[
        [RequestContext, Model], Iterator[Block]
    ]  # something real to look at before a run
    controls: Callable[[Model, Dataset | None, orders.CompressionOptions], Sequence[Block]]
    pictures: Callable[
        [RequestContext, Run, Findings], Iterator[Block]
    ]  # of a run, as far as it has got


def render_tab(context: RequestContext, tab: Tab) -> Iterator[Block]:
    try:
        yield from actions.carry_out(context, lambda context: start(context, tab.method))
    except InputError as error:
        yield actions.refusal(error)
        return
    if name := context.parameters.get("run"):
        run = context.person.find(name)
        if run.shrinking and run.shrinking.method == tab.method:
            yield from run_page(context, run, tab.pictures)
            return
        move(context, LEAVE_RUN)  # it came along from another tab
    yield from new_run_page(context, tab)


def new_run_page(context: RequestContext, tab: Tab) -> Iterator[Block]:
    model = context.model()
    try:
        orders.check_model(tab.method, model)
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
    return context.derive(model, ("material", own), lambda: sets.usual_material(model, own))


def chosen_for(context: RequestContext, model: Model, method: Method) -> DataChoice:
    wish = orders.usual_name(method, model)
    if not context.parameters.get("data"):
        return DataChoice("", wish, material=usual_material(context, model))
    chosen = replace(chosen_data(context, sets.file_task(model)), wish=wish)
    if chosen.found and chosen.material:
        return replace(chosen, material=sets.from_file(chosen.material, chosen.found, method))
    return chosen


def make_plan(
    context: RequestContext, method: Method, model: Model, material: Dataset
) -> orders.CompressionPlan:
    asked, name = context.read(orders.CompressionOptions), context.allowed_name(context.model_name)
    plan = orders.make_plan(method, model, name, material, asked)
    return replace(plan, order=limits.capped(context, plan.order, False, runs_in(method)))


def runs_in(method: Method) -> int:
    return 2 if method == "distil" else 1


def start(context: RequestContext, method: Method) -> None:
    model = context.model()
    chosen = chosen_for(context, model, method)
    if chosen.material and not objection(context, method, model, chosen):  # else the form says why
        submit(
            context, run_name(context, chosen), make_plan(context, method, model, chosen.material)
        )


def submit(context: RequestContext, name: str, plan: orders.CompressionPlan) -> None:
    orders.submit(name, plan, lambda: limits.admit(context, runs_in(plan.wish.method)))
    move(context, {**LEAVE_RUN, "run": name, "name": None})


def objection(
    context: RequestContext, method: Method, model: Model, chosen: DataChoice
) -> Message | None:
    try:
        if chosen.material:
            make_plan(context, method, model, chosen.material)
        run_name(context, chosen)
        limits.admit(context, runs_in(method))
    except InputError as error:
        return error.message
    return None


def start_card(context: RequestContext, tab: Tab, model: Model, chosen: DataChoice) -> Block:
    name = TextField("name", Message("train.name"), context.parameters.get("name"), chosen.wish)
    controls = tab.controls(model, chosen.material, context.read(orders.CompressionOptions))
    problem = objection(context, tab.method, model, chosen)
    label = Message(f"shrinking.start_{tab.method}")
    go = Button(label, action="start", style="primary", disabled=not chosen.material)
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
        return [name for name in DATASETS if sets.answers_fit(model, load_splits(name))]

    usual = usual_material(context, model).source
    options: dict[str, Text] = {"": usual}
    for name in context.derive(model, "fitting tasks", fitting):
        if DATASETS[name].title != usual or name == chosen.name:
            options[name] = DATASETS[name].title
    options |= {"file": Message("train.file"), "pasted": Message("train.pasted")}
    label = Message("shrinking.data")
    return Choice("data", label, chosen.name, options, "menu", also=FORGET_CHOICES)


def data_card(context: RequestContext, tab: Tab, model: Model, chosen: DataChoice) -> Block:
    size = None
    if material := chosen.material:
        data = material.data
        learned = sets.size_of(sets.sample(data.train, sets.RANKING_SHARE))
        if tab.method == "distil":
            answers = orders.answers_kept(material, context.read(orders.CompressionOptions))
            learned = report.what_students_see(data.train, answers)
        use = tab.method if sets.answers_fit(model, data) else "unscored"
        scored = sets.size_of(sets.sample(data.dev))
        size = Message(f"shrinking.uses_{use}", learned=learned, scored=scored)
    return Group("preview card", data_blocks(context, chosen, size))
