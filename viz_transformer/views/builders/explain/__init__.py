"""The pictures and tables of the results in `explain`, in one module for each kind.

Each module defines `pictures(result)`, by name and the main one first, and `table(result)`, the
rows of its CSV file.
"""

from collections.abc import Iterable
from importlib import import_module

from viz_transformer.explain.result import Result
from viz_transformer.views.specs.base import Picture


def result_pictures(result: Result) -> dict[str, Picture]:
    return import_module(f"{__name__}.{result.kind}").pictures(result)


def result_table(result: Result) -> Iterable[Iterable[object]]:
    return import_module(f"{__name__}.{result.kind}").table(result)
