"""Before a run: the data, the model to start from, the settings, and the runs so far."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.folder import check_name, free_name
from viz_transformer.training.runs.orders import Material, with_earlier
from viz_transformer.training.runs.records import Order
from viz_transformer.training.settings import Settings
from viz_transformer.ui.blocks import (
    Block,
    Button,
    Choice,
    Fold,
    Group,
    Paragraph,
    TextField,
    Toggle,
)
from viz_transformer.ui.pages.train import bases, limits
from viz_transformer.ui.pages.train.data import Chosen, chosen_data, data_tiles, preview_card
from viz_transformer.ui.pages.train.listing import runs_card
from viz_transformer.ui.pages.train.state import LEAVE_RUN, move
from viz_transformer.ui.visit import Visit


@dataclass(frozen=True)
class Tuning:
    """The settings that the page offers. What is left empty keeps its default."""

    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    warmup_steps: int | None = None
    label_smoothing: float | None = None
    clip: float | None = None
    seed: int | None = None
    rehearsal: float | None = None


def new_run_page(visit: Visit) -> Iterator[Block]:
    chosen = chosen_data(visit)
    yield data_tiles(visit, chosen)
    side = Group("column", [start_card(visit, chosen), runs_card(visit)])
    with suppress(InputError):  # the start card says why
        chosen = replace(chosen, material=chosen.material and prepared(visit, chosen.material)[0])
    yield Group("setup", [preview_card(visit, chosen), side])


def usual_settings(material: Material, base: str) -> Settings:
    return material.task.settings_for(base) if material.task else Settings(base)


def prepared(visit: Visit, material: Material) -> tuple[Material, Order]:
    """The examples as the chosen model will get them, and the run's order."""
    asked = visit.parameters
    base = bases.allowed_base(visit, bases.chosen_base(visit, material))
    is_large = bases.is_from_hub(visit, base)
    tuned = {name: value for name, value in vars(visit.read(Tuning)).items() if value is not None}
    lora = is_large and asked.get("lora") == "1"
    settings = replace(usual_settings(material, base), lora=lora, **tuned)
    material = material.for_model(settings)
    order = material.order(settings, asked.get("probe", ""), asked.get("probe_target", ""))
    return material, limits.capped(visit, order, is_large)


def run_name(visit: Visit, chosen: Chosen) -> str:
    """A visitor's gets a random ending, so that no refusal tells which names others have used."""
    typed = visit.parameters.get("name", "").strip()
    if not visit.is_owner:
        return free_name(f"{(typed or chosen.wish)[:30]}-{secrets.token_hex(3)}")
    if typed:
        check_name(typed)
    return typed or free_name(chosen.wish)


def start(visit: Visit) -> None:
    chosen = chosen_data(visit)
    if chosen.material is None or objection(visit, chosen, chosen.material):
        return  # the form says why
    (material, order), name = prepared(visit, chosen.material), run_name(visit, chosen)
    data = with_earlier(material.data, visit.person.own_model_run(order.settings.model))
    queue.submit(name, order, data, lambda: limits.admit(visit))
    move(visit, {**LEAVE_RUN, "run": name, "name": None})


def objection(visit: Visit, chosen: Chosen, material: Material) -> Message | None:
    try:
        prepared(visit, material)
        run_name(visit, chosen)
        limits.admit(visit)
    except InputError as error:
        return error.message
    return None


def start_card(visit: Visit, chosen: Chosen) -> Block:
    material, blocks = chosen.material, list[Block | None]()
    if material is None:
        blocks.append(Paragraph(Message("train.data_first"), "hint"))
    else:
        problem = objection(visit, chosen, material)
        suggestion = free_name(chosen.wish) if visit.is_owner else chosen.wish
        name = TextField("name", Message("train.name"), visit.parameters.get("name"), suggestion)
        blocks += [Group("fields", [*base_choice(visit, material), name])]
        blocks += [settings_fold(visit, material), Paragraph(problem, "error") if problem else None]
    go = Button(Message("train.start"), action="start", style="primary", disabled=not material)
    hint = Message("train.in_background") if visit.is_owner else limits.described()
    heading = Paragraph(Message("train.new_run"), "heading")
    return Group(
        "start card", [heading, *blocks, Group("go row", [go, Paragraph(hint, "hint grow")])]
    )


def base_choice(visit: Visit, material: Material) -> Iterator[Block]:
    base, options = bases.chosen_base(visit, material), bases.offered(visit, material.data.task)
    yield Choice("base", Message("train.base"), base, options, "menu")
    if visit.is_owner:
        hint = Message("app.other_model_placeholder")
        yield TextField("base", Message("train.other_base"), "", hint)
    try:
        base = bases.allowed_base(visit, base)
        if not bases.is_from_hub(visit, base):
            return
    except InputError:
        return  # shown as the objection
    yield Toggle("lora", Message("train.lora"), visit.parameters.get("lora") == "1")
    if notice := bases.download_notice(base):
        yield Paragraph(notice, "remark")


def settings_fold(visit: Visit, material: Material) -> Block:
    usual, asked = usual_settings(material, bases.chosen_base(visit, material)), visit.parameters
    fields = []
    for name in vars(Tuning()):
        default = getattr(usual, name)
        hint = Message("train.automatic") if default is None else f"{default:g}"
        fields.append(TextField(name, Message(f"train.{name}"), asked.get(name), hint))
    probe = material.order(usual).probe
    texts = [TextField("probe", Message("train.probe"), asked.get("probe"), probe.text)]
    if material.data.task == "translation" and asked.get("probe"):
        label, hint = Message("train.probe_target"), Message("train.probe_target_placeholder")
        texts.append(TextField("probe_target", label, asked.get("probe_target"), hint))
    return Fold(Message("train.settings"), [Group("numbers", fields), Group("fields", texts)])
