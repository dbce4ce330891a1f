"""The form that starts a run: its data, base model and hyperparameters."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from viz_transformer.data.builtin import DATASETS
from viz_transformer.errors import InputError
from viz_transformer.paths import short_name
from viz_transformer.strings import Message, Text
from viz_transformer.training.runs import queue, untrained_baseline
from viz_transformer.training.runs.dataset import Dataset, with_base_examples
from viz_transformer.training.runs.folder import unique_name
from viz_transformer.training.runs.records import FROM_SCRATCH, RunConfig
from viz_transformer.training.settings import Settings
from viz_transformer.ui.components import bar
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
from viz_transformer.ui.components.runs import limits
from viz_transformer.ui.components.runs.actions import run_name, start_error, start_row
from viz_transformer.ui.components.runs.cards import runs_card
from viz_transformer.ui.components.runs.data import DataChoice, chosen_data, data_blocks
from viz_transformer.ui.components.runs.preview import loss_chips
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.train import base_models
from viz_transformer.ui.parameters import INPUT, LANGUAGES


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
    unknown_rate: float | None = None
    back_translations: int | None = None


@dataclass(frozen=True)
class RunParams:
    examples: int | None = None  # to train on, if not all


def new_run_page(context: RequestContext) -> Iterator[Block]:
    chosen = chosen_data(context)
    yield data_tiles(context, chosen)
    side = Group("column", [start_card(context, chosen), runs_card(context)])
    with suppress(InputError):  # the start card says why
        chosen = replace(chosen, dataset=chosen.dataset and prepare_run(context, chosen.dataset)[0])
    yield Group("setup", [preview_card(context, chosen), side])


def default_settings(dataset: Dataset, base: str) -> Settings:
    return dataset.builtin.settings_for(base) if dataset.builtin else Settings(base)


def prepare_run(context: RequestContext, dataset: Dataset) -> tuple[Dataset, RunConfig]:
    """The examples as the chosen model will get them, and the run's configuration."""
    parameters = context.parameters
    base = base_models.allowed(context, base_models.chosen(context, dataset))
    is_hf = base_models.is_from_hub(context, base)
    fields = vars(context.read(HyperparameterParams))
    tuned = {name: value for name, value in fields.items() if value is not None}
    if is_hf and dataset.task.is_seq2seq:
        tuned |= {name: parameters.get(name, "").strip() for name in LANGUAGES}
    lora = is_hf and uses_lora(context, dataset)
    settings = replace(default_settings(dataset, base), lora=lora, **tuned)
    count, runs = context.read(RunParams).examples, run_count(context, dataset)
    if runs > 1 or count is not None:
        dataset = dataset.limited(count)
    dataset = dataset.for_model(settings)
    limits.check_augmentation(context, settings, len(dataset.data.train))
    probe = (parameters.get(name, "") for name in ("probe", "probe_target", "probe_pair"))
    return dataset, limits.apply_to(context, dataset.run_config(settings, *probe), is_hf, runs)


def uses_lora(context: RequestContext, dataset: Dataset) -> bool:
    lora = context.parameters.get("lora")
    return lora == "1" if lora else dataset.task.prefers_lora


def run_count(context: RequestContext, dataset: Dataset) -> int:
    """2 with an untrained twin. A preset has none, since it is untrained itself."""
    is_trained = base_models.chosen(context, dataset) not in FROM_SCRATCH
    return 2 if is_trained and context.parameters.get("twin") == "1" else 1


def form_error(context: RequestContext, chosen: DataChoice, dataset: Dataset) -> Block | None:
    return start_error(context, chosen, partial(prepare_run, context), run_count(context, dataset))


def start(context: RequestContext) -> str | None:
    chosen = chosen_data(context)
    if not chosen.dataset or form_error(context, chosen, chosen.dataset):
        return None  # the form says why
    dataset, config = prepare_run(context, chosen.dataset)
    data = with_base_examples(dataset.data, context.run_owner.own_model_run(config.settings.model))
    name = run_name(context, chosen.run_name)
    runs = run_count(context, dataset)
    submit = untrained_baseline.submit if runs > 1 else queue.submit
    return submit(name, config, data, lambda: limits.check_admission(context, runs)).name


def start_card(context: RequestContext, chosen: DataChoice) -> Block:
    blocks: list[Block | None] = [Paragraph(Message("train.data_first"), "hint")]
    if dataset := chosen.dataset:
        error = form_error(context, chosen, dataset)
        default = unique_name(chosen.run_name) if context.is_owner else chosen.run_name
        name = TextField("name", Message("train.name"), context.parameters.get("name"), default)
        fields = Group("fields", [*base_choice(context, dataset), name])
        blocks = [fields, settings_fold(context, dataset), error]
    row = start_row(context, chosen, Message("train.start"), Message("train.in_background"))
    return Group("start card", [Paragraph(Message("train.new_run"), "heading"), *blocks, row])


def base_choice(context: RequestContext, dataset: Dataset) -> Iterator[Block]:
    base, options = (
        base_models.chosen(context, dataset),
        base_models.menu_options(context, dataset.task),
    )
    yield Choice("base", Message("train.base"), base, options, "menu")
    if context.is_owner:
        hint = Message("app.other_model_placeholder")
        yield TextField("base", Message("train.other_base"), "", hint)
    if base not in FROM_SCRATCH:
        yield Toggle("twin", Message("train.twin"), run_count(context, dataset) > 1)
    try:
        base = base_models.allowed(context, base)
        if not base_models.is_from_hub(context, base):
            return
    except InputError:
        return  # `start_error` says why
    yield Toggle("lora", Message("train.lora"), uses_lora(context, dataset))
    for name in LANGUAGES if dataset.task.is_seq2seq else ():
        hint = Message("train.language_placeholder")
        yield TextField(name, Message(f"hub.{name}"), context.parameters.get(name), hint)
    if notice := base_models.download_notice(base):
        yield Paragraph(notice, "remark")


def settings_fold(context: RequestContext, dataset: Dataset) -> Block:
    parameters = context.parameters
    defaults = default_settings(dataset, base_models.chosen(context, dataset))
    hint: Text
    fields = []
    for name in vars(HyperparameterParams()):
        default = getattr(defaults, name)
        hint = Message("train.automatic") if default is None else f"{default:g}"
        fields.append(TextField(name, Message(f"train.{name}"), parameters.get(name), hint))
    label, hint = Message("train.examples"), Message("train.all")
    fields.append(TextField("examples", label, parameters.get("examples"), hint))
    probe = dataset.run_config(defaults).probe
    texts = [TextField("probe", Message("train.probe"), parameters.get("probe"), probe.text)]
    if probe.pair:
        label = Message(dataset.task.input_names[1])
        texts.append(TextField("probe_pair", label, parameters.get("probe_pair"), probe.pair))
    if probe.target and parameters.get("probe"):
        label, hint = Message("train.probe_target"), Message("train.probe_target_placeholder")
        texts.append(TextField("probe_target", label, parameters.get("probe_target"), hint))
    return Fold(Message("train.settings"), [Group("numbers", fields), Group("fields", texts)])


def data_tiles(context: RequestContext, chosen: DataChoice) -> Block:
    texts = {name: (task.title, task.summary) for name, task in DATASETS.items()} | {
        "file": (Message("train.file"), Message("train.file_summary")),
        "pasted": (Message("train.pasted"), Message("train.pasted_summary")),
    }
    fresh = bar.reset_except(context, "page", *INPUT)
    tiles = [
        Button(title, {**fresh, "data": name}, style=f"tile {selected}", detail=summary)
        for name, (title, summary) in texts.items()
        for selected in ["selected" * (name == chosen.name)]
    ]
    return Group("tiles", tiles)


def preview_card(context: RequestContext, chosen: DataChoice) -> Block:
    blocks: list[Block | None] = []
    if chosen.name in DATASETS:
        task = DATASETS[chosen.name]
        blocks += [Paragraph(task.title, "heading"), Paragraph(task.lesson, "notice")]
    blocks += data_blocks(context, chosen)
    if chosen.dataset and chosen.dataset.task.loss_note:
        blocks += loss_blocks(context, chosen.dataset)
    return Group("preview card", blocks)


def loss_blocks(context: RequestContext, dataset: Dataset) -> Iterator[Block]:
    """What the loss counts. A chat is shown in the chosen model's own template."""
    yield Paragraph(Message(dataset.task.loss_note), "hint")
    if dataset.task.needs_chat_template:
        with suppress(InputError):  # the start card says why
            base = base_models.allowed(context, base_models.chosen(context, dataset))
            tokens = None if base in FROM_SCRATCH else dataset.loss_tokens(base)
            key = "train.shaded" if tokens else "train.shaded_later"
            if tokens is not None:
                yield Paragraph(Message(key, model=short_name(base)), "label")
                yield loss_chips(tokens)
