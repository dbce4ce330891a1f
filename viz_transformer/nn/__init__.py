"""The Transformer of "Attention Is All You Need" (Vaswani et al., 2017), in plain torch.

Read in this order: attention, masks, positions, layers, stacks, models. Shapes are written with
one vocabulary: batch, head, query, key, length, d_model, d_head (the paper's d_k and d_v), vocab.
Then pruning and int8 make a trained network cheaper.
"""

from viz_transformer.nn.cache import KeyValueCache
from viz_transformer.nn.config import PRESETS, Config
from viz_transformer.nn.models import (
    Classifier,
    EncoderDecoder,
    LanguageModel,
    Network,
    Tagger,
    build,
)
from viz_transformer.nn.observe import Observer, Point, Tap, observing

__all__ = [
    "PRESETS",
    "Classifier",
    "Config",
    "EncoderDecoder",
    "KeyValueCache",
    "LanguageModel",
    "Network",
    "Observer",
    "Point",
    "Tagger",
    "Tap",
    "build",
    "observing",
]
