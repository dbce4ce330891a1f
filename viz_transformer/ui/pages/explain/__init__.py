"""The Explain page: which words, heads and layers made the answer, for one input or a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from viz_transformer.strings import Message
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import Block
from viz_transformer.ui.components.experiments import part_tabs
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.explain import file, heads, layers, words

TABS = {"words": words, "heads": heads, "layers": layers, "file": file}


@dataclass(frozen=True)
class ExplainParams:
    view: Literal["words", "heads", "layers", "file"] = "words"


def render(context: RequestContext) -> Iterator[Block]:
    view = context.read(ExplainParams).view
    yield part_tabs(view, {name: Message(f"explain.tab_{name}") for name in TABS})
    yield bar.model_bar(context) if view == "file" else bar.input_bar(context, PAGE.tied_to_text)
    yield from TABS[view].render(context)


PAGE = Page(
    render,
    bar=None,  # it stands under the tabs, since a file takes the place of the text
    takes_media=True,
    tied_to_text=[name for tab in TABS.values() for name in tab.TIED_TO_TEXT],
)
