"""Activation patching and head ablation: replace one activation, and see the logit difference move.

Patching (Vig et al., 2020; Wang et al., 2022) runs a corrupt text with one activation taken from
the clean text's run. If the clean answer returns, that activation carries what tells them apart.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.explain.contrast import Contrast
from viz_transformer.explain.contrast_texts import Input, Reading, common_prefix
from viz_transformer.explain.result import Progress, Result
from viz_transformer.models.ablation import present_heads
from viz_transformer.models.base import Model
from viz_transformer.models.limits import text_list
from viz_transformer.models.run_with_hooks import Replay
from viz_transformer.models.sweep import Edit, Sweep, batch_size, faster_copy
from viz_transformer.models.text import TextModel, text_and_pair
from viz_transformer.nn import HookName
from viz_transformer.strings import Message
from viz_transformer.trace import Floats, Head, check_head

Over = Literal["heads", "residual", "attention", "mlp"]
Replacement = Literal["zero", "mean"]

MIN_GAP = 1e-3  # between the texts' logit differences; a share of less would be rounding error


@dataclass(frozen=True, eq=False, repr=False)
class Patching(Result):
    kind = "patching"
    model: str
    contrast: Contrast
    corrupt: Reading
    over: Over
    stack: str
    # (layer, head) or (layer, position): 0 is the corrupt text's logit difference, 1 the clean's
    scores: Floats
    clean_difference: float
    corrupt_difference: float
    removed: tuple[Head, ...]  # pruned away; they score 0

    def __repr__(self) -> str:
        return f"Patching({self.model!r}, over={self.over!r}, scores={self.scores.shape})"


@dataclass(frozen=True, eq=False, repr=False)
class Ablation(Result):
    kind = "ablation"
    model: str
    contrast: Contrast
    replacement: Replacement
    stack: str
    scores: Floats  # (layer, head): by how much the logit difference falls without the head
    logit_difference: float
    averaged: int  # how many tokens a mean was taken over
    removed: tuple[Head, ...]

    def __repr__(self) -> str:
        return f"Ablation({self.model!r}, {self.replacement!r}, scores={self.scores.shape})"


@torch.inference_mode()
def patch(
    model: Model,
    contrast: Contrast,
    over: Over = "heads",
    stack: str | None = None,
    progress: Progress | None = None,
) -> Patching:
    """A head is patched at all positions at once, and the others at one position at a time."""
    check_choice("over", over, get_args(Over))
    if (corrupt := contrast.corrupt) is None:
        raise InputError("errors.not_text", "corrupt", name="corrupt", kind="NoneType")
    stack = chosen_stack(model, stack, over)
    points, fast = patched_points(model, stack, over), faster_copy(model, contrast.options)
    skipped, replays = replays_after_shared_prefix(fast, [contrast.clean, corrupt])
    source, sweep = (Sweep(fast, replay, points) for replay in replays)
    clean_difference = contrast.measure(source.logits).item()
    corrupt_difference = contrast.measure(sweep.logits).item()
    if abs(gap := clean_difference - corrupt_difference) < MIN_GAP:
        raise InputError("heads.no_gap", "corrupt", difference=clean_difference)

    edits, cells = [], []
    for layer, point in enumerate(points):
        both = zip(source.activations[point][0], sweep.activations[point][0], strict=True)
        for index, (clean_value, corrupt_value) in enumerate(both):
            if not clean_value.equal(corrupt_value):  # or the run would be the corrupt run again
                edits.append(Edit(point, index, clean_value))
                cells.append((layer, index if over == "heads" else skipped + index))
    size = batch_size(model, longest(corrupt), skipped)
    columns = model.info.stacks[stack][1] if over == "heads" else len(corrupt.queries(stack))
    scores = np.zeros((len(points), columns), np.float32)
    for cell, change in zip(cells, sweep.run(edits, contrast.measure, size, progress), strict=True):
        scores[cell] = change / gap
    info, differences = model.info, (clean_difference, corrupt_difference)
    return Patching(info.name, contrast, corrupt, over, stack, scores, *differences, info.removed)


@torch.inference_mode()
def ablate_heads(
    model: Model,
    contrast: Contrast,
    replacement: Replacement = "mean",
    reference: Sequence[Input] = (),
    stack: str | None = None,
    progress: Progress | None = None,
) -> Ablation:
    """Zero takes a head far from anything it outputs. Its mean removes only what varies.

    The mean is over the tokens of the `reference` texts, or else of the text itself.
    """
    check_choice("replacement", replacement, get_args(Replacement))
    stack, clean = chosen_stack(model, stack, "heads"), contrast.clean
    points, fast = patched_points(model, stack, "heads"), faster_copy(model, contrast.options)
    means: dict[int, Tensor] = {}
    averaged = 0
    if replacement == "mean":
        texts = text_list(reference) or [(clean.text, clean.pair)]
        means, averaged = mean_outputs(model, texts, stack)
    heads = present_heads(model.info, [stack])
    edits = [Edit(points[layer], h, means[layer][h] if means else 0.0) for _, layer, h in heads]
    sweep = Sweep(fast, replay_of(fast, clean), points)
    changes = sweep.run(edits, contrast.measure, batch_size(model, longest(clean)), progress)
    scores = np.zeros(model.info.stacks[stack], np.float32)
    for head, change in zip(heads, changes, strict=True):
        scores[head[1:]] = -change
    intact, info = contrast.measure(sweep.logits).item(), model.info
    return Ablation(info.name, contrast, replacement, stack, scores, intact, averaged, info.removed)


def mean_outputs(model: Model, texts: Sequence[Input], stack: str) -> tuple[dict[int, Tensor], int]:
    """layer → (head, d_head), and the number of tokens."""
    sums = dict.fromkeys(range(model.info.stacks[stack][0]), torch.zeros(()))
    count = 0
    for text, pair in map(text_and_pair, texts):
        trace = model.trace(text, pair=pair, capture="heads")
        count += len(trace.stack(stack).queries)
        for layer, total in sums.items():
            sums[layer] = total + torch.tensor(trace.internals[stack, layer, "heads"].sum(1))
    return {layer: (total / count).to(model.device) for layer, total in sums.items()}, count


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        expected = Message("errors.expected_choice", expected=", ".join(map(repr, choices)))
        raise InputError("errors.bad_setting", name, name=name, value=value, expected=expected)


def chosen_stack(model: Model, stack: str | None, over: Over) -> str:
    """In a translator: the cross-attention's heads, and the source's positions."""
    stacks = model.info.stacks
    stack = stack or ("cross" if over == "heads" and "cross" in stacks else next(iter(stacks)))
    check_head(stacks, stack)
    # Cross-attention is a part of the decoder's layers, with no stream or MLP of its own.
    return "decoder" if stack == "cross" and over in ("residual", "mlp") else stack


def patched_points(model: Model, stack: str, over: Over) -> list[HookName]:
    """One for each layer. The residual stream is patched as it enters the layer."""
    layers = range(model.info.stacks[stack][0])
    if over == "residual":
        outputs = [HookName(stack, layer, "output") for layer in layers[:-1]]
        return [HookName(stack, None, "input"), *outputs]
    name = {"heads": "heads", "attention": "attention_output", "mlp": "feed_forward_output"}[over]
    if name not in model.intermediates.widths:
        raise InputError("heads.no_sublayers", "over", model=model.info.name)
    return [HookName(stack, layer, name) for layer in layers]


def replay_of(model: TextModel, reading: Reading) -> Replay:
    return lambda copies, _: model.logits([reading.tokens] * copies, reading.decoder_tokens)


def replays_after_shared_prefix(
    model: TextModel, readings: Sequence[Reading]
) -> tuple[int, list[Replay]]:
    """How many tokens are skipped, and a replay of the rest of each text.

    Under a causal mask, the tokens before the first difference are the same in every run.
    """
    texts = [reading.tokens for reading in readings]
    shared = common_prefix(*texts) if model.task.continues_text else 0
    ids = torch.tensor([[token.id for token in text] for text in texts], device=model.device)
    last_logits = model.backend.after_prefix(ids[:1, :shared]) if shared else None
    if last_logits is None:
        return 0, [replay_of(model, reading) for reading in readings]

    def replay(rest: Tensor) -> Replay:
        return lambda copies, _: last_logits(rest.expand(copies, -1))

    return shared, [*map(replay, ids[:, shared:])]


def longest(reading: Reading) -> int:
    return max(len(reading.tokens), len(reading.decoder_tokens))
