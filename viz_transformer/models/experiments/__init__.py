"""The experiments of the teaching pages: what they run on a model, change in it and measure."""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """Lets `vt.experiments.lengths` work without an import of its own."""
    if name not in ("caching", "lengths", "masking"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
