"""Named points at which a caller can watch, or replace, a tensor on its way through a model.

    def show_shapes(point, tensor):
        print(point, tensor.shape)
        return tensor

    with observing(show_shapes):
        network(source, target)

Observers live in a context variable and not on the model, so two users who share one model in
different threads never see each other's tensors.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

# The points whose tensors are (batch, head, …).
BY_HEAD = ("q", "k", "v", "scores", "scaled", "bias", "masked", "weights", "heads")


class HookName(NamedTuple):
    stack: str  # "encoder", "decoder" or "cross"
    layer: int | None  # None before the first layer and after the last
    name: str


Hook = Callable[[HookName, Tensor], Tensor]

_observers: ContextVar[tuple[Hook, ...]] = ContextVar("observers", default=())


@contextmanager
def observing(*observers: Hook) -> Iterator[None]:
    """Pass every tapped tensor through `observers` in order, after those of any outer block."""
    previous = _observers.set(_observers.get() + observers)
    try:
        yield
    finally:
        _observers.reset(previous)


def is_observed() -> bool:
    return bool(_observers.get())


@dataclass(frozen=True)
class HookPoint:
    """A place in a model. `tap("scores", x)` shows `x` to the observers and returns it."""

    stack: str = "encoder"
    layer: int | None = None

    def __call__(self, name: str, tensor: Tensor) -> Tensor:
        for observer in _observers.get():
            tensor = observer(HookName(self.stack, self.layer, name), tensor)
        return tensor

    def over(self, kept: tuple[int, ...], heads: int) -> "HookPoint":
        """For a layer that has only the `kept` of its `heads` left."""
        return self if len(kept) == heads else PrunedHookPoint(self.stack, self.layer, kept, heads)


@dataclass(frozen=True)
class PrunedHookPoint(HookPoint):
    """Observers see zeros in place of each removed head, so the others keep their numbers."""

    kept: tuple[int, ...] = ()
    heads: int = 0

    def __call__(self, name: str, tensor: Tensor) -> Tensor:
        if not is_observed() or name not in BY_HEAD:
            return super().__call__(name, tensor)
        whole = tensor.new_zeros(len(tensor), self.heads, *tensor.shape[2:])
        whole[:, self.kept] = tensor
        return super().__call__(name, whole)[:, self.kept]
