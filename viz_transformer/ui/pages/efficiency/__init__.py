"""The Efficiency page: what attention costs, and ways to make a model cheaper.

Each part is a module with `render(context)`. Some need no model, so the bar stands under the parts'
tabs, and a part chooses it as a page does: by SHOWS_TEXT, SHOWS_MODEL and TIED_TO_TEXT.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Literal, get_args

from viz_transformer.strings import Message
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import Block
from viz_transformer.ui.components.experiments import part_tabs
from viz_transformer.ui.context import RequestContext

SHOWS_TEXT = SHOWS_MODEL = False
TIED_TO_MODEL = ("run", "point", "data", "remove", "matrix", "layers", "width", "name")

View = Literal["lengths", "cache", "prune", "quantise", "distil"]


@dataclass(frozen=True)
class EfficiencyParams:
    view: View = "lengths"


def render(context: RequestContext) -> Iterator[Block]:
    view = context.read(EfficiencyParams).view
    yield part_tabs(view, {name: Message(f"efficiency.part_{name}") for name in get_args(View)})
    part = import_module(f"{__name__}.{view}")  # each loads when first opened
    yield from bar.bar_for(context, part)
    yield from part.render(context)
