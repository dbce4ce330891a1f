"""What a run's buttons do. Only a click sends an action, so a link can do none of this."""

import secrets
from collections.abc import Callable, Iterator

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.folder import check_name, unique_name
from viz_transformer.ui.components.blocks import Block, Button, Group, Paragraph
from viz_transformer.ui.components.runs import archives, limits
from viz_transformer.ui.components.runs.cards import LEAVE_RUN
from viz_transformer.ui.components.runs.data import DataChoice
from viz_transformer.ui.context import RequestContext

Start = Callable[[RequestContext], str | None]  # submits a run and returns its name, if it can


def with_actions(
    context: RequestContext, page: Iterator[Block], **starts: Start
) -> Iterator[Block]:
    """Handle the request's action, then render `page`. `starts` are those that start a run."""
    try:
        if not context.parameters.get("run"):
            limits.delete_expired()
            archives.delete_old_archives()
        if context.action in starts and (name := starts[context.action](context)):
            context.redirect(
                **{**LEAVE_RUN, "run": name, "name": None, "twin": None, "examples": None}
            )
        yield from handle_action(context)
    except InputError as error:  # on its own: the next poll of a live page would wipe it away
        yield Group("card", [Paragraph(error.message, "error"), Button(Message("train.back"))])
    else:
        yield from page


def handle_action(context: RequestContext) -> Iterator[Block]:
    verb, _, name = context.action.partition(" ")
    match verb:
        case "stop":
            queue.stop(context.run_owner.find(name, to_end=True), context.is_owner)
        case "resume":
            run = context.run_owner.find(name, to_end=True)
            queue.resume(run, lambda: limits.check_admission(context, new=0))
        case "delete":
            for run in [context.run_owner.find(each, to_end=True) for each in name.split(" ")]:
                queue.delete(run)
                archives.delete_archive(run)
            context.redirect(**LEAVE_RUN)
        case "save-model":
            if (saved := context.run_owner.model_run(name)) is None:
                raise InputError("runs.no_such_run", name=name[:60])
            yield archives.download_block(saved, context.language)
        case "publish" if context.is_owner:
            with queue.locked():
                context.run_owner.find(name).published_flag.touch()
        case "unpublish" if context.is_owner:
            run = context.run_owner.find(name)
            run.published_flag.unlink(missing_ok=True)
            archives.delete_archive(run)


def run_name(context: RequestContext, default: str) -> str:
    """A visitor's gets a random suffix, so that no error tells which names others have used."""
    typed = context.parameters.get("name", "").strip()
    if not context.is_owner:
        return unique_name(f"{(typed or default)[:30]}-{secrets.token_hex(3)}")
    if typed:
        check_name(typed)
    return typed or unique_name(default)


def start_error(
    context: RequestContext, chosen: DataChoice, prepare: Callable[[Dataset], object], runs: int = 1
) -> Block | None:
    """Why the form's run cannot start, if it cannot."""
    try:
        if chosen.dataset:
            prepare(chosen.dataset)
        run_name(context, chosen.run_name)
        limits.check_admission(context, runs)
    except InputError as error:
        return Paragraph(error.message, "error")
    return None


def start_row(context: RequestContext, chosen: DataChoice, label: Message, hint: Message) -> Block:
    button = Button(label, action="start", style="primary", disabled=not chosen.dataset)
    hint = hint if context.is_owner else limits.description()
    return Group("go row", [button, Paragraph(hint, "hint grow")])
