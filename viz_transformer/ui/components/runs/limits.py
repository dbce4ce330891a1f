"""Quotas on the runs of a shared server's visitors. The owner has none."""

import time
from contextlib import suppress
from dataclasses import replace

from viz_transformer.data.files.base import MAX_BYTES
from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.strings import Message
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.folder import Run, readable_runs
from viz_transformer.training.runs.records import RunConfig, RunStatus
from viz_transformer.training.settings import Settings
from viz_transformer.ui.components.runs.archives import delete_archive
from viz_transformer.ui.context import RequestContext

PRESETS = ("tiny", "small")
MINUTES = 10
DATA_BYTES = 2_000_000
BATCH_SIZE = 64
STUDENT_LAYERS, STUDENT_WIDTH = 3, 128  # as in the larger of the presets
BACK_TRANSLATIONS = 2000  # in all: they are made before training, and Stop must wait for them
RUNS_KEPT = 3
HOURS_KEPT = 24
MAX_QUEUED = 40
DISK_BYTES = 10_000_000_000  # for all visitors together
COPIES = 5  # of a model's weights on disk at once: two checkpoints of three, or one and the model


def description() -> Message:
    limits = {"minutes": MINUTES, "runs": RUNS_KEPT, "hours": HOURS_KEPT}
    return Message("train.limits", megabytes=DATA_BYTES / 1e6, **limits)


def data_bytes(context: RequestContext) -> int:
    return MAX_BYTES if context.is_owner else DATA_BYTES


def apply_to(
    context: RequestContext, config: RunConfig, is_large_model: bool, runs: int = 1
) -> RunConfig:
    """Check a new run, and add its visitor and time limit, which a group of `runs` shares."""
    if context.is_owner:
        return config
    if len(context.visitor) < 8:  # all who send no name would share their runs
        raise InputError("train.no_visitor")
    # A batch that is chosen automatically holds a bounded number of tokens.
    if (config.settings.batch_size or 0) > (0 if is_large_model else BATCH_SIZE):
        raise InputError("train.batch_limit", "batch_size", limit=BATCH_SIZE)
    shape = config.settings.network
    if shape.get("layers", 0) > STUDENT_LAYERS or shape.get("d_model", 0) > STUDENT_WIDTH:
        raise InputError("shrinking.student_limit", layers=STUDENT_LAYERS, width=STUDENT_WIDTH)
    return replace(config, visitor=context.run_owner.mark, max_seconds=60 * MINUTES / runs)


def check_augmentation(context: RequestContext, settings: Settings, examples: int) -> None:
    if not context.is_owner and settings.back_translations * examples > BACK_TRANSLATIONS:
        raise InputError("train.paraphrase_limit", "back_translations", limit=BACK_TRANSLATIONS)


def check_admission(context: RequestContext, new: int = 1) -> None:
    """Refuse so many `new` runs, or with 0 the resuming of one, if there is no room now."""
    if context.is_owner:
        return
    runs = visitors_runs()
    own = [status for run, status in runs.items() if context.run_owner.owns(run)]
    if any(status.active for status in own):
        raise InputError("train.one_at_a_time")
    if new and len(own) + new > RUNS_KEPT:
        key = "train.too_many_runs" if new == 1 else "shrinking.room_for_two"
        raise InputError(key, limit=RUNS_KEPT)
    if sum(status.active for status in runs.values()) >= MAX_QUEUED:
        raise InputError("train.queue_full")
    if sum(map(disk_needed, runs, runs.values())) >= DISK_BYTES:
        raise InputError("train.no_room")


def disk_needed(run: Run, status: RunStatus) -> int:
    entry = catalog.find(run.config.settings.model)
    return max(run.nbytes, COPIES * entry.download_bytes if entry and status.active else 0)


def visitors_runs() -> dict[Run, RunStatus]:
    return {run: status for run, status in readable_runs().items() if run.config.visitor}


def delete_expired() -> None:
    for run, status in visitors_runs().items():
        if not status.active and time.time() - run.created > 3600 * HOURS_KEPT:
            delete_archive(run)
            with suppress(InputError):  # another request was quicker
                queue.delete(run)
