"""How much memory the loaded models may take together."""

import os
from pathlib import Path

import psutil

from viz_transformer.errors import InputError

SETTING = "VIZ_TRANSFORMER_MODEL_GB"
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")  # in a container, psutil sees the host


def model_memory() -> int:
    """Half of the machine's memory, in bytes. The rest is for traces and other programs."""
    if chosen := os.environ.get(SETTING):
        try:
            return int(float(chosen) * 1e9)
        except (ValueError, OverflowError) as error:
            raise InputError("hub.bad_memory_setting", setting=SETTING, value=chosen) from error
    total = psutil.virtual_memory().total
    limit = CONTAINER_LIMIT.read_text("ascii").strip() if CONTAINER_LIMIT.is_file() else ""
    return min(total, int(limit) if limit.isdigit() else total) // 2
