"""The runs that this person may see, and the buttons that end or revive one."""

import hashlib
from collections.abc import Iterator, Sequence

from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text
from viz_transformer.training.runs import base_model, messages, queue
from viz_transformer.training.runs.folder import Run, readable_runs
from viz_transformer.training.runs.records import RunStatus
from viz_transformer.training.shrinking.records import CompressionMethod, compression_of
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Change,
    Fold,
    Group,
    Paragraph,
    Progress,
    Table,
)
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.train.state import LEAVE_RUN, POLL_SECONDS

TAG_LENGTH = 4


def runs_card(context: RequestContext, method: CompressionMethod | None = None) -> Block | None:
    """All runs, or those that shrink a model by this `method`."""
    me = context.person
    runs = {r: status for r, status in readable_runs().items() if me.may_see(r) or me.may_end(r)}
    if method:
        runs = {
            r: s for r, s in runs.items() if (kind := compression_of(r)) and kind.method == method
        }
    if not runs:
        return None
    header = [Message("train.name"), Message("train.state"), Message("train.score")]
    rows = [run_row(context, run, status) for run, status in runs.items()]
    poll = Progress("", every=2 * POLL_SECONDS) if any(s.active for s in runs.values()) else None
    heading = Paragraph(Message("train.runs"), "heading")
    tag = Paragraph(Message("train.your_tag", visitor=me.mark[:TAG_LENGTH]), "hint")
    return Group("runs card", [heading, Table(header, rows), tag if me.mark else None, poll])


def run_row(context: RequestContext, run: Run, status: RunStatus) -> list[Text | Block]:
    is_broken = status.state in ("failed", "interrupted")
    state = Paragraph(messages.state(run, status), "remark" if is_broken else "")
    if not context.person.may_see(run):
        return [
            name_for(context, run),
            state,
            Group("row", [*run_buttons(context, run, status)]),
        ]
    try:
        score = messages.latest_score(run)
    except InputError:  # opening the run says what is damaged
        score = None
    mark = Message("runs.published") if run.published_flag.exists() else ""
    return [
        Button(run.name, address_of(context, run), style="link", detail=mark),
        state,
        score or "",
    ]


def name_for(context: RequestContext, run: Run) -> Text:
    """The name that a visitor gave a run is private, so the owner tells them apart by tags."""
    if context.person.may_see(run):
        return run.name
    number = hashlib.sha256(run.name.encode()).hexdigest()[:TAG_LENGTH]
    return Message("train.a_visitors", visitor=run.config.visitor[:TAG_LENGTH], run=number)


def address_of(context: RequestContext, run: Run) -> Change:
    """A run that shrinks a model is shown on the Efficiency page."""
    if (kind := compression_of(run)) is None:
        return {**LEAVE_RUN, "run": run.name}
    place = {"page": "efficiency", "view": kind.method, "run": run.name}
    return {**bar.keeping(context), **place, "model": original_for(context, run)}


def original_for(context: RequestContext, run: Run) -> str | None:
    """The model that a run shrank, if it is unchanged and this person may load it."""
    name = run.base_name if compression_of(run) else ""
    may_load = context.is_owner or context.entry(name) or context.person.model_run(name)
    return name if name and may_load and not base_model.has_changed(run) else None


def run_buttons(
    context: RequestContext, run: Run, status: RunStatus, together: Sequence[Run] = ()
) -> Iterator[Block]:
    if not context.person.may_end(run):
        return
    if status.active:
        is_stopping = run.stop_flag.exists() or status.state == "saving"
        yield Button(Message("train.stop"), action=f"stop {run.name}", disabled=is_stopping)
    if context.person.owns(run) and queue.can_resume(run, status):
        label = Message("train.resume" if run.kind.trains else "shrinking.resume")
        yield Button(label, action=f"resume {run.name}", style="primary")
    yield delete_menu(context, *together or [run])


def delete_menu(context: RequestContext, *runs: Run) -> Block:
    action = " ".join(["delete", *(run.name for run in runs)])
    names = [name_for(context, run) for run in runs]
    key = "train.delete_both" if runs[1:] else "train.delete_for_good"
    confirm = Button(Message(key, name=names[0], other=names[-1]), action=action, style="item")
    warning = Paragraph(
        Message("shrinking.delete_both" if runs[1:] else "train.delete_warning"), "hint"
    )
    return Fold(Message("train.delete"), [warning, confirm], popup=True, style="deleting end")
