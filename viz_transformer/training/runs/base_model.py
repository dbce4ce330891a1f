"""A run's base model: its name, where the worker finds it, and whether it has changed since."""

from contextlib import suppress
from pathlib import Path, PureWindowsPath

from viz_transformer import paths
from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.strings import Message
from viz_transformer.training.runs import base_files, migration
from viz_transformer.training.runs.folder import Run, readable_runs, run_of_model
from viz_transformer.training.runs.records import FROM_SCRATCH


def resolve_name(model: str) -> str:
    """The name to record. A folder gets its full path, since a run may resume from anywhere.

    A name that can be no model is refused here, and not after a wait in the queue.
    """
    if model in FROM_SCRATCH:
        return model
    from viz_transformer.models.loading import hub_id

    if (entry := catalog.find(model)) and entry.inputs != ("text",):
        raise InputError("shrinking.text_only", "model", model=paths.short_name(model))
    folder = base_files.local_folder(model)
    if folder is None:
        return hub_id(model)
    if run := run_of_model(folder):
        return run.name
    return model if model in catalog.shipped_names() else str(folder.absolute())


def is_hub_id(name: str) -> bool:
    """Of the names that a run records, only these have a slash and are no full path."""
    return "/" in name and not PureWindowsPath(name).root


def short_name(run: Run) -> str:
    """Of the base or the preset, without the Hub's owner or the path to a folder."""
    return paths.short_name(run.base_name or run.config.settings.model)


def has_changed(run: Run) -> bool:
    """Whether the base's name now stands for other weights, or for none."""
    if not run.base_name:
        return False
    info, folder = run.base_info(), base_files.local_folder(run.base_name)
    if info and not info.checksum:
        return False  # a Hub id
    if folder is None:
        return bool(info) or not is_hub_id(run.base_name)
    if info is None:
        return not migration.is_unchanged(run, folder)
    return not info.has_weights or info.checksum != base_files.checksum(folder)


def resume_error(run: Run) -> Message | None:
    """Why an unfinished run cannot resume, if the cause is its base."""
    lost = Message("runs.base_lost", model=short_name(run))
    if info := run.base_info():
        is_whole = run.base_copy and (info.has_weights or run.checkpoint.exists())
        return None if is_whole or not info.checksum else lost
    if not has_changed(run):
        return None
    folder = base_files.local_folder(run.base_name)
    return None if migration.substitute(run, folder) or migration.can_restart(run, folder) else lost


def ensure_copy(run: Run) -> None:
    """Give a run of an older format its copy of the base, while that is still there."""
    if run.base_name and run.base_info() is None:
        migration.migrate(run, base_files.local_folder(run.base_name), has_changed(run))


def ensure_copies_of(base: Run) -> None:
    """For the runs that were made from `base`, before it is deleted or trains on."""
    for run, status in readable_runs().items():
        with suppress(InputError):  # a damaged run must not hold up another's deletion
            is_old = (status.active or status.resumable) and run.base_name and not run.base_info()
            folder = base_files.local_folder(run.base_name) if is_old else None
            if folder and run_of_model(folder) == base:
                ensure_copy(run)


def name_or_path(run: Run) -> str | Path:
    """What the worker loads: the run's own copy, or else a Hub id or a preset."""
    ensure_copy(run)
    info, copy = run.base_info(), run.base_copy
    # A hard link changes along with a file that is overwritten in place.
    if resume_error(run) or (info and copy and info.checksum != base_files.checksum(copy)):
        raise InputError("runs.base_lost", model=short_name(run))
    return copy or run.base_name or run.config.settings.model
