"""Tiny models of each architecture."""

import torch

from tests.models import tiny
from viz_transformer import nn
from viz_transformer.models.native.checkpoint import Checkpoint, TextSettings
from viz_transformer.models.native.model import NativeModel
from viz_transformer.models.native.vocabulary import Vocabulary
from viz_transformer.training.examples import Labelled, Pair, Passage, Tagged

NUMBERS = [str(number) for number in range(1000, 1400, 7)]
EXAMPLES = {
    "encoder_decoder": [Pair(n, n[::-1]) for n in NUMBERS],
    "classifier": [Labelled(n, "odd" if int(n) % 2 else "even") for n in NUMBERS],
    "tagger": [Tagged(tuple(n), tuple("B-N" if d > "5" else "O" for d in n)) for n in NUMBERS],
    "language_model": [Passage(n * 3) for n in NUMBERS],
}
LABELS = {"classifier": ["even", "odd"], "tagger": ["O", "B-N", "I-N"]}


def random_model(architecture="encoder_decoder", **changes):
    torch.manual_seed(0)
    vocabulary, labels = Vocabulary.learn(["0123456789 "], 0), LABELS.get(architecture, [])
    shape = {"layers": 2, "d_model": 32, "heads": 4, "d_ff": 32, "max_length": 16, **changes}
    config = nn.Config(architecture, len(vocabulary), classes=len(labels) or 2, **shape)
    checkpoint = Checkpoint(nn.build(config).eval(), vocabulary, TextSettings(labels=labels))
    return NativeModel("random", checkpoint)


def saved(folder, *kind, **changes):
    tiny.save(folder, *kind, **changes)
    return folder
