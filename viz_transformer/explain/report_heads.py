"""`HeadReport`: every head's scores over a whole file (Clark et al., 2019), with examples."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from viz_transformer.analysis.heads import (
    NEEDS_REPEATS,
    MeanScores,
    RankedHead,
    ranked,
    text_score_names,
)
from viz_transformer.errors import InputError
from viz_transformer.explain.report_data import EvalSet, as_list, eval_set
from viz_transformer.explain.result import Progress, Result
from viz_transformer.models.base import Model
from viz_transformer.models.fast_linear import with_fast_linear
from viz_transformer.models.smaller import check_text_model
from viz_transformer.models.text import TextModel
from viz_transformer.nn.hooks import FilteredHook, HookName, using_hooks
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats, Head, Stack, Token, check_head
from viz_transformer.training.examples import Conversation, Passage

EXAMPLES_PER_HEAD = 5
MIN_EXAMPLE_TOKENS = 5  # among fewer, any head seems to follow a pattern
PASSAGE_CHARACTERS = 300  # running text is read in pieces of this size
TOKENS_PER_BATCH = 1024
WEIGHTS_PER_BATCH = 10_000_000  # 40 MB


class HeadExample(NamedTuple):
    """The arguments of `model.trace`, and a head's score on that input."""

    text: str
    pair: str | None = None
    target: str | None = None
    score: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class HeadReport(Result):
    kind = "report_heads"
    model: str
    data: Text  # the name of the file or set
    inputs: Sequence[HeadExample]
    count: int  # of the inputs that the model could read
    scores: Mapping[str, Mapping[str, Floats]]  # score → stack → (layer, head)
    clearest: Mapping[tuple[str, str], "TopInputs"]  # by (score, stack)
    removed: tuple[Head, ...] = ()
    notes: tuple[Message, ...] = ()

    def by_stack(self, score: str) -> Mapping[str, Floats]:
        if score in NEEDS_REPEATS and score not in self.scores:
            raise InputError("errors.no_repeats", "head_score", score=score)
        if score not in self.scores:
            possible = ", ".join(self.scores)
            raise InputError("errors.no_such_score", "head_score", score=score, scores=possible)
        return self.scores[score]

    def ranked(self, score: str) -> list[RankedHead]:
        """What `rank_heads` gives for a trace of each input."""
        return ranked(self.by_stack(score), self.removed)

    def examples(self, score: str, stack: str, layer: int, head: int) -> list[HeadExample]:
        """The inputs on which this head scores highest."""
        shapes: dict[str, Any] = {name: each.shape for name, each in self.by_stack(score).items()}
        check_head(shapes, stack, layer, head)
        found = self.clearest[score, stack].of(layer, head)
        return [self.inputs[index]._replace(score=value) for index, value in found]

    def __repr__(self) -> str:
        return f"HeadReport({self.model!r}, inputs={self.count}, scores={[*self.scores]})"


class TopInputs:
    """For each head, the few inputs with its highest scores so far."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.keys = np.full((EXAMPLES_PER_HEAD, *shape), -np.inf)
        self.scores = np.zeros(self.keys.shape, np.float32)
        self.indices: NDArray[np.int64] = np.full(self.keys.shape, -1)

    def add(self, index: int, scores: Floats, is_short: bool) -> None:
        keys = scores - 1e4 * is_short  # below every input that is long enough
        layers, heads = np.nonzero(keys > self.keys.min(axis=0))
        if len(layers):
            at = self.keys[:, layers, heads].argmin(axis=0), layers, heads
            self.keys[at], self.scores[at] = keys[layers, heads], scores[layers, heads]
            self.indices[at] = index

    def of(self, layer: int, head: int) -> list[tuple[int, float]]:
        indices, scores = self.indices[:, layer, head], self.scores[:, layer, head]
        order = np.argsort(-self.keys[:, layer, head], kind="stable")
        return [(int(indices[i]), float(scores[i])) for i in order if indices[i] >= 0]


def score_heads(
    model: Model, data: Any, progress: Progress | None = None, **options: Any
) -> HeadReport:
    """See `Model.score_heads`."""
    check_text_model(model)
    if data is not None and not isinstance(data, str | PathLike):
        data = [Passage(item) if isinstance(item, str) else item for item in as_list(data)]
    return head_report(model, eval_set(model, data, **options), progress)


def head_report(model: Model, data: EvalSet, progress: Progress | None = None) -> HeadReport:
    reader, shapes = check_text_model(model), model.info.stacks
    inputs = [each for _, example in data.numbered() for each in inputs_of(reader, example)]
    keys = [(score, stack) for stack in shapes for score in text_score_names(stack)]
    means = {key: MeanScores(key[0], shapes[key[1]]) for key in keys}
    clearest = {key: TopInputs(shapes[key[1]]) for key in keys}
    first_copies = {each: index for index, each in reversed(list(enumerate(inputs)))}
    done = 0
    for done, (index, stacks) in enumerate(attention_of(reader, inputs), 1):
        for (score, name), mean in means.items():
            scores = mean.add(stacks[name])
            if scores is not None and first_copies[inputs[index]] == index:
                is_short = len(stacks[name].keys) < MIN_EXAMPLE_TOKENS
                clearest[score, name].add(index, scores, is_short)
        if progress:
            progress(done, len(inputs))
    counts = {"total": len(inputs), "limit": model.info.max_length}
    if not done:
        raise InputError("report.no_inputs", "data", **counts)
    notes = (*data.notes, *model.info.notes)
    if done < len(inputs):
        notes += (Message("training.rows_left_out", count=len(inputs) - done, **counts),)
    found: dict[str, dict[str, Floats]] = defaultdict(dict)
    for (score, name), mean in means.items():
        if mean.rows:
            found[score][name] = mean.mean
    name, removed = model.info.name, model.info.removed
    return HeadReport(name, data.name, inputs, done, dict(found), clearest, removed, notes)


def inputs_of(model: TextModel, example: Any) -> list[HeadExample]:
    """A translator is teacher-forced on the reference, if there is one."""
    if isinstance(example, Conversation):
        return [HeadExample(model.prompt(example.messages[:-1]) + example.contents[-1])]
    if isinstance(example, Passage):
        size = max(1, min(PASSAGE_CHARACTERS, model.info.max_length - 2))
        pieces = re.findall(rf"\S.{{0,{size - 1}}}(?!\S)|\S{{{size}}}", example.text, re.DOTALL)
        return [HeadExample(piece.rstrip()) for piece in pieces]
    pair = getattr(example, "pair", "") if model.info.takes_pair else ""
    target = getattr(example, "target", "") if model.task.is_seq2seq else ""
    return [HeadExample(example.text, pair or None, target or None)]


def attention_of(
    model: TextModel, inputs: Sequence[HeadExample]
) -> Iterator[tuple[int, Mapping[str, Stack]]]:
    """Each input's index and stacks, unless the model refuses it.

    Inputs with equally many tokens share a pass, so that no weight falls on padding.
    """
    fast = model.with_network(with_fast_linear(model.network))
    by_length = defaultdict(list)
    for index, (text, pair, target, _) in enumerate(inputs):
        with suppress(InputError):
            if len(model.info.stacks) > 1:
                yield index, fast.trace(text, pair=pair, target=target).by_stack
            else:
                by_length[len(model.tokenize(text, pair))].append(index)
    heads = sum(layers * heads for layers, heads in model.info.stacks.values())
    for length, indices in sorted(by_length.items(), reverse=True):
        if 4 * heads * length**2 > model.max_trace_bytes:
            continue
        fitting = min(TOKENS_PER_BATCH // length, WEIGHTS_PER_BATCH // (heads * length**2))
        size = max(1, min(model.batch_size(length), fitting))
        for start in range(0, len(indices), size):
            chosen = indices[start : start + size]
            rows = [model.tokenize(*inputs[index][:2]) for index in chosen]
            yield from zip(chosen, batch_stacks(fast, rows), strict=True)


@torch.inference_mode()
def batch_stacks(model: TextModel, rows: Sequence[Sequence[Token]]) -> list[dict[str, Stack]]:
    """For a model of one stack. Head scores read only the shape of a mask."""
    ((name, shape),), length = model.info.stacks.items(), len(rows[0])
    weights = torch.empty(len(rows), *shape, length, length)

    def keep(point: HookName, tensor: torch.Tensor) -> torch.Tensor:
        weights[:, point.layer] = tensor
        return tensor

    with using_hooks(FilteredHook({"weights"}, keep)):
        model.logits(rows)
    mask = np.broadcast_to(True, (shape[0], length, length))
    return [
        {name: Stack(own, mask, tuple(tokens), tuple(tokens))}
        for own, tokens in zip(weights.numpy(), rows, strict=True)
    ]
