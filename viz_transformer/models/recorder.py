"""The hook that turns one forward pass into the arrays of a Trace."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.nn import HookName
from viz_transformer.nn.hooks import NAMES, FilteredHook
from viz_transformer.trace import Head, Stack, Token, check_head

# It has d_model values for each head and token: too many to keep unless they are asked for by name.
ONLY_BY_NAME = "head_results"


def check_names(names: Iterable[str], field: str) -> None:
    for name in names:
        if name not in NAMES:
            raise InputError("errors.no_such_point", field, name=name, names=", ".join(NAMES))


class Recorder:
    """Made anew for every call, so that nothing is shared between users of one model."""

    def __init__(
        self,
        stacks: Mapping[str, tuple[int, int]],
        ablate: Iterable[tuple[str, int, int]] = (),
        capture: bool | Collection[str] = False,
    ) -> None:
        self.shapes = stacks
        if capture is True:
            capture = set(NAMES) - {ONLY_BY_NAME}
        self.capture = {capture} if isinstance(capture, str) else set(capture or ())
        check_names(self.capture, "capture")
        self.record = FilteredHook({"weights", "mask", *self.capture}, self.keep)
        self.ablate = FilteredHook({"heads"}, self.zero_heads)
        self.is_only_hook = False  # True if no other hook could keep a tensor that it is shown
        try:
            self.ablated = tuple(sorted({Head(*head) for head in ablate}))
        except TypeError:
            raise InputError("errors.not_heads", "ablate") from None
        for head in self.ablated:
            check_head(stacks, *head)
        self.weights: dict[str, Tensor] = {}
        self.masks: dict[str, list[NDArray[np.bool_]]] = {}
        self.internals: dict[tuple[str, int | None, str], NDArray[Any]] = {}

    def zero_heads(self, point: HookName, tensor: Tensor) -> Tensor:
        """An ablated head still attends, but adds nothing to the layer's output."""
        off = [head for stack, layer, head in self.ablated if (stack, layer) == point[:2]]
        return tensor.index_fill(1, torch.tensor(off, device=tensor.device), 0) if off else tensor

    def captures(self, name: str) -> bool:
        return name in self.capture

    def weights_of(self, stack: str, shape: Sequence[int]) -> Tensor:
        """The stack's (layer, head, query, key) array, given one layer's shape.

        It is filled layer by layer: stacking a list at the end would double the peak memory.
        """
        if stack not in self.weights:
            # numpy asks for huge pages, which makes the first write several times faster.
            array = np.empty((self.shapes[stack][0], *shape), np.float32)
            self.weights[stack] = torch.from_numpy(array)
        return self.weights[stack]

    def keep(self, point: HookName, tensor: Tensor) -> Tensor:
        stack, layer, name = point
        if name == "weights":
            self.weights_of(stack, tensor.shape[1:])[layer].copy_(tensor[0])
        elif name == "mask":
            self.keep_mask(stack, tensor.reshape(tensor.shape[-2:]).cpu().numpy())
        else:
            without_batch = tensor[0] if tensor.dim() else tensor
            array = without_batch.to("cpu", torch.float32, copy=True).numpy()
            array.flags.writeable = False
            self.internals[point] = array
        return tensor

    def keep_mask(self, stack: str, mask: NDArray[np.bool_]) -> None:
        """Most models use one mask in every layer, and then one copy is enough."""
        masks = self.masks.setdefault(stack, [])
        masks.append(masks[0] if masks and np.array_equal(masks[0], mask) else mask.copy())

    def stack(
        self,
        name: str,
        queries: Sequence[Token],
        keys: Sequence[Token],
        predicted: Sequence[Token] = (),
    ) -> Stack:
        weights = self.weights[name].numpy()
        mask, *later = masks = self.masks[name]
        if any(other is not mask for other in later):
            # One layer's mask may be a single row for all queries, and the next layer's a window.
            mask = np.stack(np.broadcast_arrays(*masks))
        mask = np.broadcast_to(mask, (len(weights), len(queries), len(keys)))
        return Stack(weights, mask, tuple(queries), tuple(keys), tuple(predicted))
