"""The memory budget of loaded models: a share of the machine's RAM, or of its container's."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

from viz_transformer.errors import InputError

MEMORY_ENV = "VIZ_TRANSFORMER_MODEL_GB"
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # by controller: v2, and v1


def model_memory(total: int | None = None) -> int:
    """Half of the RAM, or of a GPU's `total`, in bytes. The rest is for traces and for others."""
    if chosen := os.environ.get(MEMORY_ENV):
        try:
            return int(float(chosen) * 1e9)
        except (ValueError, OverflowError) as error:
            raise InputError("hub.bad_memory_setting", setting=MEMORY_ENV, value=chosen) from error
    return (total or min([psutil.virtual_memory().total, *cgroup_limits()])) // 2


def cgroup_limits() -> Iterator[int]:
    """Containers, Slurm and JupyterHub limit memory by Linux's cgroups, which psutil can't see.

    The limits of the process's own group apply, and those of all groups above it.
    """
    for line in read_or_empty(OWN_CGROUPS).splitlines():
        _, controller, own = line.split(":", 2)
        if controller in LIMIT_FILES:
            path = PurePosixPath(own.lstrip("/"))
            for group in (path, *path.parents):
                limit = read_or_empty(CGROUPS / controller / group / LIMIT_FILES[controller])
                if limit.strip().isdigit():  # or else "max"
                    yield int(limit)


def read_or_empty(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace")
    except OSError:
        return ""
