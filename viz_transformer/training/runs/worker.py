"""The worker, a run's own process: it waits for its turn, executes the job and records the end."""

import errno
import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from viz_transformer.errors import InputError, is_out_of_memory
from viz_transformer.strings import Message
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.folder import Run, find_run, runs_folder
from viz_transformer.training.runs.records import RunState

POLL_SECONDS = 0.3
NICENESS = 10
RESERVE_BYTES = 200_000


class Worker:
    def __init__(self, run: Run) -> None:
        self.run, self.status = run, run.status()
        self.signalled = False

    def work(self) -> None:
        self.status.pid, self.status.queued_at, self.status.error = os.getpid(), time.time(), None
        self.run.set_state(self.status, "queued")
        reserve = self.run.folder / "reserve"
        try:
            reserve.write_bytes(os.urandom(RESERVE_BYTES))  # room to say that the disk is full
            with self.turn() as has_turn:
                state = self.execute() if has_turn else "stopped"
        except Exception as error:
            state, self.status.error = "failed", error_message(error)
            logging.exception("The run failed")
        reserve.unlink(missing_ok=True)
        self.run.set_state(self.status, state)

    def execute(self) -> RunState:
        self.run.set_state(self.status, "preparing")
        lower_priority()  # before torch starts threads, which inherit it
        return self.run.kind.job_class()(self.run, self.status, self.stop_requested).execute()

    def stop_requested(self) -> bool:
        return self.signalled or self.run.stop_flag.exists() or not self.run.folder.exists()

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """False if the run is stopped first. The system frees the lock of a killed worker."""
        lock = FileLock(runs_folder() / ".training.lock")
        while not self.stop_requested():
            with suppress(Timeout):
                lock.acquire(blocking=False)
            if lock.is_locked and not queue.position(self.run).ahead:
                break
            lock.release()
            time.sleep(POLL_SECONDS)
        try:
            yield lock.is_locked
        finally:
            lock.release()


def lower_priority() -> None:
    """So that the app stays quick. On Windows the process was started with a low priority."""
    niceness = int(os.environ.get("VIZ_TRANSFORMER_NICENESS", NICENESS))
    if sys.platform != "win32" and niceness > 0:
        os.nice(niceness)
    if sys.platform == "linux" and niceness > 0:
        with suppress(OSError):
            # The worker's core then counts as free, or the app's threads would crowd onto the rest.
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
            # Linux first shares time between sessions, and the worker is a session of its own.
            Path("/proc/self/autogroup").write_text(str(niceness), encoding="ascii")


def error_message(error: Exception) -> Message:
    if isinstance(error, InputError):
        return error.message
    if is_out_of_memory(error):
        return Message("runs.out_of_memory")
    says_full = "no space left" in str(error).lower()  # safetensors gives no errno
    if says_full or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
        return Message("runs.disk_full")
    if isinstance(error, OSError) and error.strerror:
        return Message("runs.cannot_write", reason=error.strerror)
    return Message("runs.crashed", kind=type(error).__name__)


if __name__ == "__main__":
    worker = Worker(find_run(sys.argv[-1]))
    for number in (signal.SIGINT, signal.SIGTERM):  # as when the computer shuts down
        signal.signal(number, lambda *_: setattr(worker, "signalled", True))
    worker.work()
