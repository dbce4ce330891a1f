"""The Efficiency page: what attention costs, and ways to make a model cheaper.

Each tab is a module with a `PAGE` of its own. Some need no model, so the bar is under their tabs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Literal, get_args

from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Block
from viz_transformer.ui.components.experiments import part_tabs
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.context import RequestContext

View = Literal["lengths", "cache", "prune", "quantise", "distil"]


@dataclass(frozen=True)
class EfficiencyParams:
    view: View = "lengths"


def render(context: RequestContext) -> Iterator[Block]:
    view = context.read(EfficiencyParams).view
    yield part_tabs(view, {name: Message(f"efficiency.part_{name}") for name in get_args(View)})
    tab = import_module(f"{__name__}.{view}").PAGE  # each loads when first opened
    yield from tab.bar_blocks(context)
    yield from tab.render(context)


PAGE = Page(
    render,
    bar=None,
    tied_to_model=("run", "point", "data", "remove", "matrix", "layers", "width", "name"),
)
