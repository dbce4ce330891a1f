"""The runs that this person may see, and the buttons that end or revive one."""

from collections.abc import Iterator

from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text
from viz_transformer.training.runs import wording
from viz_transformer.training.runs.folder import Run, readable_runs
from viz_transformer.training.runs.records import Status
from viz_transformer.ui.blocks import Block, Button, Fold, Group, Paragraph, Progress, Table
from viz_transformer.ui.pages.train.state import LEAVE_RUN, POLL_SECONDS
from viz_transformer.ui.visit import Visit


def runs_card(visit: Visit) -> Block | None:
    me = visit.person
    runs = {r: status for r, status in readable_runs().items() if me.may_see(r) or me.may_end(r)}
    if not runs:
        return None
    header = [Message("train.name"), Message("train.state"), Message("train.score")]
    rows = [run_row(visit, run, status) for run, status in runs.items()]
    poll = Progress("", every=2 * POLL_SECONDS) if any(s.active for s in runs.values()) else None
    heading = Paragraph(Message("train.runs"), "heading")
    return Group("runs card", [heading, Table(header, rows), poll])


def run_row(visit: Visit, run: Run, status: Status) -> list[Text | Block]:
    is_broken = status.state in ("failed", "interrupted")
    state = Paragraph(wording.state_of(run, status), "remark" if is_broken else "")
    if not visit.person.may_see(run):
        return [
            Message("train.a_visitors"),
            state,
            Group("row", [*run_buttons(visit, run, status)]),
        ]
    try:
        score = run.history().latest
    except InputError:  # opening the run says what is damaged
        score = None
    link = Button(run.name, {**LEAVE_RUN, "run": run.name}, style="link")
    return [link, state, wording.headline(run, score) if score else ""]


def run_buttons(visit: Visit, run: Run, status: Status) -> Iterator[Block]:
    if not visit.person.may_end(run):
        return
    if status.active:
        is_stopping = run.stop_flag.exists() or status.state == "saving"
        yield Button(Message("train.stop"), action=f"stop {run.name}", disabled=is_stopping)
    if status.resumable and visit.person.owns(run):
        yield Button(Message("train.resume"), action=f"resume {run.name}", style="primary")
    yield delete_menu(run)


def delete_menu(run: Run) -> Block:
    confirm = Button(Message("train.delete_for_good"), action=f"delete {run.name}", style="item")
    warning = Paragraph(Message("train.delete_warning"), "hint")
    return Fold(Message("train.delete"), [warning, confirm], popup=True, style="deleting end")
