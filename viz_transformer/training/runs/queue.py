"""The queue that the app and the command line share: runs work one at a time, first come first.

There is no daemon and no list to go stale. The queue is the runs whose workers are alive, and a
waiting worker is a small process that has not yet imported torch.
"""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import psutil
from filelock import FileLock

from viz_transformer.errors import InputError
from viz_transformer.paths import PACKAGE
from viz_transformer.training.examples import Splits
from viz_transformer.training.runs import base_model
from viz_transformer.training.runs.folder import Run, check_name, readable_runs, runs_folder
from viz_transformer.training.runs.records import RunConfig, RunStatus

WORKER = "viz_transformer.training.runs.worker"
LIBRARY_SETTINGS = {  # each library reads its own once, as the process starts
    # oneDNN keeps a kernel for each of the last 1,024 shapes, which comes to gigabytes.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64",
    "LRU_CACHE_CAPACITY": "64",
    # glibc would hand large tensors back to the system, and fault them in again at the next step.
    "MALLOC_MMAP_THRESHOLD_": "1000000000",
    "MALLOC_TRIM_THRESHOLD_": "1000000000",
}

Admission = Callable[[], None]  # raises to refuse; no other run can enter while it decides


class QueuePosition(NamedTuple):
    ahead: int
    seconds: float | None  # the wait for those of the runs ahead that know their time
    is_lower_bound: bool  # some do not know theirs yet


def submit(name: str, config: RunConfig, data: Splits, admit: Admission = lambda: None) -> Run:
    return submit_group({name: config}, data, admit)[0]


def submit_group(configs: Mapping[str, RunConfig], data: Splits, admit: Admission) -> list[Run]:
    """A run for each name. Either all are admitted, or none."""
    with locked():
        admit()
        for name in configs:
            check_name(name)
        runs = [Run.create(name, config, data) for name, config in configs.items()]
        for run in runs:
            launch(run)
    return runs


def can_resume(run: Run, status: RunStatus) -> bool:
    return status.resumable and not base_model.resume_error(run)


def resume(run: Run, admit: Admission = lambda: None) -> None:
    with locked():
        status = run.status()
        if not status.resumable:
            key = "runs.already_active" if status.active else "runs.cannot_resume"
            raise InputError(key, name=run.name)
        if error := base_model.resume_error(run):
            raise InputError("runs.did_not_finish", name=run.name, problem=error)
        admit()
        for each in run.group:
            if can_resume(each, each.status()):
                base_model.ensure_copy(each)
                base_model.ensure_copies_of(each)
                each.stop_flag.unlink(missing_ok=True)
                launch(each)


def stop(run: Run, by_owner: bool = True) -> None:
    """Ask the worker to save a checkpoint and end. It is a file, as Windows has no signals."""
    with locked():
        for each in run.group:
            if each.status().active:
                each.stop_flag.write_bytes(b"owner" if by_owner else b"visitor")


def delete(run: Run) -> None:
    with locked():
        with suppress(InputError, psutil.NoSuchProcess):  # a damaged run can be deleted too
            status = run.status()
            if worker := run.worker(status):
                worker.kill()
                while run.worker(status):
                    time.sleep(0.02)
        base_model.ensure_copies_of(run)
        shutil.rmtree(run.folder)


def active_runs() -> list[tuple[Run, RunStatus]]:
    """The run that is working, then those that wait."""
    active = [(run, status) for run, status in readable_runs().items() if status.active]
    return sorted(active, key=lambda item: (item[1].state == "queued", item[1].queued_at))


def position(run: Run) -> QueuePosition:
    ahead = []
    for other, status in active_runs():
        if other.name == run.name:
            break
        ahead.append(status.seconds_left)
    known = [seconds for seconds in ahead if seconds is not None]
    return QueuePosition(len(ahead), sum(known) if known else None, len(known) < len(ahead))


@contextmanager
def locked() -> Iterator[None]:
    """Held by whichever process adds, changes or deletes a run."""
    try:
        runs_folder().mkdir(parents=True, exist_ok=True)
        with FileLock(runs_folder() / ".queue.lock"):
            yield
    except OSError as error:
        raise InputError("runs.cannot_write", reason=error.strerror) from error


def launch(run: Run) -> None:
    """Start the worker, and return once it has said so in its status."""
    before = run.status().queued_at
    with (run.folder / "worker.log").open("ab") as log:
        process = subprocess.Popen(
            # -P: a random.py in the user's current folder must not stand in for Python's.
            [sys.executable, "-P", "-m", WORKER, "--run", run.name],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=worker_environment(),
            **detached(),
        )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay as a zombie
    while run.status().queued_at == before:
        if process.poll() is not None and run.status().queued_at == before:
            raise InputError("runs.worker_failed", name=run.name)
        time.sleep(0.02)


def worker_environment() -> dict[str, str]:
    this_copy = str(PACKAGE.parent)  # a clone need not be installed
    return {
        **LIBRARY_SETTINGS,
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, [this_copy, os.environ.get("PYTHONPATH")])),
        "PYTHONUTF8": "1",
    }


def detached() -> dict[str, Any]:
    """Popen's arguments for a process that outlives the app, its terminal and Ctrl-C."""
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        return {"creationflags": flags | subprocess.BELOW_NORMAL_PRIORITY_CLASS}
    return {"start_new_session": True}
