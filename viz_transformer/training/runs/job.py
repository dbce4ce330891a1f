"""`Job`, the work of one run: what every kind shares, such as stopping and saving its model."""

import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from viz_transformer.strings import Message
from viz_transformer.training.atomic_write import with_retries
from viz_transformer.training.runs import base_model
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import RunState, RunStatus


class Job(ABC):
    def __init__(self, run: Run, status: RunStatus, stop_requested: Callable[[], bool]) -> None:
        self.run, self.status, self.stop_requested = run, status, stop_requested
        self.started = time.monotonic() - status.seconds
        self.base = base_model.name_or_path(run)

    @abstractmethod
    def execute(self) -> RunState:
        """Do the work, and return the state in which it ended."""

    def report(self, state: RunState) -> None:
        self.status.seconds = time.monotonic() - self.started
        self.run.set_state(self.status, state)

    def seconds_allowed(self) -> float:
        limit = self.run.config.max_seconds
        return float("inf") if limit is None else limit - (time.monotonic() - self.started)

    def should_stop(self) -> bool:
        if self.seconds_allowed() > 0:
            return self.stop_requested()
        minutes = (self.run.config.max_seconds or 0) / 60
        self.status.error = Message("runs.out_of_time", minutes=minutes)
        return True

    def finish(self) -> RunState:
        """Delete what only resuming needs, which is four times the model's size."""
        self.run.set_state(self.status, "finished")
        self.run.checkpoint.unlink(missing_ok=True)
        shutil.rmtree(self.run.folder / "base", ignore_errors=True)
        return "finished"

    def save_model(self, write: Callable[[Path], object]) -> None:
        """An atomic write, to another folder that is then renamed: half a model is never seen."""
        model = self.run.model
        new, old = model.with_suffix(".partial"), model.with_suffix(".old")
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            write(new)
            if model.exists():
                with_retries(lambda: model.rename(old))
            with_retries(lambda: new.rename(model))
        finally:
            for leftover in (new, old):
                shutil.rmtree(leftover, ignore_errors=True)
