"""The model that a run starts from: where the worker finds it, and what has become of it since."""

from contextlib import suppress
from pathlib import Path, PureWindowsPath

from viz_transformer import paths
from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.runs import base_files, migration
from viz_transformer.training.runs.folder import Run, readable_runs, run_of_model


def has_changed(run: Run) -> bool:
    """Whether the base's name now stands for other weights, or for none."""
    if not run.base_name:
        return False
    record, folder = run.base(), base_files.local_base(run.base_name)
    if record and not record.checksum:
        return False  # a Hub id
    if folder is None:
        return bool(record) or not is_hub_id(run.base_name)
    if record is None:
        return not migration.is_as_it_was(run, folder)
    return not record.has_weights or record.checksum != base_files.checksum(folder)


def is_hub_id(name: str) -> bool:
    """Of the names that a run records, only these have a slash and are no full path."""
    return "/" in name and not PureWindowsPath(name).root


def obstacle(run: Run) -> Message | None:
    """Why an unfinished run cannot go on, if the cause is its base."""
    if record := run.base():
        is_whole = run.base_copy and (record.has_weights or run.checkpoint.exists())
        return None if is_whole or not record.checksum else lost(run)
    if not has_changed(run):
        return None
    folder = base_files.local_base(run.base_name)
    can_go_on = migration.stand_in(run, folder) or migration.can_start_over(run, folder)
    return None if can_go_on else lost(run)


def lost(run: Run) -> Message:
    return Message("runs.base_lost", model=short_name(run))


def short_name(run: Run) -> str:
    """Of the base or the preset, without the Hub's owner or the path to a folder."""
    return paths.short_name(run.base_name or run.order.settings.model)


def secure(run: Run) -> None:
    """Let a run of an older format keep its base, while that is still there."""
    if run.base_name and run.base() is None:
        migration.migrate(run, base_files.local_base(run.base_name), has_changed(run))


def secure_runs_made_from(base: Run) -> None:
    """Before `base` is deleted or trains on."""
    for run, status in readable_runs().items():
        with suppress(InputError):  # a damaged run must not hold up another's deletion
            is_old = (status.active or status.resumable) and run.base_name and not run.base()
            folder = base_files.local_base(run.base_name) if is_old else None
            if folder and run_of_model(folder) == base:
                secure(run)


def source(run: Run) -> str | Path:
    """What the worker loads: the run's own copy, or else a Hub id or a preset."""
    secure(run)
    record, copy = run.base(), run.base_copy
    # A hard link shares the fate of a file that is overwritten in place.
    if obstacle(run) or (record and copy and record.checksum != base_files.checksum(copy)):
        raise InputError("runs.base_lost", model=short_name(run))
    return copy or run.base_name or run.order.settings.model
