"""Prints a run's progress and results in the terminal. The run itself is another process."""

import time
from collections.abc import Sequence
from contextlib import suppress

from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS
from viz_transformer.training.runs import messages, queue, untrained_baseline
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import History, RunStatus
from viz_transformer.training.shrinking import report
from viz_transformer.training.shrinking.records import compression_of, read_results

POLL_SECONDS = 0.25
MAX_SILENCE = 30.0


def follow(run: Run, detach: bool = False) -> None:
    """Ctrl-C stops the run and keeps what it learned. A second one only stops the waiting."""
    if detach:
        print(Message("runs.detached", name=run.name))
        return
    print(
        Message("runs.started" if run.kind.trains else "shrinking.started", name=run.name),
        flush=True,
    )
    try:
        watch(run)
    except KeyboardInterrupt:
        queue.stop(run)
        with suppress(KeyboardInterrupt):
            watch(run)
    print_summary(run)


def watch(run: Run) -> None:
    for each in run.group:
        if len(run.group) > 1:
            print(f"{each.name}: {messages.origin(each)}", flush=True)
        watch_one(each)


def watch_one(run: Run) -> None:
    """A line for each new score or state, so that a log file reads as well as a terminal."""
    shown, shown_at = None, 0.0
    while (status := run.status()).active:
        history = run.history()
        is_training = status.state == "training" and run.kind.trains
        news = len(history.evals) if is_training else messages.state(run, status)
        if news != shown or time.monotonic() - shown_at > MAX_SILENCE:
            print(*progress_line(run, status, history), sep="  |  ", flush=True)
            shown, shown_at = news, time.monotonic()
        time.sleep(POLL_SECONDS)


def progress_line(run: Run, status: RunStatus, history: History) -> list[Text]:
    parts: list[Text] = [messages.state(run, status)]
    if status.state == "training" and history.logs and history.evals:
        loss = messages.format_metric("loss", history.logs[-1].loss)
        parts.append(Message("runs.score", metric=Message("runs.loss"), value=loss))
        parts.append(messages.main_score(run, history.evals[-1].metrics))
    return parts


def print_results(run: Run) -> None:
    results = read_results(run)
    if results.stages:
        print_table(*report.stages_table(results))
    if results.benchmarks:
        print_table(*report.benchmark_table(run, results))
        notes = (*report.method_notes(run, results), *run.config.notes)
        print("", *report.conclusions(run, results), "", *notes, sep="\n")


def print_table(header: Sequence[Text], rows: Sequence[Sequence[Text]]) -> None:
    from tabulate import tabulate

    cells = [list(map(str, row)) for row in (header, *rows)]
    print("", tabulate(cells, "firstrow", disable_numparse=True, stralign="right"), sep="\n")


def print_summary(run: Run) -> None:
    status, history = run.status(), run.history()
    print(*status.notes, messages.state(run, status), sep="\n")
    for line in messages.score_lines(run, status, history):
        print(line)
    for retention in messages.retention_reports(run):
        print(retention.summary)
        for sample, before, after, _ in retention.changes:
            old, new = (str(TASKS[run.config.task].readable(each)) for each in (before, after))
            print(f"  {sample.text!r}: {old!r} → {new!r}")
    if comparison := untrained_baseline.comparison(run):
        print(comparison)
    if compression_of(run):
        print_results(run)
    if run.model.is_dir():
        print(Message("runs.how_to_open", name=run.name))
    if queue.can_resume(run, status):
        print(Message("runs.how_to_resume", name=run.name))
    if status.state in ("failed", "interrupted"):
        problem = messages.error(run, status)
        raise InputError("runs.did_not_finish", name=run.name, problem=problem)
