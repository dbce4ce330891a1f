"""The Train page: start a run, or watch one."""

from collections.abc import Iterator

from viz_transformer.errors import InputError as InputError
from viz_transformer.ui.components.blocks import Block
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.components.runs import actions as actions
from viz_transformer.ui.components.runs.actions import with_actions
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.train import form
from viz_transformer.ui.pages.train.monitor import run_page


def render(context: RequestContext) -> Iterator[Block]:
    return with_actions(context, run_or_form(context), start=form.start)


def run_or_form(context: RequestContext) -> Iterator[Block]:
    if name := context.parameters.get("run"):
        yield from run_page(context, name)
    else:
        yield from form.new_run_page(context)


PAGE = Page(
    render,
    bar=None,  # a run brings its own texts, and the form chooses its model
)
