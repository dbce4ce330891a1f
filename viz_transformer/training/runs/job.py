"""What every kind of run needs from its worker: when to stop, and a safe way to save its model."""

import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from viz_transformer.strings import Message
from viz_transformer.training.atomic_write import patiently
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import State, Status


class Job(ABC):
    def __init__(
        self, run: Run, status: Status, report: Callable[[State], None], stop: Callable[[], bool]
    ) -> None:
        self.run, self.status, self.report, self.is_asked_to_stop = run, status, report, stop
        self.started = time.monotonic() - status.seconds

    @abstractmethod
    def follow(self) -> State:
        """Do the work, and say how it ended."""

    def seconds_allowed(self) -> float:
        limit = self.run.order.most_seconds
        return float("inf") if limit is None else limit - (time.monotonic() - self.started)

    def must_stop(self) -> bool:
        if self.seconds_allowed() <= 0:
            minutes = (self.run.order.most_seconds or 0) / 60
            self.status.problem = Message("runs.out_of_time", minutes=minutes)
        return self.seconds_allowed() <= 0 or self.is_asked_to_stop()

    def end(self) -> State:
        """Without what only resuming needs, which is four times the model's size."""
        self.report("finished")
        self.run.checkpoint.unlink(missing_ok=True)
        shutil.rmtree(self.run.folder / "base", ignore_errors=True)
        return "finished"

    def save_model(self, write: Callable[[Path], object]) -> None:
        """Beside its place and then renamed, so that half a model is never there to be loaded."""
        model = self.run.model
        new, old = model.with_suffix(".partial"), model.with_suffix(".old")
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            write(new)
            if model.exists():
                patiently(lambda: model.rename(old))
            patiently(lambda: new.rename(model))
        finally:
            for leftover in (new, old):
                shutil.rmtree(leftover, ignore_errors=True)
