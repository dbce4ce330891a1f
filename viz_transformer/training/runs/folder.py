"""A run's folder. The worker writes it, and the app and the command line read it."""

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import psutil

from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.paths import home_folder, short_name
from viz_transformer.training.atomic_write import patiently
from viz_transformer.training.examples import Splits
from viz_transformer.training.runs import base_files
from viz_transformer.training.runs.records import (
    Base,
    Findings,
    History,
    Order,
    Retention,
    Shrinking,
    Status,
)
from viz_transformer.training.runs.storage import from_json, write_json

# 2 added shrinking.json. 3 adds base/ and base.json, and moves the order out of run.json, so that
# an older version can always read that file and say that it is too old.
FORMAT_VERSION = 3
LONGEST_NAME = 60
NAME = re.compile(rf"\w([\w.-]{{0,{LONGEST_NAME - 2}}}\w)?")
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
FROM_SCRATCH = ("tiny", "small", "base", "bert-base", "lstm")  # importing nn's would load torch


def runs_folder() -> Path:
    return home_folder().absolute() / "runs"


@dataclass(frozen=True)
class Run:
    """Its files:

    run.json              the format's version
    order.json            the order, and what to prune, quantise or distil, written once
    data.json             the examples, written once
    base/NAME/            a copy of the model that it starts from, until the run finishes
    base.json             that model's checksum
    findings.json         what a run that shrinks a model has measured
    status.json           where the worker is
    history.json          the curves, scores and sample outputs
    retention.json        what a fine-tune has learnt and forgotten
    snapshots/STEP.npz    the probe's attention
    checkpoint.pt         weights and optimizer, until the run finishes
    model/                what `vt.load(name)` opens, once it has finished or been stopped
    """

    folder: Path

    @classmethod
    def create(
        cls, name: str, order: Order, data: Splits, shrinking: Shrinking | None = None
    ) -> Self:
        check_name(name)
        run = cls(runs_folder() / name)
        run.folder.mkdir(parents=True)
        try:
            write_json(run.folder / "data.json", data)
            write_json(run.folder / "order.json", {"order": order, "shrinking": shrinking})
            if base := base_of(order, shrinking):
                base_files.keep(base_files.local_base(base), run.folder)
            # Last, since this is the file that makes the folder a run.
            write_json(run.folder / "run.json", {"format_version": FORMAT_VERSION})
        except BaseException:
            shutil.rmtree(run.folder, ignore_errors=True)
            raise
        return run

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def order(self) -> Order:
        return stored_order(self, self.created)[0]

    @property
    def shrinking(self) -> Shrinking | None:
        return stored_order(self, self.created)[1]

    @property
    def format_version(self) -> int:
        return int(self.read("run.json")["format_version"])

    @property
    def trains(self) -> bool:
        return self.shrinking is None or self.shrinking.method == "distil"

    @property
    def base_name(self) -> str:
        return base_of(self.order, self.shrinking)

    @property
    def base_copy(self) -> Path | None:
        return next(filter(Path.is_dir, self.folder.glob("base/*")), None)

    def base(self) -> Base | None:
        """None for a run from scratch, and for one of an older format."""
        return self.read("base.json") if (self.folder / "base.json").exists() else None

    @property
    def together(self) -> list["Run"]:
        """The run and any twin of it, in the order in which they train."""
        with suppress(InputError):  # the twin may be deleted, and its name taken again
            if (wish := self.shrinking) and wish.twin:
                twin = find_run(wish.twin)
                is_twin = twin.shrinking and twin.shrinking.twin == self.name
                if is_twin and twin.order == self.order:
                    return [twin, self] if wish.weight else [self, twin]
        return [self]

    @property
    def created(self) -> float:
        try:
            return (self.folder / "run.json").stat().st_mtime
        except OSError:  # deleted meanwhile
            return 0.0

    def data(self) -> Splits:
        return self.read("data.json")

    def history(self) -> History:
        return self.read("history.json", History())

    def retention(self) -> Retention:
        return self.read("retention.json", Retention())

    def findings(self) -> Findings:
        return self.read("findings.json", Findings())

    def status(self) -> Status:
        """The true state, even if the worker had no chance to write it."""
        status = self.read("status.json", Status())
        if status.active and not self.worker(status):
            latest = self.read("status.json", status)  # it may have ended well just now
            if latest.active and latest.pid == status.pid:
                latest.state = "interrupted"
            return latest
        return status

    def worker(self, status: Status) -> psutil.Process | None:
        """Known by its command line too, since another process may have been given its number."""
        with suppress(psutil.Error):
            process = psutil.Process(status.pid)
            if status.pid and process.cmdline()[-2:] == ["--run", self.name]:
                return process
        return None

    def read(self, file: str, missing: Any = None) -> Any:
        try:
            return from_json(patiently((self.folder / file).read_bytes))
        except (OSError, ValueError, KeyError, TypeError) as error:
            if isinstance(error, FileNotFoundError) and missing is not None:
                return missing
            raise InputError("runs.damaged", "run", name=self.name, file=file) from error

    def snapshot(self, step: int) -> Path:
        return self.folder / "snapshots" / f"{step}.npz"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.pt"

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def stop_flag(self) -> Path:
        return self.folder / "stop"

    @property
    def was_stopped_by_owner(self) -> bool:
        """Of a shared server, if the run is a visitor's."""
        with suppress(OSError):
            return bool(self.order.visitor) and self.stop_flag.read_bytes() == b"owner"
        return False

    @property
    def published_flag(self) -> Path:
        """While it exists, every visitor of a shared server may see the run and use its model."""
        return self.folder / "published"

    @property
    def nbytes(self) -> int:
        total = 0
        for file in self.folder.rglob("*"):
            with suppress(OSError):  # the worker may have just replaced it
                total += file.stat().st_size
        return total


def base_of(order: Order, shrinking: Shrinking | None) -> str:
    """The model that is fine-tuned or shrunk. Empty for a run from scratch."""
    name = shrinking.original if shrinking else order.settings.model
    return "" if name in FROM_SCRATCH else name


@lru_cache(1000)
def stored_order(run: Run, created: float) -> tuple[Order, Shrinking | None]:
    """Cached, since the model picker asks on every request. A reused name has another time."""
    match run.read("run.json"):
        case {"format_version": 1, "order": order}:
            return order, None
        case {"format_version": 2, "order": order}:
            return order, run.read("shrinking.json")
        case {"format_version": 3}:
            stored = run.read("order.json")
            return stored["order"], stored["shrinking"]
    raise InputError("runs.other_version", "run", name=run.name)


def all_runs() -> list[Run]:
    """Newest first."""
    runs = [Run(marker.parent) for marker in runs_folder().glob("*/run.json")]
    return sorted(runs, key=lambda run: -run.created)


def readable_runs() -> dict[Run, Status]:
    """So that one damaged folder holds up neither the queue nor the page."""
    runs = {}
    for run in all_runs():
        with suppress(InputError):
            if run.order:
                runs[run] = run.status()
    return runs


def find_run(name: str) -> Run:
    if NAME.fullmatch(name) and (runs_folder() / name).is_dir():
        return Run(runs_folder() / name)
    raise InputError("runs.no_such_run", "run", name=name[:LONGEST_NAME])


def run_of_model(folder: Path) -> Run | None:
    """The run whose model is in this folder, if there is one."""
    run = Run(runs_folder() / folder.resolve().parent.name)
    return run if run.model.resolve() == folder.resolve() and run.created else None


def taken_names() -> set[str]:
    """In lower case, since on Windows and macOS Dates and dates are one folder."""
    models = [short_name(entry.name) for entry in (*catalog.SHIPPED, *catalog.entries())]
    runs = [folder.name for folder in runs_folder().glob("*")]
    return {name.casefold() for name in (*models, *catalog.shipped_names(), *FROM_SCRATCH, *runs)}


def check_name(name: str) -> None:
    if not NAME.fullmatch(name) or WINDOWS_DEVICES.fullmatch(name):
        raise InputError("runs.bad_name", "name", name=name[:80], limit=LONGEST_NAME)
    if name.casefold() in taken_names():
        raise InputError("runs.name_taken", "name", name=name, free=free_name(name))


def free_name(wish: str) -> str:
    """The wish as a valid name, with a number after it if it is taken."""
    stem = re.sub(r"\W+", "-", wish)[: LONGEST_NAME - 10].strip("-") or "run"
    name, number, taken = stem, 1, taken_names()
    while name.casefold() in taken or WINDOWS_DEVICES.fullmatch(name):
        number += 1
        name = f"{stem}-{number}"
    return name
