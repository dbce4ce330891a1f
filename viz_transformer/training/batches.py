"""From examples to rows of token ids, and from rows to padded batches and their logits."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.backend import Backend
from viz_transformer.strings import Message
from viz_transformer.tasks.tokenization import IGNORED, Row, TextProcessor
from viz_transformer.training.examples import MAX_CHUNK, Example, in_chunks

BATCHES_PER_POOL = 200
PASS_COST = 128  # tokens that a CPU reads in the time that one more pass through a model costs


class Components(Protocol):
    """What a loaded `TextModel` and a `Learner` in training have in common."""

    @property
    def backend(self) -> Backend: ...

    @property
    def processor(self) -> TextProcessor: ...


@dataclass(frozen=True)
class EncodedDataset:
    rows: list[Row]
    examples: list[Example]  # the one that each row came from
    notes: tuple[Message, ...]  # counts of what was truncated or left out


class Batch(NamedTuple):
    inputs: Tensor  # (batch, length)
    mask: Tensor  # (batch, length); False at padding
    labels: Tensor  # (batch, labels), or with `positions`, (count, 1)
    type_ids: Tensor | None = None
    positions: Tensor | None = None  # (batch, length); True where there is a label, if few are

    def map(self, function: Callable[[Tensor], Tensor]) -> "Batch":
        return Batch._make(None if tensor is None else function(tensor) for tensor in self)

    def twice(self) -> "Batch":
        return self.map(lambda tensor: tensor.repeat(2, 1))


def encode(
    model: Components,
    examples: Sequence[Example],
    overlapping: bool = False,
    characters_at_once: int = 4 * MAX_CHUNK,
) -> EncodedDataset:
    """`overlapping` is for training: it cuts running text at more places."""
    task, limit = model.backend.task, model.backend.max_length
    examples = list(in_chunks(examples))
    # Many texts a call for speed, but not all of a large file's at once.
    characters = max(1, sum(len(example.text) for example in examples))
    size = max(1, characters_at_once * len(examples) // characters)
    groups = (examples[start : start + size] for start in range(0, len(examples), size))
    every = (each for g in groups for each in task.encode(g, model.processor, limit, overlapping))
    rows: list[Row] = []
    origins, truncated, left_out = [], 0, 0
    for example, encoded in zip(examples, every, strict=True):
        if not encoded.rows or not encoded.text.strip():
            left_out += 1
            continue
        truncated += encoded.is_truncated
        rows += encoded.rows
        origins += [example] * len(encoded.rows)
    if not rows:
        raise InputError("training.no_usable_rows", "data", count=len(examples), limit=limit)
    counts = {"training.rows_cut": truncated, "training.rows_left_out": left_out}
    notes = [
        Message(key, count=n, total=len(examples), limit=limit) for key, n in counts.items() if n
    ]
    return EncodedDataset(rows, origins, tuple(notes))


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
    """A batch in parts of about `most_tokens` at most, each padded to its own longest row.

    First it is split wherever that saves enough padding, so that one long row pads no others.
    """
    ordered = sorted(rows, key=lambda row: len(row.inputs))
    longest = len(ordered[-1].inputs)
    saved = [count * (longest - len(row.inputs)) for count, row in enumerate(ordered, 1)]
    if max(saved) > 2 * PASS_COST:
        cut = saved.index(max(saved)) + 1
        return micro_batches(ordered[:cut], most_tokens) + micro_batches(ordered[cut:], most_tokens)
    tokens = len(rows) * max(row.size for row in rows)
    size = math.ceil(len(rows) / math.ceil(tokens / most_tokens))
    return [ordered[start : start + size] for start in range(0, len(rows), size)]


def label_count(rows: Sequence[Row]) -> int:
    """Among ids, a negative one stands for no label. Scores all count."""
    labels = np.concatenate([row.labels for row in rows])
    return len(labels) if labels.dtype.kind == "f" else int((labels >= 0).sum())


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

    def shuffle(self, rng: random.Random) -> list[list[int]]:
        """Sorting within pools, not all at once, gives a row new neighbours every epoch."""
        order = list(range(len(self.rows)))
        rng.shuffle(order)
        pool = self.size * BATCHES_PER_POOL
        batches = [
            batch
            for start in range(0, len(order), pool)
            for batch in by_length(self.rows, order[start : start + pool], self.size)
        ]
        rng.shuffle(batches)
        return batches


def padded(rows: Sequence[NDArray[Any]], filler: int) -> Tensor:
    table = np.full((len(rows), max(map(len, rows))), filler, rows[0].dtype)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return torch.from_numpy(table)


def collate(model: Components, rows: Sequence[Row]) -> Batch:
    pad_id, device = model.processor.pad_id, model.backend.device
    inputs = padded([row.inputs for row in rows], IGNORED)
    mask = inputs != IGNORED
    labels = padded([row.labels for row in rows], IGNORED)
    batch = Batch(inputs.where(mask, pad_id), mask, labels)
    if any(row.type_ids is not None for row in rows):
        types = [0 * row.inputs if row.type_ids is None else row.type_ids for row in rows]
        batch = batch._replace(type_ids=padded(types, 0))
    if model.backend.task.has_sparse_labels:
        batch = batch._replace(labels=labels[labels >= 0][:, None], positions=labels >= 0)
    if device.type == "cuda":  # from pinned memory, a copy does not wait for the previous step
        return batch.map(lambda tensor: tensor.pin_memory().to(device, non_blocking=True))
    return batch.map(lambda tensor: tensor.to(device))


def batch_logits(model: Components, batch: Batch) -> Tensor:
    """(batch, labels, option): the scores for each of `batch.labels`."""
    backend, positions = model.backend, batch.positions
    decoder_ids = backend.shift_right(batch.labels) if backend.task.is_seq2seq else None
    logits = backend.forward(batch.inputs, batch.mask, decoder_ids, batch.type_ids, positions)
    return backend.task.training_logits(at_labels(logits, batch))


def at_labels(logits: Tensor, batch: Batch) -> Tensor:
    """For a network that scored every position, though it was asked for some."""
    if batch.positions is None or logits.shape[:2] == batch.labels.shape:
        return logits
    return logits[batch.positions][:, None]


def shared_prefix_length(batch: Batch) -> int:
    """How many tokens all rows begin with, before the first label."""
    if batch.positions is None:
        return 0
    is_shared = ((batch.inputs == batch.inputs[0]) & ~batch.positions).all(0)
    return int(is_shared.cumprod(0).sum())


def corrupted(model: Components, rows: Sequence[Row], *seed: int) -> list[Row]:
    """Each seed masks other tokens, where the task masks any."""
    rng = np.random.default_rng(seed)
    return [model.backend.task.corrupt(row, rng) for row in rows]
