"""See how a Transformer works.

import viz_transformer as vt

trace = vt.load("zh-en").trace("我喜欢猫。")
trace.save("head.svg", stack="cross", layer=2, head=1)
"""

# ruff: noqa: F401  (the exports are listed in a table)

from typing import TYPE_CHECKING, Any

from viz_transformer.errors import InputError
from viz_transformer.openmp import limit_spinning

if TYPE_CHECKING:
    from viz_transformer.analysis.heads import rank_heads
    from viz_transformer.decoding.result import Decoding
    from viz_transformer.models import experiments
    from viz_transformer.models.ablation import answer_log_probability, head_effects
    from viz_transformer.models.base import Model
    from viz_transformer.models.loading import load, wrap
    from viz_transformer.models.smaller import prune, quantise
    from viz_transformer.tasks.causal_lm import Passage
    from viz_transformer.tasks.chat import Conversation
    from viz_transformer.tasks.classification import Labelled
    from viz_transformer.tasks.masked_lm import MaskedPassage
    from viz_transformer.tasks.multi_label import MultiLabelled
    from viz_transformer.tasks.question_answering import Question
    from viz_transformer.tasks.regression import Scored
    from viz_transformer.tasks.sentence_pair import LabelledPair
    from viz_transformer.tasks.seq2seq import Pair
    from viz_transformer.tasks.tagging import Tagged
    from viz_transformer.trace import Trace
    from viz_transformer.training.loop import Trainer
    from viz_transformer.training.settings import Settings
    from viz_transformer.training.shrinking.distilling import Distiller
    from viz_transformer.training.shrinking.importance import head_importance, least_important
    from viz_transformer.training.shrinking.sets import usual_material
    from viz_transformer.training.splitting import hold_out
    from viz_transformer.ui.launcher import launch
    from viz_transformer.ui.save_view import save_view
    from viz_transformer.ui.viewer import Viewer

limit_spinning()  # here, since torch reads the setting once, as it is imported

# Imported at first use, so that `viz-transformer --help` does not wait for torch.
_MODULES = {
    "rank_heads": "analysis.heads",
    "Decoding": "decoding.result",
    "experiments": "models",
    "answer_log_probability": "models.ablation",
    "head_effects": "models.ablation",
    "Model": "models.base",
    "load": "models.loading",
    "wrap": "models.loading",
    "prune": "models.smaller",
    "quantise": "models.smaller",
    "Passage": "tasks.causal_lm",
    "Conversation": "tasks.chat",
    "Labelled": "tasks.classification",
    "MaskedPassage": "tasks.masked_lm",
    "MultiLabelled": "tasks.multi_label",
    "Question": "tasks.question_answering",
    "Scored": "tasks.regression",
    "LabelledPair": "tasks.sentence_pair",
    "Pair": "tasks.seq2seq",
    "Tagged": "tasks.tagging",
    "Trace": "trace",
    "Trainer": "training.loop",
    "Settings": "training.settings",
    "Distiller": "training.shrinking.distilling",
    "head_importance": "training.shrinking.importance",
    "least_important": "training.shrinking.importance",
    "usual_material": "training.shrinking.sets",
    "hold_out": "training.splitting",
    "launch": "ui.launcher",
    "save_view": "ui.save_view",
    "Viewer": "ui.viewer",
}
__all__ = ["InputError", *_MODULES]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(__import__(f"{__name__}.{_MODULES[name]}", fromlist=[name]), name)
