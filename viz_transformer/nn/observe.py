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


class Point(NamedTuple):
    stack: str  # "encoder", "decoder" or "cross"
    layer: int | None  # None before the first layer and after the last
    name: str


Observer = Callable[[Point, Tensor], Tensor]

_observers: ContextVar[tuple[Observer, ...]] = ContextVar("observers", default=())


@contextmanager
def observing(*observers: Observer) -> Iterator[None]:
    """Pass every tapped tensor through `observers` in order, after those of any outer block."""
    previous = _observers.set(_observers.get() + observers)
    try:
        yield
    finally:
        _observers.reset(previous)


def is_observed() -> bool:
    return bool(_observers.get())


@dataclass(frozen=True)
class Tap:
    """A place in a model. `tap("scores", x)` shows `x` to the observers and returns it."""

    stack: str = "encoder"
    layer: int | None = None

    def __call__(self, name: str, tensor: Tensor) -> Tensor:
        for observer in _observers.get():
            tensor = observer(Point(self.stack, self.layer, name), tensor)
        return tensor
