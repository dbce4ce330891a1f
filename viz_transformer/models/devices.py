"""The device that a model runs on: choosing one that works and has room, and sharing MPS."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import psutil
import torch
from torch.overrides import TorchFunctionMode

from viz_transformer.errors import InputError, first_line
from viz_transformer.models.memory import model_memory
from viz_transformer.strings import Message

logger = logging.getLogger(__name__)

CPU = torch.device("cpu")
DEVICE_ENV = "VIZ_TRANSFORMER_DEVICE"  # what "auto" stands for; `serve --device` sets it
HEADROOM = 1.25  # a model needs this many times its weights, for its activations

mps_lock = threading.RLock()


def pick_device(wanted: str | torch.device = "auto", weight_bytes: int = 0) -> torch.device:
    """The default is CUDA, else Apple's MPS, else the CPU.

    If that GPU fails, or has no room for `weight_bytes`, the CPU is used, with a warning. A device
    that was asked for by name is never replaced.
    """
    name = (os.environ.get(DEVICE_ENV) or "auto") if wanted == "auto" else str(wanted)
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    available = [kind for kind, found in present.items() if found]
    chosen = available[0] if name == "auto" else name
    if chosen.partition(":")[0] not in available:
        raise InputError("errors.no_such_device", device=name, devices=", ".join(available))
    problem = probe(chosen) or lack_of_memory(torch.device(chosen), weight_bytes)
    if problem is None:
        return torch.device(chosen)
    if name != "auto":
        raise InputError("devices.unusable", problem=problem)
    warn_once(str(Message("devices.using_cpu", problem=problem)))
    return CPU


@cache
def probe(name: str) -> Message | None:
    """The error of one test operation. torch reports CUDA even for a GPU that is too old for it."""
    try:
        ones = torch.ones(2, 2, device=name)
        (ones @ ones).sum().item()  # reading the result waits for the kernel, and so for its error
    except RuntimeError as error:
        return Message("devices.failed", device=name, reason=first_line(error))
    return None


def lack_of_memory(device: torch.device, weight_bytes: int) -> Message | None:
    if device.type == "cpu" or not weight_bytes:
        return None
    needed, free = HEADROOM * weight_bytes, free_memory(device)
    if needed <= free:
        return None
    return Message("devices.full", device=str(device), needed=needed / 1e9, free=free / 1e9)


@cache
def warn_once(text: str) -> None:
    logger.warning(text)


def free_memory(device: torch.device) -> int:
    """In bytes. What torch's allocator keeps for reuse counts as free."""
    if device.type == "cuda":
        reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + reusable
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    return min(psutil.virtual_memory().available, model_memory())


def memory_budget(device: torch.device) -> int:
    """For all the models that the app keeps on this device, in bytes."""
    if device.type == "cuda":
        return model_memory(torch.cuda.mem_get_info(device)[1])
    return model_memory()  # MPS shares the RAM


def synchronize(device: torch.device) -> None:
    """A call only queues a GPU's work, and returns long before that is done."""
    if device.type != "cpu":
        with mps_lock if device.type == "mps" else nullcontext():
            torch.accelerator.synchronize(device)


class MpsLockMode(TorchFunctionMode):
    """Holds the lock for one torch call at a time, so that a long job never blocks a page."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with mps_lock:
            return func(*args, **(kwargs or {}))


@contextmanager
def mps_serialised() -> Iterator[None]:
    """For every thread that may run a model: two that use MPS at once can abort the process."""
    may_use_mps = torch.mps.is_available() and os.environ.get(DEVICE_ENV) != "cpu"
    with MpsLockMode() if may_use_mps else nullcontext():
        yield
