"""What one call costs, in seconds and in bytes."""

import time
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

Result = TypeVar("Result")


def timed(call: Callable[[], Result], device: torch.device) -> tuple[Result, float]:
    synchronize(device)
    start = time.perf_counter()
    result = call()
    synchronize(device)
    return result, time.perf_counter() - start


def synchronize(device: torch.device) -> None:
    """A call only queues a GPU's work, and returns long before that is done."""
    if device.type != "cpu":
        torch.accelerator.synchronize(device)


@torch.no_grad()  # in inference mode, the ledger would not see inside compound operations
def peak_bytes(call: Callable[[], object], device: torch.device) -> int:
    """The most that `call` holds at one time, with its result and without its inputs."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        call()
        return torch.cuda.max_memory_allocated(device) - before
    with AllocationCounter() as ledger:
        call()
    return ledger.peak


class AllocationCounter(TorchDispatchMode):
    """Counts each tensor that this thread makes, until it is freed.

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
        for storage in storages(result) - storages((args, kwargs)):  # a view makes no new one
            self.count(storage.nbytes())
            weakref.finalize(storage, self.count, -storage.nbytes())
        return result

    def count(self, change: int) -> None:
        self.held += change
        self.peak = max(self.peak, self.held)


def storages(nested: object) -> set[torch.UntypedStorage]:
    return {leaf.untyped_storage() for leaf in tree_leaves(nested) if isinstance(leaf, Tensor)}
