import pytest
import torch

from viz_transformer import nn
from viz_transformer.models.native.checkpoint import Checkpoint, TextSettings
from viz_transformer.models.native.model import NativeModel
from viz_transformer.models.native.vocabulary import END, Vocabulary


@pytest.fixture(scope="session")
def tiny():
    """`tiny("language_model")`: random, with outputs that vary and end at different lengths."""

    def build(architecture="encoder_decoder", seed=1, **config):
        torch.manual_seed(seed)
        vocabulary = Vocabulary.learn(["abcdefgh "], 0)
        shape = {"layers": 2, "d_model": 32, "heads": 4, "d_ff": 64, "max_length": 64} | config
        network = nn.build(nn.Config(architecture, len(vocabulary), **shape))
        with torch.no_grad():
            for name, weight in network.named_parameters():
                if name.endswith(("w_o.weight", "w_2.weight", "w_q.weight", "w_v.weight")):
                    weight *= 4
            network.embedding.weight[:END] = 0  # no special token but the end is ever the likeliest
        return NativeModel("tiny", Checkpoint(network.eval(), vocabulary, TextSettings()))

    return build
