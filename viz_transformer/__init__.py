"""See how a Transformer works.

import viz_transformer as vt

trace = vt.load("zh-en").trace("我喜欢猫。")
trace.save("head.svg", stack="cross", layer=2, head=1)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from viz_transformer.errors import InputError
from viz_transformer.openmp import limit_spinning

if TYPE_CHECKING:
    from viz_transformer.analysis.heads import rank_heads
    from viz_transformer.decoding.result import Decoding
    from viz_transformer.models.base import Model
    from viz_transformer.models.loading import load, wrap
    from viz_transformer.trace import Trace
    from viz_transformer.ui.save_view import save_view
    from viz_transformer.ui.viewer import Viewer

limit_spinning()  # here, since torch reads the setting once, as it is imported

__all__ = [
    "Decoding",
    "InputError",
    "Model",
    "Trace",
    "Viewer",
    "load",
    "rank_heads",
    "save_view",
    "wrap",
]

# Imported at first use, so that `viz-transformer --help` does not wait for torch.
_HOMES = {
    "Decoding": "decoding.result",
    "rank_heads": "analysis.heads",
    "Model": "models.base",
    "Trace": "trace",
    "Viewer": "ui.viewer",
    "load": "models.loading",
    "save_view": "ui.save_view",
    "wrap": "models.loading",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
