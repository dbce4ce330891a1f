"""The process of one run: wait for its turn, train, and say how it ended."""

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

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.folder import Run, find_run, runs_folder
from viz_transformer.training.runs.records import State
from viz_transformer.training.runs.storage import write_json

POLL_SECONDS = 0.3
NICENESS = 10
RESERVE_BYTES = 200_000


class Worker:
    def __init__(self, run: Run) -> None:
        self.run, self.status = run, run.status()
        self.signalled = False

    def work(self) -> None:
        self.status.pid, self.status.queued_at, self.status.problem = os.getpid(), time.time(), None
        self.report("queued")
        reserve = self.run.folder / "reserve"
        try:
            reserve.write_bytes(os.urandom(RESERVE_BYTES))  # room to say that the disk is full
            with self.turn() as has_turn:
                ending = self.train() if has_turn else "stopped"
        except Exception as error:
            ending, self.status.problem = "failed", explained(error)
            logging.exception("The run failed")
        reserve.unlink(missing_ok=True)
        self.report(ending)

    def train(self) -> State:
        self.report("preparing")
        give_way()  # before torch starts threads, which inherit it
        arguments = self.run, self.status, self.report, self.is_asked_to_stop
        if wish := self.run.shrinking:
            from viz_transformer.training.shrinking.jobs import COURSES

            return COURSES[wish.method](wish, *arguments).follow()
        from viz_transformer.training.runs.training_job import TrainingJob

        return TrainingJob(*arguments).follow()

    def report(self, state: State) -> None:
        self.status.state = state
        write_json(self.run.folder / "status.json", self.status)

    def is_asked_to_stop(self) -> bool:
        return self.signalled or self.run.stop_flag.exists() or not self.run.folder.exists()

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """False if the run is stopped first. The system frees the lock of a killed worker."""
        lock = FileLock(runs_folder() / ".training.lock")
        while not self.is_asked_to_stop():
            with suppress(Timeout):
                lock.acquire(blocking=False)
            if lock.is_locked and not queue.place(self.run).ahead:
                break
            lock.release()
            time.sleep(POLL_SECONDS)
        try:
            yield lock.is_locked
        finally:
            lock.release()


def give_way() -> None:
    """Lower this process's priority. On Windows it was started with a low one."""
    niceness = int(os.environ.get("VIZ_TRANSFORMER_NICENESS", NICENESS))
    if sys.platform != "win32" and niceness > 0:
        os.nice(niceness)
    if sys.platform == "linux" and niceness > 0:
        with suppress(OSError):
            # The worker's core then counts as free, or the app's threads would crowd onto the rest.
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
            # Linux first shares time between sessions, and the worker is a session of its own.
            Path("/proc/self/autogroup").write_text(str(niceness), encoding="ascii")


def explained(error: Exception) -> Message:
    """Libraries written in C++ and Rust name the cause only in their error's text."""
    text = str(error).lower()
    if isinstance(error, InputError):
        return error.message
    if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
        return Message("runs.out_of_memory")
    if getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT) or "no space left" in text:
        return Message("runs.disk_full")
    if isinstance(error, OSError) and error.strerror:
        return Message("runs.cannot_write", reason=error.strerror)
    return Message("runs.crashed", kind=type(error).__name__)


def main(name: str) -> None:
    worker = Worker(find_run(name))
    for number in (signal.SIGINT, signal.SIGTERM):  # as when the computer shuts down
        signal.signal(number, lambda *_: setattr(worker, "signalled", True))
    worker.work()


if __name__ == "__main__":
    main(sys.argv[-1])
