"""What the page's buttons do. Only a click sends an action, so a link can do none of this."""

from collections.abc import Callable, Iterator

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.runs import queue
from viz_transformer.ui.components.blocks import Block, Button, Group, Paragraph
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.train import form, limits, transfers
from viz_transformer.ui.pages.train.state import LEAVE_RUN, move


def carry_out(
    context: RequestContext, start: Callable[[RequestContext], None] = form.start
) -> Iterator[Block]:
    verb, _, name = context.action.partition(" ")
    if not context.parameters.get("run"):
        limits.remove_expired()
        transfers.discard_old_archives()
    match verb:
        case "start":
            start(context)
        case "stop":
            queue.stop(context.person.find(name, to_end=True), context.is_owner)
        case "resume":
            run = context.person.find(name, to_end=True)
            queue.resume(run, lambda: limits.admit(context, new=0))
        case "delete":
            for run in [context.person.find(each, to_end=True) for each in name.split(" ")]:
                queue.delete(run)
                transfers.discard_archive(run)
            move(context, LEAVE_RUN)
        case "save-model":
            if (saved := context.person.model_run(name)) is None:
                raise InputError("runs.no_such_run", name=name[:60])
            yield transfers.offer_model(saved, context.language)
        case "publish" if context.is_owner:
            with queue.locked():
                context.person.find(name).published_flag.touch()
        case "unpublish" if context.is_owner:
            run = context.person.find(name)
            run.published_flag.unlink(missing_ok=True)
            transfers.discard_archive(run)


def refusal(error: InputError) -> Block:
    """To be shown on its own: the next poll of a live page would wipe the message away."""
    return Group("card", [Paragraph(error.message, "error"), Button(Message("train.back"))])
