"""`Objective`: the numbers that are explained, as a function of the input tokens.

Each is the log-odds of an output, log(p / (1 − p)). A probability near 1 would hardly respond to
any word, and a bare logit would also count whatever raises all options alike. In a contrast it is
the logit difference, and for a regression the predicted number.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from viz_transformer.explain.attribution.gradient_copy import frozen_copy, scale_embeddings
from viz_transformer.explain.attribution.lrp import relevance_rules
from viz_transformer.explain.attribution.targets import Output
from viz_transformer.models.fast_linear import with_fast_linear
from viz_transformer.nn import FilteredHook, using_hooks
from viz_transformer.tasks.classification import MULTI_LABEL
from viz_transformer.trace import Token, Trace

BATCH_TOKENS = 512  # more would be no faster, and would take more memory
MAX_LOG_ODDS = 700  # e to any more overflows
# Any hook makes attention run step by step. The fused kernel hides its two products from AttnLRP.
UNFUSED = FilteredHook({"heads"}, lambda point, tensor: tensor)

Advance = Callable[[int], None]  # gets the number of passes just made, and may raise to stop
Removed = Sequence[Collection[int]]  # for each row of a batch, the positions that it lacks


@dataclass(frozen=True, eq=False)
class Objective(ABC):
    model: Any
    trace: Trace  # of the input, and of any generated tokens
    tokens: tuple[Token, ...]  # of the input alone
    outputs: tuple[Output, ...]

    @property
    def length(self) -> int:
        """How many tokens a pass reads."""
        return len(self.tokens)

    @property
    def batch_size(self) -> int:
        return min(max(1, BATCH_TOKENS // self.length), self.model.batch_size(self.length))

    def operations(self, passes: int) -> float:
        """Roughly: each token meets each weight of 4 bytes in a multiplication and an addition."""
        return passes * self.length * self.model.info.nbytes / 2

    @cached_property
    def removable(self) -> list[int]:
        """The positions of all but the special tokens and [MASK], which frame the question."""
        mask = getattr(self.model.task, "mask_id", None)
        return [i for i, token in enumerate(self.tokens) if not token.special and token.id != mask]

    @property
    def is_probability(self) -> bool:
        return getattr(self.model.task, "problem_type", None) != "regression"

    @cached_property
    def intact(self) -> Tensor:
        """(output,)"""
        return self.without([()], lambda passes: None)[0]

    def only(self, index: int) -> Self:
        return replace(self, outputs=(self.outputs[index],))

    def values(self, logits: Tensor) -> Tensor:
        """(batch, decision, option) → (batch, output)"""
        made = [choice for output in self.outputs for choice in output.choices]
        decisions, options = torch.tensor(made, device=logits.device).T
        rows, sizes = logits[:, decisions].float(), [len(each.choices) for each in self.outputs]
        own = options.expand(len(rows), -1)[..., None]
        odds = rows.gather(2, own)[..., 0]
        has_sigmoids = getattr(self.model.task, "problem_type", None) == MULTI_LABEL
        if rivals := [rival for output in self.outputs for rival in output.rivals]:
            odds = odds - rows[:, range(len(rivals)), rivals]
        elif self.is_probability and not has_sigmoids and rows.size(2) > 1:
            lowest = torch.finfo(rows.dtype).min  # with −∞, a lone option's gradient would be NaN
            # Differences first: GPT-2's logits lie near −100, where float32 is coarse.
            odds = -(rows - odds[..., None]).scatter(2, own, lowest).logsumexp(2)
        parts = odds.cpu().double().split(sizes, dim=1)
        return torch.stack([part.sum(1) if rivals else joint(part) for part in parts], dim=1)

    def scaled(self, scales: Tensor, lrp: bool = False) -> Tensor:
        """(batch, token) → (batch, output), with each token's embedding multiplied by its scale.

        At scale 1, the derivative by a scale is that token's gradient × input.
        """
        network = frozen_copy(self.model.network)
        hooks = [] if self.model.info.weights_only else [UNFUSED]
        rules = relevance_rules(network, bool(self.trace.photo)) if lrp else nullcontext()
        with using_hooks(*hooks), rules:
            logits = self.scaled_logits(self.model.with_network(network), scales)
        return self.values(logits)

    @torch.inference_mode()
    def without(self, removed: Removed, advance: Advance) -> Tensor:
        """(row, output)"""
        model = self.model.with_network(with_fast_linear(self.model.network))
        values = torch.empty(len(removed), len(self.outputs), dtype=torch.float64)
        for rows, logits in self.logits_without(model, removed):
            values[rows] = self.values(logits)
            advance(len(rows))
        return values

    def batches(self, rows: Sequence[int]) -> Iterator[list[int]]:
        return (list(rows[i : i + self.batch_size]) for i in range(0, len(rows), self.batch_size))

    @abstractmethod
    def scaled_logits(self, model: Any, scales: Tensor) -> Tensor:
        """(batch, decision, option)"""

    @abstractmethod
    def logits_without(self, model: Any, removed: Removed) -> Iterator[tuple[list[int], Tensor]]:
        """Batch by batch: the numbers of its rows, and their logits."""


def joint(odds: Tensor) -> Tensor:
    """(batch, choice) log-odds → (batch,) log-odds that all of the choices are made"""
    if odds.size(1) == 1:
        return odds[:, 0]
    log_probability = functional.logsigmoid(odds.clamp(max=MAX_LOG_ODDS)).sum(1)
    return log_probability - (-log_probability.expm1()).log()


@dataclass(frozen=True, eq=False)
class TextObjective(Objective):
    """A token is removed by deleting it, as if it had never been typed."""

    read_back: tuple[Token, ...] = ()  # what a decoder reads of its own output; it stays fixed
    written: tuple[Token, ...] = ()  # that output
    pointed_at: frozenset[int] = frozenset()  # an answer needs these places: they become unknown

    @property
    def length(self) -> int:
        return len(self.tokens) + len(self.read_back)

    def only(self, index: int) -> Self:
        needed = self.outputs[index].choices[0][0] + self.model.task.is_seq2seq
        return replace(super().only(index), read_back=self.read_back[:needed])

    def logits(self, model: Any, rows: Sequence[Sequence[Token]]) -> Tensor:
        if not model.task.continues_text:
            return model.logits(rows, self.read_back)
        last = len(rows[0]) - 1
        positions = list(range(last, last + 1 + len(self.read_back)))
        return model.logits([[*row, *self.read_back] for row in rows], positions=positions)

    def scaled_logits(self, model: Any, scales: Tensor) -> Tensor:
        scale_embeddings(model.network, scales)
        return self.logits(model, [self.tokens] * len(scales))

    def logits_without(self, model: Any, removed: Removed) -> Iterator[tuple[list[int], Tensor]]:
        kept = [self.remaining(positions) for positions in removed]
        alike = defaultdict(list)  # rows that can share a batch with no padding
        for index, row in enumerate(kept):
            deciding = model.task.decision_positions(list(row.values())) or ()
            alike[len(row), *deciding].append(index)
        for batch in (batch for group in alike.values() for batch in self.batches(group)):
            logits = self.logits(model, [list(kept[index].values()) for index in batch])
            yield batch, self.in_old_places(logits, [list(kept[index]) for index in batch])

    def remaining(self, removed: Collection[int]) -> dict[int, Token]:
        """By their old positions. Where nothing would be left, the unknown token is."""
        processor = self.model.processor
        unknown = processor.unknown
        if unknown is None:  # GPT-2 has none, and begins a text with its only special token
            unknown = min(processor.special, default=processor.pad_id)
        kept = {
            i: replace(token, id=unknown) if i in removed else token
            for i, token in enumerate(self.tokens)
            if i not in removed or i in self.pointed_at
        }
        return kept or {0: replace(self.tokens[0], id=unknown)}

    def in_old_places(self, logits: Tensor, positions: list[list[int]]) -> Tensor:
        """A tagger has a decision for each position, and a span's options are positions."""
        axis = {"tagging": 1, "question_answering": 2}.get(self.model.task.model_task)
        if axis is None:
            return logits
        logits = logits.movedim(axis, 1)
        whole = logits.new_full((len(logits), len(self.tokens), logits.size(2)), -math.inf)
        whole[torch.arange(len(logits))[:, None], torch.tensor(positions)] = logits
        return whole.movedim(1, axis)


class PhotoObjective(Objective):
    """A patch is scaled or removed in the normalised pixels, where zero is a plain grey."""

    @cached_property
    def pixels(self) -> Tensor:
        return self.model.processor.pixel_values([self.trace.photo])

    def scaled_logits(self, model: Any, scales: Tensor) -> Tensor:
        photo, (height, width) = self.trace.photo, self.pixels.shape[2:]
        assert photo
        covered = round(photo.covered[3] * height), round(photo.covered[2] * width)
        grid = scales[:, self.removable].view(-1, 1, photo.rows, photo.columns)
        grid = grid.repeat_interleave(covered[0] // photo.rows, 2)
        grid = grid.repeat_interleave(covered[1] // photo.columns, 3)
        grid = functional.pad(grid, (0, width - covered[1], 0, height - covered[0]), value=1)
        return model.logits(self.pixels.clone() * grid.to(self.pixels))

    def logits_without(self, model: Any, removed: Removed) -> Iterator[tuple[list[int], Tensor]]:
        for batch in self.batches(range(len(removed))):
            kept = [[i not in removed[row] for i in range(len(self.tokens))] for row in batch]
            yield batch, self.scaled_logits(model, torch.tensor(kept, dtype=torch.float32))
