"""Word merging, token hiding and attention rollout. Each takes a `Stack` and gives a new one."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import torch

from viz_transformer.analysis.words import join_words, word_starts
from viz_transformer.errors import InputError
from viz_transformer.trace import Floats, Stack, Token

Hide = Literal["none", "special", "first"]


def merge_words(stack: Stack) -> Stack:
    """A word receives the sum of what its subwords receive, and gives the mean of what they give.

    So each row still sums to 1.
    """
    rows, columns = word_starts(stack.queries), word_starts(stack.keys)
    pieces = np.diff([*rows, len(stack.queries)]).astype(np.float32)
    weights = np.stack([sum_blocks(layer, rows, columns) for layer in stack.weights])
    weights /= pieces[:, None]
    mask = sum_blocks(stack.mask.astype(np.float32), rows, columns) > 0
    return Stack(weights, mask, join_words(stack.queries, rows), join_words(stack.keys, columns))


def sum_blocks(values: Floats, rows: Sequence[int], columns: Sequence[int]) -> Floats:
    """Sums over the blocks that begin at these rows and columns of the last two axes."""
    summed = torch.tensor(values)
    for axis, starts in ((-2, rows), (-1, columns)):
        shape = list(summed.shape)
        block = torch.bucketize(torch.arange(shape[axis]), torch.tensor(starts), right=True) - 1
        shape[axis] = len(starts)
        summed = torch.zeros(shape).index_add_(axis, block, summed)
    return summed.numpy()


def kept_positions(stack: Stack, which: Hide, cross: bool = False) -> tuple[list[int], list[int]]:
    """The rows and the columns that hiding leaves."""

    def kept(tokens: Sequence[Token], may_drop_first: bool) -> list[int]:
        if which == "special":
            return [i for i, token in enumerate(tokens) if not token.special]
        return list(range(1 if which == "first" and may_drop_first else 0, len(tokens)))

    # In cross-attention the first row belongs to the other sentence.
    return kept(stack.queries, not cross), kept(stack.keys, True)


def hide_tokens(stack: Stack, which: Hide, renormalise: bool = False, cross: bool = False) -> Stack:
    """Drop the special tokens or the first one, the attention sinks of many heads."""
    rows, columns = kept_positions(stack, which, cross)
    if not rows or not columns:
        raise InputError("errors.nothing_left", "hide")
    weights = stack.weights.take(rows, axis=-2).take(columns, axis=-1)
    if renormalise:
        totals = weights.sum(axis=-1, keepdims=True)
        weights /= np.where(totals > 0, totals, 1)
    return Stack(
        weights,
        stack.mask.take(rows, axis=-2).take(columns, axis=-1),
        keep_separate(stack.queries, rows),
        keep_separate(stack.keys, columns),
    )


def keep_separate(tokens: Sequence[Token], kept: Sequence[int]) -> tuple[Token, ...]:
    """A space stands in for hidden tokens, or 喜 [SEP] 欢 would merge into one word."""

    def after(before: int, index: int) -> Token:
        token = tokens[index]
        if index == before + 1 or token.text[:1].isspace():
            return token
        return replace(token, text=f" {token.text}", continues=False)

    return tuple(map(after, [kept[0] - 1, *kept], kept))


def rollout(
    stack: Stack, off: Collection[tuple[int, int]] = (), removed: Collection[tuple[int, int]] = ()
) -> Stack:
    """How much of each input token reaches each position after each layer, as one head a layer.

    Abnar and Zuidema (2020): a layer mixes by ½ (mean of its heads) + ½ I, where I stands for the
    residual connection, and the layers' mixings multiply. The (layer, head)s in `off` are ablated
    and mix nothing; those in `removed` do not count.
    """
    layers, heads, length, _ = stack.weights.shape
    identity = np.eye(length, dtype=np.float32)
    flow, flows = identity, []
    for layer in range(layers):
        present = [head for head in range(heads) if (layer, head) not in removed]
        on = [stack.weights[layer, head] for head in present if (layer, head) not in off]
        mixing = sum(on) / max(len(present), 1) + identity
        flow = mixing / mixing.sum(axis=-1, keepdims=True) @ flow
        flows.append(flow)
    weights = np.stack(flows)
    return replace(stack, weights=weights[:, None], mask=stack.mask | (weights > 0))
