"""The heads tab."""

from collections.abc import Iterator

from viz_transformer.ui.components.blocks import Block
from viz_transformer.ui.context import RequestContext

TIED_TO_TEXT: tuple[str, ...] = ()


def render(context: RequestContext) -> Iterator[Block]:
    yield from ()
