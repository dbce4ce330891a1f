"""`Model.run_with_hooks`: one forward pass under the caller's hooks, with gradients."""

from collections.abc import Callable, Collection, Sequence
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.recorder import check_names
from viz_transformer.nn import FilteredHook, HookName, using_hooks

# A name stands for that point in every stack and layer, and (stack, layer, name) for one of them.
Where = str | tuple[str, int | None, str]
Hooks = Sequence[tuple[Where, Callable[[HookName, Tensor], Tensor | None]]]

# (copies of the input, the stacks that hooks change) → (copy, decision, option) logits
Replay = Callable[[int, Collection[str]], Tensor]


def run_with_hooks(replay: Replay, stacks: Collection[str], hooks: Hooks, copies: int) -> Tensor:
    """A hook that never runs is refused, or an experiment would seem to have had no effect."""
    check_hooks(hooks)
    if not isinstance(copies, Integral) or copies < 1:
        raise InputError("hub.bad_copies", "copies")
    unreached = [where for where, _ in hooks]
    everywhere = any(isinstance(where, str) for where in unreached)
    changed = set(stacks) if everywhere else {where[0] for where in unreached}

    def run_hooks(point: HookName, tensor: Tensor) -> Tensor:
        for where, hook in hooks:
            if where in (point, point.name):
                unreached[:] = [other for other in unreached if other != where]
                result = hook(point, tensor := differentiable(tensor))
                if not isinstance(result, Tensor | None):
                    raise InputError("hub.not_hooks", "hooks")
                tensor = tensor if result is None else result
        return tensor

    filtered = FilteredHook({name_of(where) for where, _ in hooks}, run_hooks)
    with using_hooks(*([filtered] if hooks else [])):
        logits = replay(copies, changed)
    if unreached:
        raise InputError("hub.point_not_reached", "hooks", point=repr(unreached[0]))
    return logits


def name_of(where: Where) -> str:
    return where if isinstance(where, str) else where[-1]


def check_hooks(hooks: Any) -> None:
    for pair in hooks if isinstance(hooks, Sequence) else [None]:
        match pair:
            case (str() | tuple((str(), _, str()))) as where, hook if callable(hook):
                check_names([name_of(where)], "hooks")
            case _:
                raise InputError("hub.not_hooks", "hooks")


def differentiable(tensor: Tensor) -> Tensor:
    """With frozen weights, or from a fixed table, an activation would have no gradient."""
    if tensor.requires_grad or not (torch.is_grad_enabled() and tensor.is_floating_point()):
        return tensor
    return tensor.clone().requires_grad_()
