"""A measurement as a background job: started by a click, and one at a time on the server."""

import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from viz_transformer.errors import InputError, is_out_of_memory
from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Block, Button, Paragraph, Progress
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.server.jobs import ThreadJob

POLL_SECONDS = 1.0  # seldom, since each redrawing competes with what is being timed
HANDOVER_SECONDS = 5.0  # for a measurement that was just stopped to end its last call
VISITOR_SECONDS = 20.0
NOISE = 1.1  # times that differ by less are called alike
TABS = ("lengths", "cache")

logger = logging.getLogger(__name__)
slot = threading.Semaphore()  # two at once would time each other

# Yields its result so far. It calls its argument often, which raises once it is no longer wanted.
Work = Callable[[Callable[[], None]], Iterator[Any]]


@dataclass(frozen=True)
class Measurement:
    """A visitor's latest on one tab, which may have been made with other settings."""

    settings: Any = None
    result: Any = None
    running: bool = False
    stopped: bool = False
    error: Message | None = None

    def controls(self, share: float | None) -> list[Block | None]:
        if self.running:
            label = Message("efficiency.stopping" if self.stopped else "efficiency.measuring")
            stop = Button(Message("decoding.stop"), action="stop", disabled=self.stopped)
            return [stop, Progress(label, share, POLL_SECONDS)]
        label = Message("efficiency.again" if self.result else "efficiency.measure")
        return [
            Button(label, action="measure", style="primary"),
            Button(Message("efficiency.save_csv"), action="csv") if self.result else None,
            Paragraph(Message("efficiency.stopped"), "hint") if self.stopped else None,
            Paragraph(self.error, "notice") if self.error else None,
        ]


def read_measurement(
    context: RequestContext, tab: str, settings: Any, work: Work, subject: object = None
) -> Measurement:
    """Handle the Measure and Stop buttons, and return the measurement so far.

    A result stays on screen when the `settings` change, but not when the `subject` does.
    """
    jobs, key = context.server.jobs, ("efficiency", tab, context.visitor)

    def run(job: ThreadJob[None]) -> None:
        job.report((subject, settings, None))
        with job.turn(slot, HANDOVER_SECONDS) as has_turn:
            if not has_turn:
                raise InputError("efficiency.busy")
            for result in work(job.check):
                job.report((subject, settings, result))

    if context.action == "measure":
        for other in (jobs.find(("efficiency", name, context.visitor)) for name in TABS):
            if other and other.running:
                other.stop()
        jobs.forget(key)
        context.start_job(key, run)
    if (job := jobs.find(key)) is None:
        return Measurement()
    same_subject = not job.progress or job.progress[0] == subject
    if job.running and (context.action == "stop" or not same_subject):
        job.stop()
    if not same_subject:
        return Measurement()
    status = job.poll()
    _, measured_with, result = status.progress or (subject, settings, None)
    error = error_message(status.error) if status.error else None
    return Measurement(measured_with, result, status.running, status.stopped, error)


def error_message(error: BaseException) -> Message:
    """Shown beside the Measure button, so that the results so far stay on screen."""
    if isinstance(error, InputError):
        return error.message
    if is_out_of_memory(error):  # another program took what had been free
        return Message("efficiency.out_of_memory")
    logger.error("A measurement failed", exc_info=error)
    return Message("errors.unexpected", kind=type(error).__name__)


def device_name(device: torch.device) -> Message | str:
    if device.type == "cpu":
        return Message("efficiency.cpu", threads=torch.get_num_threads())
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()
