"""Before a run: the data, the model to start from, the settings, and the runs so far."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.folder import check_name, free_name
from viz_transformer.training.runs.orders import Dataset, with_earlier
from viz_transformer.training.runs.records import Order
from viz_transformer.training.settings import Settings
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Choice,
    Fold,
    Group,
    Paragraph,
    TextField,
    Toggle,
)
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.train import bases, limits
from viz_transformer.ui.pages.train.data import DataChoice, chosen_data, data_tiles, preview_card
from viz_transformer.ui.pages.train.listing import runs_card
from viz_transformer.ui.pages.train.state import LEAVE_RUN, move


@dataclass(frozen=True)
class HyperparameterParams:
    """The settings that the page offers. What is left empty keeps its default."""

    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    warmup_steps: int | None = None
    label_smoothing: float | None = None
    clip: float | None = None
    seed: int | None = None
    rehearsal: float | None = None


def new_run_page(context: RequestContext) -> Iterator[Block]:
    chosen = chosen_data(context)
    yield data_tiles(context, chosen)
    side = Group("column", [start_card(context, chosen), runs_card(context)])
    with suppress(InputError):  # the start card says why
        chosen = replace(chosen, material=chosen.material and prepared(context, chosen.material)[0])
    yield Group("setup", [preview_card(context, chosen), side])


def usual_settings(material: Dataset, base: str) -> Settings:
    return material.task.settings_for(base) if material.task else Settings(base)


def prepared(context: RequestContext, material: Dataset) -> tuple[Dataset, Order]:
    """The examples as the chosen model will get them, and the run's order."""
    asked = context.parameters
    base = bases.allowed_base(context, bases.chosen_base(context, material))
    is_large = bases.is_from_hub(context, base)
    tuned = {
        name: value
        for name, value in vars(context.read(HyperparameterParams)).items()
        if value is not None
    }
    lora = is_large and asked.get("lora") == "1"
    settings = replace(usual_settings(material, base), lora=lora, **tuned)
    material = material.for_model(settings)
    order = material.order(settings, asked.get("probe", ""), asked.get("probe_target", ""))
    return material, limits.capped(context, order, is_large)


def run_name(context: RequestContext, chosen: DataChoice) -> str:
    """A visitor's gets a random ending, so that no refusal tells which names others have used."""
    typed = context.parameters.get("name", "").strip()
    if not context.is_owner:
        return free_name(f"{(typed or chosen.wish)[:30]}-{secrets.token_hex(3)}")
    if typed:
        check_name(typed)
    return typed or free_name(chosen.wish)


def start(context: RequestContext) -> None:
    chosen = chosen_data(context)
    if chosen.material is None or objection(context, chosen, chosen.material):
        return  # the form says why
    (material, order), name = prepared(context, chosen.material), run_name(context, chosen)
    data = with_earlier(material.data, context.person.own_model_run(order.settings.model))
    queue.submit(name, order, data, lambda: limits.admit(context))
    move(context, {**LEAVE_RUN, "run": name, "name": None})


def objection(context: RequestContext, chosen: DataChoice, material: Dataset) -> Message | None:
    try:
        prepared(context, material)
        run_name(context, chosen)
        limits.admit(context)
    except InputError as error:
        return error.message
    return None


def start_card(context: RequestContext, chosen: DataChoice) -> Block:
    material, blocks = chosen.material, list[Block | None]()
    if material is None:
        blocks.append(Paragraph(Message("train.data_first"), "hint"))
    else:
        problem = objection(context, chosen, material)
        suggestion = free_name(chosen.wish) if context.is_owner else chosen.wish
        name = TextField("name", Message("train.name"), context.parameters.get("name"), suggestion)
        blocks += [Group("fields", [*base_choice(context, material), name])]
        blocks += [
            settings_fold(context, material),
            Paragraph(problem, "error") if problem else None,
        ]
    go = Button(Message("train.start"), action="start", style="primary", disabled=not material)
    hint = Message("train.in_background") if context.is_owner else limits.described()
    heading = Paragraph(Message("train.new_run"), "heading")
    return Group(
        "start card", [heading, *blocks, Group("go row", [go, Paragraph(hint, "hint grow")])]
    )


def base_choice(context: RequestContext, material: Dataset) -> Iterator[Block]:
    base, options = bases.chosen_base(context, material), bases.offered(context, material.data.task)
    yield Choice("base", Message("train.base"), base, options, "menu")
    if context.is_owner:
        hint = Message("app.other_model_placeholder")
        yield TextField("base", Message("train.other_base"), "", hint)
    try:
        base = bases.allowed_base(context, base)
        if not bases.is_from_hub(context, base):
            return
    except InputError:
        return  # shown as the objection
    yield Toggle("lora", Message("train.lora"), context.parameters.get("lora") == "1")
    if notice := bases.download_notice(base):
        yield Paragraph(notice, "remark")


def settings_fold(context: RequestContext, material: Dataset) -> Block:
    usual, asked = (
        usual_settings(material, bases.chosen_base(context, material)),
        context.parameters,
    )
    fields = []
    for name in vars(HyperparameterParams()):
        default = getattr(usual, name)
        hint = Message("train.automatic") if default is None else f"{default:g}"
        fields.append(TextField(name, Message(f"train.{name}"), asked.get(name), hint))
    probe = material.order(usual).probe
    texts = [TextField("probe", Message("train.probe"), asked.get("probe"), probe.text)]
    if material.data.task == "translation" and asked.get("probe"):
        label, hint = Message("train.probe_target"), Message("train.probe_target_placeholder")
        texts.append(TextField("probe_target", label, asked.get("probe_target"), hint))
    return Fold(Message("train.settings"), [Group("numbers", fields), Group("fields", texts)])
