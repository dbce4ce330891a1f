"""Our own networks (viz_transformer.nn) as models: one class for each architecture."""

from viz_transformer.models.native.base import OwnModel
from viz_transformer.models.native.checkpoint import Checkpoint
from viz_transformer.models.native.labelling import OwnClassifier, OwnTagger
from viz_transformer.models.native.writing import OwnLanguageModel, OwnTranslator


def own_model(name: str, checkpoint: Checkpoint) -> OwnModel:
    """The model computes on whichever device the checkpoint's network is."""
    adapters: dict[str, type[OwnModel]] = {
        "encoder_decoder": OwnTranslator,
        "language_model": OwnLanguageModel,
        "classifier": OwnClassifier,
        "tagger": OwnTagger,
    }
    return adapters[checkpoint.network.config.architecture](name, checkpoint)
