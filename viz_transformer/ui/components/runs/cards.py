"""The list of runs that this person may see, and a run's state line and buttons."""

import hashlib
from collections.abc import Iterator, Sequence

from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text
from viz_transformer.training.runs import base_model, messages, queue
from viz_transformer.training.runs.folder import Run, readable_runs
from viz_transformer.training.runs.records import History, RunStatus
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

TAG_LENGTH = 4
POLL_SECONDS = 1.0
FRAME_SECONDS = 0.3  # while snapshots are replayed

# Clears the address parameters that mean something for one run only.
LEAVE_RUN: Change = dict.fromkeys(
    ("run", "overlay", "moment", "play", "stack", "layer", "head", "deleting", "point")
)


def runs_card(context: RequestContext, method: CompressionMethod | None = None) -> Block | None:
    """All runs, or those that compress a model by this `method`."""
    me = context.run_owner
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
    if not context.run_owner.may_see(run):
        buttons = Group("row", [*run_buttons(context, run, status)])
        return [display_name(context, run), state, buttons]
    try:
        score = messages.latest_score(run)
    except InputError:  # change the run says what is damaged
        score = None
    mark = Message("runs.published") if run.published_flag.exists() else ""
    link = Button(run.name, address_of(context, run), style="link", detail=mark)
    return [link, state, score or ""]


def display_name(context: RequestContext, run: Run) -> Text:
    """The name that a visitor gave a run is private, so the owner tells them apart by tags."""
    if context.run_owner.may_see(run):
        return run.name
    number = hashlib.sha256(run.name.encode()).hexdigest()[:TAG_LENGTH]
    return Message("train.a_visitors", visitor=run.config.visitor[:TAG_LENGTH], run=number)


def address_of(context: RequestContext, run: Run) -> Change:
    """A compression run is shown on the Efficiency page."""
    if (kind := compression_of(run)) is None:
        return {**LEAVE_RUN, "run": run.name}
    place = {"page": "efficiency", "view": kind.method, "run": run.name}
    return {**bar.reset_except(context), **place, "model": loadable_original(context, run)}


def loadable_original(context: RequestContext, run: Run) -> str | None:
    """The model that a run compressed, if it is unchanged and this person may load it."""
    name = run.base_name if compression_of(run) else ""
    may_load = context.is_owner or context.entry(name) or context.run_owner.model_run(name)
    return name if name and may_load and not base_model.has_changed(run) else None


def run_buttons(
    context: RequestContext, run: Run, status: RunStatus, group: Sequence[Run] = ()
) -> Iterator[Block]:
    if not context.run_owner.may_end(run):
        return
    if status.active:
        is_stopping = run.stop_flag.exists() or status.state == "saving"
        yield Button(Message("train.stop"), action=f"stop {run.name}", disabled=is_stopping)
    if context.run_owner.owns(run) and queue.can_resume(run, status):
        label = Message("train.resume" if run.kind.trains else "shrinking.resume")
        yield Button(label, action=f"resume {run.name}", style="primary")
    yield delete_menu(context, *group or [run])


def delete_menu(context: RequestContext, *runs: Run) -> Block:
    action = " ".join(["delete", *(run.name for run in runs)])
    names = [display_name(context, run) for run in runs]
    key = "train.delete_both" if runs[1:] else "train.delete_for_good"
    confirm = Button(Message(key, name=names[0], other=names[-1]), action=action, style="item")
    warning = Message("shrinking.delete_both" if runs[1:] else "train.delete_warning")
    blocks = [Paragraph(warning, "hint"), confirm]
    return Fold(Message("train.delete"), blocks, popup=True, style="deleting end")


def back_button() -> Block:
    return Button(Message("train.all_runs"), LEAVE_RUN)


def state_line(context: RequestContext, run: Run, status: RunStatus, history: History) -> Block:
    state, score = messages.state(run, status), history.latest
    is_playing = context.parameters.get("play") == "1" and len(history.snapshots) > 1
    every = FRAME_SECONDS if is_playing else POLL_SECONDS
    blocks: list[Block | None]
    if status.active:
        share = status.step / status.steps if status.state in ("training", "saving") else None
        blocks = [Progress(state, share, every)]
    else:
        blocks = [Paragraph(state), Progress("", every=every) if is_playing else None]
    headline = Paragraph(messages.main_score(run, score.metrics), "heading") if score else None
    reports = list(messages.retention_reports(run))[:2] if history.after else []
    scores = [Paragraph(each.headline, "heading") for each in reports]
    return Group(
        "state row", [*blocks, headline if run.config.holds_out or not reports else None, *scores]
    )


def error_line(context: RequestContext, run: Run, status: RunStatus) -> Block | None:
    """Only for the run's owner, since the message may name a path."""
    error = messages.error(run, status) if context.run_owner.owns(run) else None
    style = "notice" if status.state == "stopped" else "error"
    return Paragraph(error, style) if error else None


def model_buttons(context: RequestContext, run: Run) -> Iterator[Block]:
    if run.model.is_dir():
        change = {**bar.reset_except(context), "model": run.name}
        yield Button(Message("train.open_model"), change, style="primary")
        yield Button(Message("train.download"), action=f"save-model {run.name}")
    if context.is_owner and context.server.access.public:
        verb = "unpublish" if run.published_flag.exists() else "publish"
        yield Button(Message(f"train.{verb}"), action=f"{verb} {run.name}")
