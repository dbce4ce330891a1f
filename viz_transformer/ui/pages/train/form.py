"""Before a run: the data, the model to start from, the settings, and the runs so far."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.dataset import Dataset, with_base_examples
from viz_transformer.training.runs.folder import check_name, unique_name
from viz_transformer.training.runs.records import RunConfig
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
        chosen = replace(chosen, dataset=chosen.dataset and prepared(context, chosen.dataset)[0])
    yield Group("setup", [preview_card(context, chosen), side])


def usual_settings(dataset: Dataset, base: str) -> Settings:
    return dataset.builtin.settings_for(base) if dataset.builtin else Settings(base)


def prepared(context: RequestContext, dataset: Dataset) -> tuple[Dataset, RunConfig]:
    """The examples as the chosen model will get them, and the run's config."""
    asked = context.parameters
    base = bases.allowed_base(context, bases.chosen_base(context, dataset))
    is_large = bases.is_from_hub(context, base)
    tuned = {
        name: value
        for name, value in vars(context.read(HyperparameterParams)).items()
        if value is not None
    }
    lora = is_large and asked.get("lora") == "1"
    settings = replace(usual_settings(dataset, base), lora=lora, **tuned)
    dataset = dataset.for_model(settings)
    config = dataset.run_config(settings, asked.get("probe", ""), asked.get("probe_target", ""))
    return dataset, limits.capped(context, config, is_large)


def run_name(context: RequestContext, chosen: DataChoice) -> str:
    """A visitor's gets a random ending, so that no refusal tells which names others have used."""
    typed = context.parameters.get("name", "").strip()
    if not context.is_owner:
        return unique_name(f"{(typed or chosen.wish)[:30]}-{secrets.token_hex(3)}")
    if typed:
        check_name(typed)
    return typed or unique_name(chosen.wish)


def start(context: RequestContext) -> None:
    chosen = chosen_data(context)
    if chosen.dataset is None or objection(context, chosen, chosen.dataset):
        return  # the form says why
    (dataset, config), name = prepared(context, chosen.dataset), run_name(context, chosen)
    data = with_base_examples(dataset.data, context.person.own_model_run(config.settings.model))
    queue.submit(name, config, data, lambda: limits.admit(context))
    move(context, {**LEAVE_RUN, "run": name, "name": None})


def objection(context: RequestContext, chosen: DataChoice, dataset: Dataset) -> Message | None:
    try:
        prepared(context, dataset)
        run_name(context, chosen)
        limits.admit(context)
    except InputError as error:
        return error.message
    return None


def start_card(context: RequestContext, chosen: DataChoice) -> Block:
    dataset, blocks = chosen.dataset, list[Block | None]()
    if dataset is None:
        blocks.append(Paragraph(Message("train.data_first"), "hint"))
    else:
        problem = objection(context, chosen, dataset)
        suggestion = unique_name(chosen.wish) if context.is_owner else chosen.wish
        name = TextField("name", Message("train.name"), context.parameters.get("name"), suggestion)
        blocks += [Group("fields", [*base_choice(context, dataset), name])]
        blocks += [
            settings_fold(context, dataset),
            Paragraph(problem, "error") if problem else None,
        ]
    go = Button(Message("train.start"), action="start", style="primary", disabled=not dataset)
    hint = Message("train.in_background") if context.is_owner else limits.described()
    heading = Paragraph(Message("train.new_run"), "heading")
    return Group(
        "start card", [heading, *blocks, Group("go row", [go, Paragraph(hint, "hint grow")])]
    )


def base_choice(context: RequestContext, dataset: Dataset) -> Iterator[Block]:
    base, options = bases.chosen_base(context, dataset), bases.offered(context, dataset.data.task)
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


def settings_fold(context: RequestContext, dataset: Dataset) -> Block:
    usual, asked = (
        usual_settings(dataset, bases.chosen_base(context, dataset)),
        context.parameters,
    )
    fields = []
    for name in vars(HyperparameterParams()):
        default = getattr(usual, name)
        hint = Message("train.automatic") if default is None else f"{default:g}"
        fields.append(TextField(name, Message(f"train.{name}"), asked.get(name), hint))
    probe = dataset.run_config(usual).probe
    texts = [TextField("probe", Message("train.probe"), asked.get("probe"), probe.text)]
    if dataset.data.task == "translation" and asked.get("probe"):
        label, hint = Message("train.probe_target"), Message("train.probe_target_placeholder")
        texts.append(TextField("probe_target", label, asked.get("probe_target"), hint))
    return Fold(Message("train.settings"), [Group("numbers", fields), Group("fields", texts)])
