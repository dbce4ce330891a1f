"""A `Learner` is a model in training: one of our networks, one of Hugging Face's, or an LSTM."""

from pathlib import Path

from viz_transformer.data.builtin.everyday import everyday_pairs
from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.models.loading import download, is_native_format
from viz_transformer.models.native.checkpoint import (
    TextSettings,
    read_checkpoint,
    read_config,
    reading_file,
)
from viz_transformer.nn import PRESETS
from viz_transformer.tasks import TASKS
from viz_transformer.training.examples import Splits, check_labels
from viz_transformer.training.learners import native
from viz_transformer.training.learners.base import Learner, not_multilingual, wrong_task
from viz_transformer.training.learners.lstm import LSTM_TASKS, lstm_learner
from viz_transformer.training.settings import Settings

NATIVE_SETTINGS = ("network", "look_ahead_mask", "vocabulary_size")


def make_learner(data: Splits, settings: Settings, source: str | Path = "") -> Learner:
    """Built on the CPU, so that a seed gives the same initial weights on every device.

    `source` is where to find the model that `settings` names, if not under that name.
    """
    if not data.train:
        raise InputError("training.too_few_examples", "data", count=0)
    folder = None if settings.model in (*PRESETS, "lstm") else download(source or settings.model)
    check_model(settings, folder, data.task, data.labels())
    if folder is None:
        return (lstm_learner if settings.model == "lstm" else native.from_scratch)(data, settings)
    if is_native_format(settings.model, folder):
        return native.from_checkpoint(read_checkpoint(folder), data, settings)
    from viz_transformer.training.learners.hf import from_pretrained

    return from_pretrained(folder, data, settings)


def check_model(settings: Settings, folder: Path | None, task: str, labels: list[str]) -> bool:
    """Raises if training cannot work, going by the config alone. True if the task head is kept.

    `folder` is None for a model from scratch, and for one that is not downloaded yet.
    """
    name = settings.model
    is_native = name in (*PRESETS, "lstm") or (folder and is_native_format(name, folder))
    check = check_native_model if is_native else check_hf_model
    keeps_head = check(settings, folder, task, check_labels(labels))
    if settings.rehearsal and not (keeps_head and is_native and has_rehearsal_data(folder, task)):
        raise InputError("training.cannot_rehearse", "rehearsal", name="rehearsal")
    return keeps_head


def has_rehearsal_data(folder: Path | None, task: str) -> bool:
    if folder is None or not TASKS[task].can_rehearse:
        return False
    return everyday_pairs(TextSettings(**read_config(folder)["text"])) is not None


def check_native_model(
    settings: Settings, folder: Path | None, task: str, labels: list[str]
) -> bool:
    name = settings.model
    if settings.lora:
        raise InputError("training.lora_needs_hub", "lora")
    if settings.source_language or settings.target_language:
        raise not_multilingual(name)
    if name == "lstm" and TASKS[task].is_seq2seq:
        raise InputError("training.lstm_cannot_translate", "model")
    if not TASKS[task].architecture:
        raise InputError("training.no_chat_template", "model")
    if name == "lstm" and task not in LSTM_TASKS:
        raise wrong_task(name, task)
    if folder is None:
        return False
    described = read_config(folder)
    if described.get("int8"):
        raise InputError("shrinking.cannot_train_int8", "model", model=Path(name).name)
    with reading_file(folder / "config.json"):
        architecture, text = described["network"]["architecture"], TextSettings(**described["text"])
    return native.head_fits(name, architecture, text, TASKS[task], labels)


def check_hf_model(settings: Settings, folder: Path | None, task: str, labels: list[str]) -> bool:
    name = settings.model
    for setting in NATIVE_SETTINGS:
        if getattr(settings, setting) != getattr(Settings(), setting):
            raise InputError("training.own_models_only", setting, name=setting)
    if folder is None:
        keeps_head, entry = TASKS[task].scores_vocabulary, catalog.find(name)
        if keeps_head and entry and entry.task != TASKS[task].model_task:
            raise wrong_task(name, task)
        return keeps_head
    from viz_transformer.models.hf import read_folder
    from viz_transformer.training.learners.hf import head_fits

    with read_folder.as_input_errors(name, "hub.damaged"):
        return head_fits(name, read_folder.read_config(name, folder), TASKS[task], labels)
