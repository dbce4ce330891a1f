"""The time and the peak memory of one call."""

import time
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from viz_transformer.models.devices import synchronize

try:
    from torch.utils._python_dispatch import TorchDispatchMode as Mode
except ImportError:  # The public mode misses the temporaries inside compound operations.
    from torch.overrides import TorchFunctionMode as Mode  # type: ignore[assignment]

Result = TypeVar("Result")


def timed(call: Callable[[], Result], device: torch.device) -> tuple[Result, float]:
    synchronize(device)
    start = time.perf_counter()
    result = call()
    synchronize(device)
    return result, time.perf_counter() - start


@torch.no_grad()  # in inference mode, the counter would not see inside compound operations
def peak_bytes(call: Callable[[], object], device: torch.device) -> int:
    """The most that `call` holds at one time, with its result and without its inputs."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        call()
        return torch.cuda.max_memory_allocated(device) - before
    with AllocationCounter() as counter:
        call()
    return counter.peak


class AllocationCounter(Mode):
    """Counts the bytes of each tensor that this thread allocates, until it is freed.

    Unlike the process's size, this is exact and blind to other threads. It misses only the scratch
    space inside a single kernel.
    """

    def __init__(self) -> None:
        super().__init__()
        self.held = self.peak = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch would spend seconds importing its compiler

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        inputs = storages([*args, *(kwargs or {}).values()])
        for storage in storages(result) - inputs:  # a view has no storage of its own
            self.count(storage.nbytes())
            weakref.finalize(storage, self.count, -storage.nbytes())
        return result

    __torch_function__ = __torch_dispatch__

    def count(self, change: int) -> None:
        self.held += change
        self.peak = max(self.peak, self.held)


def storages(nested: object) -> set[torch.UntypedStorage]:
    if isinstance(nested, list | tuple):
        return set().union(*map(storages, nested))
    return {nested.untyped_storage()} if isinstance(nested, Tensor) else set()
