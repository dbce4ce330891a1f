"""The Train page: start a run, or watch one."""

from collections.abc import Iterator

from viz_transformer.errors import InputError
from viz_transformer.ui.blocks import Block
from viz_transformer.ui.pages.train import actions
from viz_transformer.ui.pages.train.form import new_run_page
from viz_transformer.ui.pages.train.watching import run_page
from viz_transformer.ui.visit import Visit

SHOWS_TEXT = SHOWS_MODEL = False  # a run brings its own texts, and the form chooses its model


def render(visit: Visit) -> Iterator[Block]:
    try:
        yield from actions.carry_out(visit)
    except InputError as error:
        yield actions.refusal(error)
        return
    if name := visit.parameters.get("run"):
        yield from run_page(visit, name)
    else:
        yield from new_run_page(visit)
