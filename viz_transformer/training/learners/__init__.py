"""Each kind of model as a Learner: our presets, our checkpoints, Hugging Face's, and an LSTM."""

from pathlib import Path

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.loading import download, is_ours
from viz_transformer.models.native.base import OwnModel
from viz_transformer.models.native.checkpoint import read_checkpoint
from viz_transformer.models.smaller import check_text_model
from viz_transformer.nn import PRESETS
from viz_transformer.training.examples import Splits, TrainingTask
from viz_transformer.training.learners.base import Learner, labels_in, wrong_task
from viz_transformer.training.learners.checking import check_model
from viz_transformer.training.learners.lstm import LstmLearner
from viz_transformer.training.learners.own import OwnLearner
from viz_transformer.training.learners.scratch import from_scratch
from viz_transformer.training.learners.shipped import from_checkpoint
from viz_transformer.training.settings import Settings


def make_learner(data: Splits, settings: Settings, source: str | Path = "") -> Learner:
    """Built on the CPU, so that a seed gives the same first weights on every device.

    `source` is where to find the model that `settings` names, if not under that name.
    """
    if not data.train:
        raise InputError("training.too_few_examples", "data", count=0)
    folder = None if settings.model in (*PRESETS, "lstm") else download(source or settings.model)
    check_model(settings, folder, data.task, labels_in(data))
    if folder is None:
        return (LstmLearner if settings.model == "lstm" else from_scratch)(data, settings)
    if is_ours(settings.model, folder):
        return from_checkpoint(read_checkpoint(folder), data, settings)
    from viz_transformer.training.learners.pretrained import from_pretrained

    return from_pretrained(folder, data, settings)


def as_learner(model: Model, task: TrainingTask) -> Learner:
    """A loaded model as it is, to be scored."""
    check_text_model(model)
    if model.info.task != task:
        raise wrong_task(model.info.name, task)
    if isinstance(model, OwnModel):
        return OwnLearner(model.checkpoint, "shipped")
    from viz_transformer.training.learners.hub import LoadedHubLearner

    return LoadedHubLearner(task, model)
