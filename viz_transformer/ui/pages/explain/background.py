"""Computes a result in a background job, with a progress bar and a Stop button meanwhile."""

import weakref
from collections.abc import Callable, Generator, Hashable
from typing import TypeVar

from viz_transformer.explain import result as explain
from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.blocks import Block, Button, Group, Paragraph, Progress
from viz_transformer.ui.context import RequestContext
from viz_transformer.views.export.results import result_csv

Value = TypeVar("Value")

PATIENCE = 0.6  # seconds; quicker work shows no progress bar
ABANDON_AFTER = 5.0  # seconds without a poll, as when the user has moved on to another text
STOP, RESTART = "stop explaining", "explain again"


def computed(
    context: RequestContext,
    source: object,
    key: Hashable,
    label: Text,
    work: Callable[[explain.Progress], Value],
    max_idle: float = ABANDON_AFTER,
    patience: float = PATIENCE,
) -> Generator[Block, None, Value | None]:
    """`value = yield from computed(…)`. It is None while the work runs, and once it is stopped.

    `source` is the trace or model that the work is about, and `key` holds its other settings.
    """
    job = context.start_job(
        (context.visitor, "explain", weakref.ref(source), key),
        lambda job: work(lambda *done: job.report(done)),
        restart=context.action == f"{RESTART} {label}",
        max_idle=max_idle,
    )
    if context.action == STOP:
        job.stop()
    status = job.poll(patience)
    if (value := status.result()) is not None:
        return value
    if status.running and not status.stopped:
        done, total = status.progress or (0, 0)
        stop = Button(Message("explain.stop"), action=STOP)
        yield Group("card row", [Progress(label, done / total if total else None, 0.05), stop])
    else:
        again = Button(Message("explain.restart"), action=f"{RESTART} {label}")
        yield Group("card row", [Paragraph(Message("explain.stopped"), "notice"), again])
    return None


def offer_csv(context: RequestContext, result: explain.Result, name: str) -> None:
    """Adds the result's numbers to the Share menu."""
    action = f"download {name}"
    context.files[action] = f"{name}.csv"
    if context.action == action:
        context.send_file(f"{name}.csv", result_csv(result))
