"""Hook points: named places at which a caller can read, or replace, an activation.

    def show_shapes(point, tensor):
        print(point, tensor.shape)
        return tensor

    with using_hooks(show_shapes):
        network(source, target)

Hooks live in a context variable and not on the model, so two users who share one model in
different threads never see each other's tensors.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

# Every hook point, in the order of the forward pass. A model may lack some: few have a bias.
NAMES = (
    *("embeddings", "token_types", "positions", "input", "attention_input", "q", "k", "v"),
    *("scores", "scale", "scaled", "bias", "mask", "masked", "weights", "heads", "joined"),
    *("head_results", "attention_output", "after_attention", "feed_forward_input"),
    *("feed_forward_gate", "feed_forward_up", "feed_forward_hidden", "feed_forward_output"),
    *("output", "pooled", "logits"),
)
# Those whose tensors are (batch, head, …)
BY_HEAD = ("q", "k", "v", "scores", "scaled", "bias", "masked", "weights", "heads", "head_results")


class HookName(NamedTuple):
    stack: str  # "encoder", "decoder" or "cross"
    layer: int | None  # None before the first layer and after the last
    name: str


Hook = Callable[[HookName, Tensor], Tensor]


@dataclass(frozen=True)
class FilteredHook:
    """A hook that runs only at points with these names, so that a model can skip the others."""

    names: Collection[str]
    hook: Hook

    def __call__(self, point: HookName, tensor: Tensor) -> Tensor:
        return self.hook(point, tensor) if point.name in self.names else tensor


_hooks: ContextVar[tuple[Hook, ...]] = ContextVar("hooks", default=())


@contextmanager
def using_hooks(*hooks: Hook) -> Iterator[None]:
    """Pass each activation through `hooks` in order, after those of any outer block."""
    previous = _hooks.set(_hooks.get() + hooks)
    try:
        yield
    finally:
        _hooks.reset(previous)


def has_hooks(names: Collection[str] = NAMES) -> bool:
    """Whether any hook would run at a point with one of these names."""
    for hook in _hooks.get():
        if not isinstance(hook, FilteredHook) or any(name in names for name in hook.names):
            return True
    return False


def is_requested(name: str) -> bool:
    """Whether a hook asks for this point by name. A costly activation is computed only then."""
    return any(isinstance(hook, FilteredHook) and name in hook.names for hook in _hooks.get())


@dataclass(frozen=True)
class HookPoint:
    """A place in a model. `hook("scores", x)` passes `x` through the hooks and returns it."""

    stack: str = "encoder"
    layer: int | None = None

    def __call__(self, name: str, tensor: Tensor) -> Tensor:
        hooks = _hooks.get()
        if hooks and tensor.requires_grad:
            # A sublayer's input may be the very tensor that the residual connection also reads.
            # The gradient of a view counts only the paths that lead through this point.
            tensor = tensor.view_as(tensor)
        for hook in hooks:
            tensor = hook(HookName(self.stack, self.layer, name), tensor)
        return tensor

    def pruned_to(self, kept: tuple[int, ...], heads: int) -> "HookPoint":
        """For a layer that has only the `kept` of its `heads` left."""
        return self if len(kept) == heads else PrunedHookPoint(self.stack, self.layer, kept, heads)


@dataclass(frozen=True)
class PrunedHookPoint(HookPoint):
    """Hooks see zeros in place of each pruned head, so the others keep their numbers."""

    kept: tuple[int, ...] = ()
    heads: int = 0

    def __call__(self, name: str, tensor: Tensor) -> Tensor:
        if not has_hooks() or name not in BY_HEAD:
            return super().__call__(name, tensor)
        whole = tensor.new_zeros(len(tensor), self.heads, *tensor.shape[2:])
        whole[:, self.kept] = tensor
        return super().__call__(name, whole)[:, self.kept]
