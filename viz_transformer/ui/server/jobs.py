"""Background jobs: work that outlasts a request runs in a thread, and the page polls its status.

Downloads, searches, rankings and measurements are such jobs. A training run must outlive the
server, so it is a process instead, with a queue of its own in training/runs/.
"""

import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

from viz_transformer.errors import InputError
from viz_transformer.models.devices import mps_serialised
from viz_transformer.ui.server.quotas import JOBS_AT_ONCE, JOBS_PER_VISITOR

Result = TypeVar("Result")

MAX_RUNNING = 32
FINISHED_KEPT = 64
MAX_IDLE = 90.0  # seconds without a poll; browsers slow a hidden tab's polls to one a minute


class JobCancelled(Exception):
    """Raised inside the work, once the job is no longer wanted."""


@dataclass(frozen=True)
class JobStatus(Generic[Result]):
    """A job at one instant, so that a page never draws it as both running and finished."""

    running: bool
    stopped: bool
    progress: Any  # whatever the work last reported
    error: BaseException | None
    value: Result | None

    def result(self) -> Result | None:
        """None while it runs, and if it was stopped. Raises what the work raised."""
        if self.error:
            raise self.error
        return self.value


class ThreadJob(Generic[Result]):
    def __init__(
        self, work: Callable[["ThreadJob[Result]"], Result], visitor: str | None, max_idle: float
    ) -> None:
        self.visitor, self.max_idle = visitor, max_idle
        self.starter = ""  # who may stop it, where several people watch one job
        self.progress: Any = None
        self.stopped = self.abandoned = False
        self.started = self.polled = time.monotonic()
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

    def check(self) -> None:
        """Cooperative cancellation: the work calls this often, and it raises if nobody waits."""
        if not self.stopped and time.monotonic() - self.polled > self.max_idle:
            self.stopped = self.abandoned = True
        if self.stopped:
            raise JobCancelled

    def report(self, progress: Any) -> None:
        self.progress = progress
        self.check()

    @contextmanager
    def turn(self, slots: threading.Semaphore, timeout: float = math.inf) -> Iterator[bool]:
        """Hold one of the `slots`. False if none came free in time."""
        deadline = time.monotonic() + timeout
        while not (has_turn := slots.acquire(timeout=0.2)) and time.monotonic() < deadline:
            self.check()
        try:
            yield has_turn
        finally:
            if has_turn:
                slots.release()

    def stop(self) -> None:
        self.stopped = True

    @property
    def running(self) -> bool:
        return not self.future.done()

    def poll(self, timeout: float = 0.0) -> JobStatus[Result]:
        """Waits up to `timeout` seconds for the end, so that quick work shows no progress bar."""
        self.polled = time.monotonic()
        done = bool(wait([self.future], timeout).done)
        error = self.future.exception() if done else None
        value = self.future.result() if done and not error else None
        return JobStatus(not done, self.stopped, self.progress, error, value)


class ThreadJobs:
    """All of a server's jobs, by key."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.slots = threading.Semaphore(JOBS_AT_ONCE)
        self.jobs: LRUCache[Hashable, ThreadJob[Any]] = LRUCache(MAX_RUNNING + FINISHED_KEPT)

    def find(self, key: Hashable) -> ThreadJob[Any] | None:
        with self.lock:
            return self.jobs.get(key)

    def start(
        self,
        key: Hashable,
        work: Callable[[ThreadJob[Result]], Result],
        visitor: str | None = None,
        restart: bool = False,
        max_idle: float = MAX_IDLE,
    ) -> ThreadJob[Result]:
        """The job with this key. It starts if there is none, or nobody polled it for `max_idle`.

        `restart` starts one that has ended, too. With a `visitor`, it is subject to quotas: such
        jobs take turns, and a visitor's newest replaces their oldest.
        """

        def in_turn(job: ThreadJob[Result]) -> Result:
            with job.turn(self.slots):
                return work(job)

        with self.lock:
            job = self.jobs.get(key)
            if job and not job.abandoned and (job.running or not restart):
                return job
            if sum(other.running for other in self.jobs.values()) >= MAX_RUNNING:
                raise InputError("errors.busy")
            job = self.jobs[key] = ThreadJob(
                work if visitor is None else in_turn, visitor, max_idle
            )
            if visitor is not None:
                self.limit(visitor)
            return job

    def limit(self, visitor: str) -> None:
        own = {key: job for key, job in self.jobs.items() if job.visitor == visitor}
        active = [key for key, job in own.items() if job.running and not job.stopped]
        for key in sorted(active, key=lambda key: own[key].started)[:-JOBS_PER_VISITOR]:
            self.forget(key)

    def forget(self, key: Hashable) -> None:
        with self.lock:
            if job := self.jobs.pop(key, None):
                job.stop()
