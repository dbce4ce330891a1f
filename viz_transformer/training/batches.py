"""Rows of token ids, grouped by length and padded into tensors."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

IGNORED = -100  # in place of a label: padding, or a token that has none
UNKNOWN_LABEL = -1  # a label that the model cannot give, so it is always wrong
BATCHES_IN_A_POOL = 200

Ids = NDArray[np.int64]


class Row(NamedTuple):
    inputs: Ids
    labels: Ids  # the target's tokens, one class, a tag for each token, or each next token


class Batch(NamedTuple):
    inputs: Tensor  # (batch, length)
    mask: Tensor  # (batch, length); False at padding
    labels: Tensor  # (batch, labels)

    def twice(self) -> "Batch":
        return Batch(*(tensor.repeat(2, 1) for tensor in self))


def by_length(rows: Sequence[Row], indices: Sequence[int], size: int) -> list[list[int]]:
    """Batches of rows of about one length, so that little work goes into padding."""

    def lengths(index: int) -> tuple[int, int]:
        # Inputs grow for one label length and shrink for the next. Otherwise a batch that spans
        # two label lengths would hold the longest inputs of one and the shortest of the other.
        labels, inputs = len(rows[index].labels), len(rows[index].inputs)
        return labels, inputs if labels % 2 else -inputs

    ordered = sorted(indices, key=lengths)
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]


def micro_batches(rows: Sequence[Row], most_tokens: int) -> list[Sequence[Row]]:
    """A batch in equal parts of about `most_tokens` at most, each padded to its own longest row."""
    tokens = len(rows) * max(len(ids) for row in rows for ids in row)
    size = math.ceil(len(rows) / math.ceil(tokens / most_tokens))
    ordered = sorted(rows, key=lambda row: len(row.inputs))
    return [ordered[start : start + size] for start in range(0, len(rows), size)]


def label_count(rows: Sequence[Row]) -> int:
    return int((np.concatenate([row.labels for row in rows]) >= 0).sum())


class BatchSampler:
    """The batch of any step follows from the seed alone, so resuming needs no saved position."""

    def __init__(self, rows: Sequence[Row], size: int, seed: int) -> None:
        self.rows, self.size, self.seed = rows, size, seed
        self.steps_in_an_epoch = math.ceil(len(rows) / size)
        self.epoch = -1
        self.batches: list[list[int]] = []

    def __getitem__(self, step: int) -> list[Row]:
        epoch, position = divmod(step, self.steps_in_an_epoch)
        if epoch != self.epoch:
            self.epoch, self.batches = epoch, self.shuffle(random.Random(f"{self.seed} {epoch}"))
        return [self.rows[index] for index in self.batches[position]]

    def shuffle(self, chance: random.Random) -> list[list[int]]:
        """Sorting within pools, not all at once, gives a row new neighbours every epoch."""
        order = list(range(len(self.rows)))
        chance.shuffle(order)
        pool = self.size * BATCHES_IN_A_POOL
        batches = [
            batch
            for start in range(0, len(order), pool)
            for batch in by_length(self.rows, order[start : start + pool], self.size)
        ]
        chance.shuffle(batches)
        return batches


def padded(rows: Sequence[Ids], filler: int) -> Tensor:
    table = np.full((len(rows), max(map(len, rows))), filler)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return torch.from_numpy(table)


def collate(rows: Sequence[Row], pad_id: int, device: torch.device) -> Batch:
    inputs = padded([row.inputs for row in rows], IGNORED)
    mask = inputs != IGNORED
    labels = padded([row.labels for row in rows], IGNORED)
    tensors = inputs.where(mask, pad_id), mask, labels
    if device.type == "cuda":  # from pinned memory, a copy does not wait for the previous step
        return Batch(*(tensor.pin_memory().to(device, non_blocking=True) for tensor in tensors))
    return Batch(*(tensor.to(device) for tensor in tensors))
