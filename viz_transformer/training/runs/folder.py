"""`Run`, a run's folder, and how runs are found and named. The worker writes, and others read."""

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import psutil

from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.paths import home_folder, short_name
from viz_transformer.training.atomic_write import with_retries
from viz_transformer.training.examples import Splits
from viz_transformer.training.runs import base_files
from viz_transformer.training.runs.records import (
    FROM_SCRATCH,
    BaseModelInfo,
    History,
    Retention,
    RunConfig,
    RunKind,
    RunState,
    RunStatus,
)
from viz_transformer.training.runs.storage import from_json, write_json

# 2 added a second kind of run. 3 adds base/ and base.json, and moves the configuration out of
# run.json, so that an older version can always read that file and say that it is too old.
FORMAT_VERSION = 3
MAX_NAME_LENGTH = 60
NAME = re.compile(rf"\w([\w.-]{{0,{MAX_NAME_LENGTH - 2}}}\w)?")
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def runs_folder() -> Path:
    return home_folder().absolute() / "runs"


@dataclass(frozen=True)
class Run:
    """Its files, besides any that its kind adds:

    run.json              the format's version
    run_config.json       the `RunConfig`, written once
    data.json             the examples, written once
    base/NAME/            a copy of the base model, until the run finishes
    base.json             that model's checksum
    status.json           the worker's state and step
    history.json          the losses, metrics and sample outputs
    retention.json        what a fine-tune has learned and forgotten
    snapshots/STEP.npz    the probe's attention
    checkpoint.pt         weights and optimizer, until the run finishes
    model/                what `vt.load(name)` opens, once it has finished or been stopped
    """

    folder: Path

    @classmethod
    def create(cls, name: str, config: RunConfig, data: Splits) -> Self:
        check_name(name)
        run = cls(runs_folder() / name)
        run.folder.mkdir(parents=True)
        try:
            run.write("data.json", data)
            run.write("run_config.json", config)
            if base := config.kind.base_name(config.settings):
                base_files.copy_into(run.folder, base_files.local_folder(base))
            # Last, since this is the file that makes the folder a run.
            run.write("run.json", {"format_version": FORMAT_VERSION})
        except BaseException:
            shutil.rmtree(run.folder, ignore_errors=True)
            raise
        return run

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def config(self) -> RunConfig:
        return read_config(self, self.created)

    @property
    def kind(self) -> RunKind:
        return self.config.kind

    @property
    def base_name(self) -> str:
        return self.kind.base_name(self.config.settings)

    @property
    def base_copy(self) -> Path | None:
        return next(filter(Path.is_dir, self.folder.glob("base/*")), None)

    def base_info(self) -> BaseModelInfo | None:
        """None for a run from scratch, and for one of an older format."""
        return self.read("base.json") if (self.folder / "base.json").exists() else None

    @property
    def group(self) -> list["Run"]:
        """The run and those that were submitted with it, in the order in which they work."""
        with suppress(InputError):  # another may be deleted, and its name taken again
            names = self.kind.group(self.name)
            runs = [self if name == self.name else find_run(name) for name in names]
            own: dict[str, Any] = {"kind": self.kind, "settings": self.config.settings}
            same_config = all(replace(run.config, **own) == self.config for run in runs)
            if same_config and all(run.kind.group(run.name) == names for run in runs):
                return runs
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

    def status(self) -> RunStatus:
        """The true state, even if the worker had no chance to write it."""
        status = self.read("status.json", RunStatus())
        if status.active and not self.worker(status):
            latest = self.read("status.json", status)  # it may have ended well just now
            if latest.active and latest.pid == status.pid:
                latest.state = "interrupted"
            return latest
        return status

    def set_state(self, status: RunStatus, state: RunState) -> None:
        status.state = state
        self.write("status.json", status)

    def worker(self, status: RunStatus) -> psutil.Process | None:
        """Known by its command line too, since another process may have been given its pid."""
        with suppress(psutil.Error):
            process = psutil.Process(status.pid)
            if status.pid and process.cmdline()[-2:] == ["--run", self.name]:
                return process
        return None

    def read(self, file: str, default: Any = None) -> Any:
        try:
            return from_json(with_retries((self.folder / file).read_bytes))
        except (OSError, ValueError, KeyError, TypeError) as error:
            if isinstance(error, FileNotFoundError) and default is not None:
                return default
            raise InputError("runs.damaged", "run", name=self.name, file=file) from error

    def write(self, file: str, value: object) -> None:
        write_json(self.folder / file, value)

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
        """Whether the owner of a shared server stopped this visitor's run."""
        with suppress(OSError):
            return bool(self.config.visitor) and self.stop_flag.read_bytes() == b"owner"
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


@lru_cache(1000)
def read_config(run: Run, created: float) -> RunConfig:
    """Cached, since the model picker asks on every request. A reused name has another time."""
    match run.read("run.json"):
        case {"format_version": 1, "order": config}:
            return config
        case {"format_version": 2, "order": config}:
            return replace(config, kind=run.read("shrinking.json") or config.kind)
        case {"format_version": 3}:
            return run.read("run_config.json")
    raise InputError("runs.other_version", "run", name=run.name)


def all_runs() -> list[Run]:
    """Newest first."""
    runs = [Run(marker.parent) for marker in runs_folder().glob("*/run.json")]
    return sorted(runs, key=lambda run: -run.created)


def readable_runs() -> dict[Run, RunStatus]:
    """Leaves out damaged folders, so that one holds up neither the queue nor the page."""
    runs = {}
    for run in all_runs():
        with suppress(InputError):
            if run.config:
                runs[run] = run.status()
    return runs


def find_run(name: str) -> Run:
    if NAME.fullmatch(name) and (runs_folder() / name).is_dir():
        return Run(runs_folder() / name)
    raise InputError("runs.no_such_run", "run", name=name[:MAX_NAME_LENGTH])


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
        raise InputError("runs.bad_name", "name", name=name[:80], limit=MAX_NAME_LENGTH)
    if name.casefold() in taken_names():
        raise InputError("runs.name_taken", "name", name=name, free=unique_name(name))


def unique_name(text: str) -> str:
    """The text as a valid name, with a number after it if that name is taken."""
    stem = re.sub(r"\W+", "-", text)[: MAX_NAME_LENGTH - 10].strip("-") or "run"
    name, number, taken = stem, 1, taken_names()
    while name.casefold() in taken or WINDOWS_DEVICES.fullmatch(name):
        number += 1
        name = f"{stem}-{number}"
    return name
