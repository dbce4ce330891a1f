"""Whether a model can learn a task, told from its description alone."""

from pathlib import Path

from viz_transformer.data.builtin.everyday import everyday_pairs
from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.models.loading import is_ours
from viz_transformer.models.native.checkpoint import TextSettings, read_description, reading
from viz_transformer.nn import PRESETS
from viz_transformer.training.examples import TrainingTask
from viz_transformer.training.learners import shipped
from viz_transformer.training.learners.base import enough, wrong_task
from viz_transformer.training.settings import Settings

OWN_MODELS_ONLY = ("network", "look_ahead_mask", "vocabulary_size", "unknown_rate")


def check_model(
    settings: Settings, folder: Path | None, task: TrainingTask, labels: list[str]
) -> bool:
    """Raises if training cannot work. True if the model keeps its task, and so its head.

    `folder` is None for a model from scratch, and for one that is not downloaded yet.
    """
    name = settings.model
    is_own = name in (*PRESETS, "lstm") or (folder and is_ours(name, folder))
    check = check_own_model if is_own else check_hub_model
    keeps_task = check(settings, folder, task, enough(labels))
    if settings.rehearsal and not (keeps_task and is_own and has_sentences(folder, task)):
        raise InputError("training.cannot_rehearse", "rehearsal", name="rehearsal")
    return keeps_task


def has_sentences(folder: Path | None, task: TrainingTask) -> bool:
    if folder is None or task == "language_model":
        return False
    return everyday_pairs(TextSettings(**read_description(folder)["text"])) is not None


def check_own_model(
    settings: Settings, folder: Path | None, task: TrainingTask, labels: list[str]
) -> bool:
    name = settings.model
    if settings.lora:
        raise InputError("training.lora_needs_hub", "lora")
    if name == "lstm" and task == "translation":
        raise InputError("training.lstm_cannot_translate", "model")
    if folder is None:
        return False
    described = read_description(folder)
    if described.get("int8"):
        raise InputError("shrinking.cannot_train_int8", "model", model=Path(name).name)
    with reading(folder / "config.json"):
        architecture, known = described["network"]["architecture"], described["text"]["labels"]
    return shipped.head_fits(name, architecture, known, task, labels)


def check_hub_model(
    settings: Settings, folder: Path | None, task: TrainingTask, labels: list[str]
) -> bool:
    name = settings.model
    for setting in OWN_MODELS_ONLY:
        if getattr(settings, setting) != getattr(Settings(), setting):
            raise InputError("training.own_models_only", setting, name=setting)
    if folder is None:
        if not labels and (entry := catalog.find(name)) and entry.task != task:
            raise wrong_task(name, task)
        return not labels
    from viz_transformer.models.hf import loading
    from viz_transformer.training.learners.pretrained import head_fits

    with loading.explained(name, "hub.damaged"):
        return head_fits(name, loading.read_config(name, folder), task, labels)
