"""The Transformer of "Attention Is All You Need" (Vaswani et al., 2017), in plain torch.

Read in this order: attention, masks, positions, layers, stacks, models. Shapes are written with
one vocabulary: batch, head, query, key, length, d_model, d_head (the paper's d_k and d_v), vocab.
`self.hook(name, x)` is a hook point: it returns `x`, after any hooks have read or replaced it.
"""

from viz_transformer.nn import masks
from viz_transformer.nn.cache import KeyValueCache
from viz_transformer.nn.config import PRESETS, Config
from viz_transformer.nn.hooks import FilteredHook, Hook, HookName, HookPoint, using_hooks
from viz_transformer.nn.models import (
    EncoderDecoder,
    LanguageModel,
    Network,
    SequenceClassifier,
    TokenClassifier,
    build,
)

__all__ = [
    "PRESETS",
    "Config",
    "EncoderDecoder",
    "FilteredHook",
    "Hook",
    "HookName",
    "HookPoint",
    "KeyValueCache",
    "LanguageModel",
    "Network",
    "SequenceClassifier",
    "TokenClassifier",
    "build",
    "masks",
    "using_hooks",
]
