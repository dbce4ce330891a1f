"""Each kind of model as a Learner: our presets, our checkpoints, Hugging Face's, and an LSTM."""

import torch

from viz_transformer.errors import InputError
from viz_transformer.models.loading import load
from viz_transformer.models.own.base import OwnModel
from viz_transformer.nn import PRESETS
from viz_transformer.training.examples import Data
from viz_transformer.training.learners.base import Learner
from viz_transformer.training.learners.lstm import LstmLearner
from viz_transformer.training.learners.scratch import from_scratch
from viz_transformer.training.learners.shipped import from_checkpoint
from viz_transformer.training.settings import Settings


def make_learner(data: Data, settings: Settings, device: torch.device) -> Learner:
    """Built on the CPU, so that a seed gives the same first weights on every device."""
    if not data.train:
        raise InputError("training.too_few_examples", "data", count=0)
    learner: Learner
    if settings.model == "lstm":
        learner = LstmLearner(data, settings)
    elif settings.model in PRESETS:
        learner = from_scratch(data, settings)
    else:
        base = load(settings.model, "cpu")
        assert isinstance(base, OwnModel)
        learner = from_checkpoint(base.checkpoint, data, settings)
    if settings.lora and learner.start != "lora":
        raise InputError("training.lora_needs_hub", "lora")
    learner.network.to(device)
    return learner
