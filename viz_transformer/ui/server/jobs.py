"""Work that takes longer than a request. It runs in a thread while the page polls for progress."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

from viz_transformer.errors import InputError
from viz_transformer.models.devices import mps_serialised

Result = TypeVar("Result")

MOST_RUNNING = 32
FINISHED_KEPT = 64
ABANDONED_AFTER = 90.0  # seconds without a poll; browsers slow a hidden tab's to one a minute


class JobCancelled(Exception):
    """Raised inside the work by `ThreadJob.report`, once the job is no longer wanted."""


class ThreadJob(Generic[Result]):
    def __init__(self, work: Callable[["ThreadJob[Result]"], Result], needs_watching: bool) -> None:
        self.progress: Any = None  # whatever the work last reported
        self.stopped = False
        self.starter = ""  # the visitor who may stop it, where several watch one job
        self.needs_watching, self.watched = needs_watching, time.monotonic()
        self.future: Future[Result | None] = Future()
        # Not a pool's thread: those would keep the process alive after Ctrl-C.
        threading.Thread(target=self.run, args=(work,), daemon=True).start()

    @mps_serialised()
    def run(self, work: Callable[["ThreadJob[Result]"], Result]) -> None:
        try:
            self.future.set_result(work(self))
        except JobCancelled:
            self.future.set_result(None)
        except Exception as error:
            self.future.set_exception(error)

    def report(self, progress: Any) -> None:
        self.progress = progress
        if self.needs_watching and time.monotonic() - self.watched > ABANDONED_AFTER:
            self.stop()
        if self.stopped:
            raise JobCancelled

    def stop(self) -> None:
        self.stopped = True

    @property
    def running(self) -> bool:
        return not self.future.done()

    def result(self, patience: float = 0.0) -> Result | None:
        """None while it runs, and if it was stopped. Raises what the work raised."""
        self.watched = time.monotonic()
        finished, _ = wait([self.future], patience)
        return self.future.result() if finished else None


class ThreadJobs:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.jobs: LRUCache[Hashable, ThreadJob[Any]] = LRUCache(MOST_RUNNING + FINISHED_KEPT)

    def find(self, key: Hashable) -> ThreadJob[Any] | None:
        with self.lock:
            return self.jobs.get(key)

    def start(
        self,
        key: Hashable,
        work: Callable[[ThreadJob[Result]], Result],
        needs_watching: bool = True,
    ) -> ThreadJob[Result]:
        """Start `work`, unless a job with this key is running."""
        with self.lock:
            job = self.jobs.get(key)
            if job is None or not job.running:
                if sum(other.running for other in self.jobs.values()) >= MOST_RUNNING:
                    raise InputError("errors.busy")
                job = self.jobs[key] = ThreadJob(work, needs_watching)
            return job

    def forget(self, key: Hashable) -> None:
        with self.lock:
            if job := self.jobs.pop(key, None):
                job.stop()
