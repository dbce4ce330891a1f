"""Shows a run in the terminal until it ends. The run itself is another process."""

import time
from contextlib import suppress

from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text
from viz_transformer.training.runs import queue, wording
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import History, Status

POLL_SECONDS = 0.25
LONGEST_SILENCE = 30.0


def follow(run: Run) -> None:
    """Ctrl-C stops the run and keeps what it learned. A second one only stops the waiting."""
    print(Message("runs.started", name=run.name), flush=True)
    try:
        watch(run)
    except KeyboardInterrupt:
        queue.stop(run)
        with suppress(KeyboardInterrupt):
            watch(run)
    summarise(run)


def watch(run: Run) -> None:
    """A line for each new score or state, so that a log file reads as well as a terminal."""
    shown, shown_at = None, 0.0
    while (status := run.status()).active:
        history = run.history()
        news = len(history.scores) if status.state == "training" else wording.state_of(run, status)
        if news != shown or time.monotonic() - shown_at > LONGEST_SILENCE:
            print(*progress(run, status, history), sep="  |  ", flush=True)
            shown, shown_at = news, time.monotonic()
        time.sleep(POLL_SECONDS)


def progress(run: Run, status: Status, history: History) -> list[Text]:
    parts: list[Text] = [wording.state_of(run, status)]
    if status.state == "training" and history.points and history.scores:
        loss = wording.figure("loss", history.points[-1].loss)
        parts.append(Message("runs.score", metric=Message("runs.loss"), value=loss))
        parts.append(wording.headline(run, history.scores[-1]))
    return parts


def summarise(run: Run) -> None:
    status, history = run.status(), run.history()
    print(*status.notes, wording.state_of(run, status), sep="\n")
    for metric, before, after in wording.before_and_after(run, status, history):
        values = {"metric": metric, "before": before, "after": after}
        print(Message("runs.before_after", count=history.held_out, **values))
    if run.model.is_dir():
        print(Message("runs.how_to_open", name=run.name))
    if status.resumable:
        print(Message("runs.how_to_resume", name=run.name))
    if status.state in ("failed", "interrupted"):
        raise InputError("runs.did_not_finish", name=run.name, problem=wording.problem_of(status))
