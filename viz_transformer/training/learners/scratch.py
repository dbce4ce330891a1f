"""A new network of our own, with a vocabulary learned from the training examples."""

from dataclasses import replace
from typing import Any

import torch

from viz_transformer import nn
from viz_transformer.errors import InputError
from viz_transformer.models.native.checkpoint import Checkpoint, TextSettings
from viz_transformer.models.native.normalization import CLEANERS
from viz_transformer.models.native.vocabulary import Vocabulary
from viz_transformer.training.examples import Pair, Splits, in_pieces
from viz_transformer.training.learners.base import labels_in
from viz_transformer.training.learners.own import ARCHITECTURES, OwnLearner
from viz_transformer.training.settings import Settings

VOCABULARY_SIZE = 6000


def cleaned_texts(data: Splits, text: TextSettings) -> list[str]:
    sources = [CLEANERS[text.source](example.text) for example in in_pieces(data.train)]
    return sources + [CLEANERS[text.target](e.target) for e in data.train if isinstance(e, Pair)]


def new_vocabulary(data: Splits, settings: Settings) -> tuple[Vocabulary, TextSettings]:
    text = TextSettings(settings.source_cleaning, settings.target_cleaning, labels_in(data))
    size = settings.vocabulary_size
    if size is None:
        size = 0 if data.task == "language_model" else VOCABULARY_SIZE
    return Vocabulary.learn(cleaned_texts(data, text), size), text


def fitted_config(
    config: nn.Config, data: Splits, settings: Settings, vocabulary: Vocabulary, text: TextSettings
) -> nn.Config:
    changes: dict[str, Any] = {
        **settings.network,
        "architecture": ARCHITECTURES[data.task],
        "vocab_size": len(vocabulary),
        "classes": len(text.labels) or config.classes,
    }
    if text.labels:  # a translator that becomes a classifier leaves its decoder behind
        changes["removed"] = [head for head in config.removed if head[0] == "encoder"]
    if not settings.look_ahead_mask:
        changes["look_ahead"] = False
    try:
        return replace(config, **changes)
    except (TypeError, ValueError) as error:
        raise InputError("training.bad_network", "network", reason=str(error)) from error


def from_scratch(data: Splits, settings: Settings) -> OwnLearner:
    vocabulary, text = new_vocabulary(data, settings)
    preset = nn.PRESETS[settings.model]
    if data.task == "tagging":
        # A tag depends on the neighbours. Rotary positions give those at once, while absolute
        # ones must learn every place anew, and a tagged set is seldom large enough for that.
        preset = replace(preset, positions="rotary")
    return untrained(fitted_config(preset, data, settings, vocabulary, text), vocabulary, text)


def untrained(config: nn.Config, vocabulary: Vocabulary, text: TextSettings) -> OwnLearner:
    network = nn.build(config)
    if isinstance(network, nn.EncoderDecoder | nn.LanguageModel):
        stop_echo(network.decoder)
    learner = OwnLearner(Checkpoint(network, vocabulary, text), "scratch")
    learner.untrained_head = True
    return learner


def stop_echo(decoder: torch.nn.Module) -> None:
    """Start with even odds for every token.

    One table both embeds and scores, so a new decoder is sure that each token follows itself, and
    takes hundreds of steps to unlearn that. With every other gain of its last norm at −1, the two
    halves of that dot product cancel.
    """
    norms = [m for m in decoder.modules() if isinstance(m, torch.nn.LayerNorm | torch.nn.RMSNorm)]
    norms[-1].weight.data[::2] = -1
