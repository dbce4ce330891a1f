"""What Prune, Quantise and Distil share before a run: the data, the start button and the runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.strings import Message, Text
from viz_transformer.training.builtin import TASKS, task_data
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.orders import Material
from viz_transformer.training.runs.records import Findings, Method
from viz_transformer.training.shrinking import orders, report, sets
from viz_transformer.ui.blocks import Block, Button, Choice, Group, Paragraph, TextField
from viz_transformer.ui.experiments import does_not_apply
from viz_transformer.ui.pages.efficiency.findings import run_page
from viz_transformer.ui.pages.train import actions, limits
from viz_transformer.ui.pages.train.data import FORGET_CHOICES, Chosen, chosen_data, data_blocks
from viz_transformer.ui.pages.train.form import run_name
from viz_transformer.ui.pages.train.listing import runs_card
from viz_transformer.ui.pages.train.state import LEAVE_RUN, move
from viz_transformer.ui.visit import Visit


@dataclass(frozen=True)
class Tab:
    method: Method
    preview: Callable[[Visit, Model], Iterator[Block]]  # something real to look at before a run
    controls: Callable[[Model, Material | None, orders.Options], Sequence[Block]]
    pictures: Callable[[Visit, Run, Findings], Iterator[Block]]  # of a run, as far as it has got


def render_tab(visit: Visit, tab: Tab) -> Iterator[Block]:
    try:
        yield from actions.carry_out(visit, lambda visit: start(visit, tab.method))
    except InputError as error:
        yield actions.refusal(error)
        return
    if name := visit.parameters.get("run"):
        run = visit.person.find(name)
        if run.shrinking and run.shrinking.method == tab.method:
            yield from run_page(visit, run, tab.pictures)
            return
        move(visit, LEAVE_RUN)  # it came along from another tab
    yield from new_run_page(visit, tab)


def new_run_page(visit: Visit, tab: Tab) -> Iterator[Block]:
    model = visit.model()
    try:
        orders.check_model(tab.method, model)
    except InputError as error:
        yield Group("column", [does_not_apply(visit, error.message), runs_card(visit, tab.method)])
        return
    chosen = chosen_for(visit, model, tab.method)
    main = [Group("card", [*tab.preview(visit, model)]), runs_card(visit, tab.method)]
    side = [start_card(visit, tab, model, chosen), data_card(visit, tab, model, chosen)]
    yield Group("setup", [Group("column", main), Group("column", side)])


def usual_material(visit: Visit, model: Model) -> Material:
    own = visit.person.own_model_run(visit.model_name)
    return visit.derive(model, ("material", own), lambda: sets.usual_material(model, own))


def chosen_for(visit: Visit, model: Model, method: Method) -> Chosen:
    wish = orders.usual_name(method, model)
    if not visit.parameters.get("data"):
        return Chosen("", wish, material=usual_material(visit, model))
    chosen = replace(chosen_data(visit, sets.file_task(model)), wish=wish)
    if chosen.found and chosen.material:
        return replace(chosen, material=sets.from_file(chosen.material, chosen.found, method))
    return chosen


def make_plan(visit: Visit, method: Method, model: Model, material: Material) -> orders.Plan:
    asked, name = visit.read(orders.Options), visit.allowed_name(visit.model_name)
    plan = orders.make_plan(method, model, name, material, asked)
    return replace(plan, order=limits.capped(visit, plan.order, False, runs_in(method)))


def runs_in(method: Method) -> int:
    return 2 if method == "distil" else 1


def start(visit: Visit, method: Method) -> None:
    model = visit.model()
    chosen = chosen_for(visit, model, method)
    if chosen.material and not objection(visit, method, model, chosen):  # else the form says why
        submit(visit, run_name(visit, chosen), make_plan(visit, method, model, chosen.material))


def submit(visit: Visit, name: str, plan: orders.Plan) -> None:
    orders.submit(name, plan, lambda: limits.admit(visit, runs_in(plan.wish.method)))
    move(visit, {**LEAVE_RUN, "run": name, "name": None})


def objection(visit: Visit, method: Method, model: Model, chosen: Chosen) -> Message | None:
    try:
        if chosen.material:
            make_plan(visit, method, model, chosen.material)
        run_name(visit, chosen)
        limits.admit(visit, runs_in(method))
    except InputError as error:
        return error.message
    return None


def start_card(visit: Visit, tab: Tab, model: Model, chosen: Chosen) -> Block:
    name = TextField("name", Message("train.name"), visit.parameters.get("name"), chosen.wish)
    controls = tab.controls(model, chosen.material, visit.read(orders.Options))
    problem = objection(visit, tab.method, model, chosen)
    label = Message(f"shrinking.start_{tab.method}")
    go = Button(label, action="start", style="primary", disabled=not chosen.material)
    hint = Message("shrinking.in_background") if visit.is_owner else limits.described()
    return Group(
        "start card",
        [
            Paragraph(Message(f"shrinking.title_{tab.method}", model=model.info.name), "heading"),
            Paragraph(Message(f"shrinking.about_{tab.method}")),
            Group("fields", [data_menu(visit, model, chosen), *controls, name]),
            Paragraph(problem, "error") if problem else None,
            Group("go row", [go, Paragraph(hint, "hint grow")]),
        ],
    )


def data_menu(visit: Visit, model: Model, chosen: Chosen) -> Block:
    def fitting() -> list[str]:
        return [name for name in TASKS if sets.answers_fit(model, task_data(name))]

    usual = usual_material(visit, model).source
    options: dict[str, Text] = {"": usual}
    for name in visit.derive(model, "fitting tasks", fitting):
        if TASKS[name].title != usual or name == chosen.name:
            options[name] = TASKS[name].title
    options |= {"file": Message("train.file"), "pasted": Message("train.pasted")}
    label = Message("shrinking.data")
    return Choice("data", label, chosen.name, options, "menu", also=FORGET_CHOICES)


def data_card(visit: Visit, tab: Tab, model: Model, chosen: Chosen) -> Block:
    size = None
    if material := chosen.material:
        data = material.data
        learned = sets.size_of(sets.sample(data.train, sets.RANKING_SHARE))
        if tab.method == "distil":
            answers = orders.answers_kept(material, visit.read(orders.Options))
            learned = report.what_students_see(data.train, answers)
        use = tab.method if sets.answers_fit(model, data) else "unscored"
        scored = sets.size_of(sets.sample(data.dev))
        size = Message(f"shrinking.uses_{use}", learned=learned, scored=scored)
    return Group("preview card", data_blocks(visit, chosen, size))
