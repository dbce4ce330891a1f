"""Head importance scores, which say which head to prune next (Michel et al., 2019)."""

from collections import Counter
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from viz_transformer.models.base import Model
from viz_transformer.models.info import ModelInfo
from viz_transformer.nn import FilteredHook, HookName, using_hooks
from viz_transformer.trace import Head
from viz_transformer.training.batches import (
    batch_logits,
    by_length,
    collate,
    corrupted,
    encode,
    label_count,
)
from viz_transformer.training.evaluation import model_for_task
from viz_transformer.training.examples import Example

BATCH_TOKENS = 1024


def head_importance(model: Model, examples: Sequence[Example]) -> dict[Head, float]:
    """The mean of |∂ loss / ∂ gate| over the examples, for a gate of 1 on each head's output.

    To first order, that is how much an example's loss changes when the gate closes. One backward
    pass gives it for all heads, where ablating them would take a forward pass for each.
    """
    model = model_for_task(model, examples[0].task)
    rows = corrupted(model, encode(model, examples).rows, 0)
    gates: dict[tuple[str, int | None], Tensor] = {}  # each (batch, head, 1, 1)

    def gate(point: HookName, tensor: Tensor) -> Tensor:
        gates[point[:2]] = tensor.new_ones(*tensor.shape[:2], 1, 1, requires_grad=True)
        return tensor * gates[point[:2]]

    scores = dict.fromkeys(present_heads(model.info), 0.0)
    size = max(1, BATCH_TOKENS // max(row.size for row in rows))
    for indices in by_length(rows, range(len(rows)), size):
        batch = collate(model, [rows[index] for index in indices])
        with torch.enable_grad(), using_hooks(FilteredHook({"heads"}, gate)):
            mean_loss = model.task.loss(batch_logits(model, batch), batch.labels, 0)[1]
            loss = mean_loss * label_count([rows[index] for index in indices])
        gradients = dict(zip(gates, torch.autograd.grad(loss, list(gates.values())), strict=True))
        for head in scores:
            scores[head] += float(gradients[head[:2]][:, head.head].abs().sum()) / len(rows)
    return scores


def present_heads(info: ModelInfo) -> list[Head]:
    return [
        Head(stack, layer, head)
        for stack, (layers, heads) in info.stacks.items()
        for layer in range(layers)
        for head in range(heads)
        if (stack, layer, head) not in info.removed
    ]


def removable(heads: Iterable[Head]) -> list[Head]:
    """In the order given, but without the last one of each layer, which must stay."""
    heads = list(heads)
    left, chosen = Counter(head[:2] for head in heads), []
    for head in heads:
        left[head[:2]] -= 1
        if left[head[:2]]:
            chosen.append(head)
    return chosen


def max_removable(model: Model) -> int:
    return len(removable(present_heads(model.info)))


def least_important(importance: dict[Head, float], count: int) -> list[Head]:
    return removable(sorted(importance, key=importance.__getitem__))[:count]
