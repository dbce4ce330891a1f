"""The Train page: start a run, or watch one."""

from collections.abc import Iterator

from viz_transformer.errors import InputError
from viz_transformer.ui.components.blocks import Block
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.train import actions
from viz_transformer.ui.pages.train.form import new_run_page
from viz_transformer.ui.pages.train.watching import run_page

SHOWS_TEXT = SHOWS_MODEL = False  # a run brings its own texts, and the form chooses its model


def render(context: RequestContext) -> Iterator[Block]:
    try:
        yield from actions.carry_out(context)
    except InputError as error:
        yield actions.refusal(error)
        return
    if name := context.parameters.get("run"):
        yield from run_page(context, name)
    else:
        yield from new_run_page(context)
