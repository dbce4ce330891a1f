"""Hooks that change a model's attention masks, and the experiments made with them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from viz_transformer.models.experiments.rerun import final_hidden_states, padded, trace_tokens
from viz_transformer.models.text import TextModel
from viz_transformer.nn import Hook, HookName
from viz_transformer.nn.masks import causal_mask
from viz_transformer.trace import Floats, Token

Mask = NDArray[np.bool_]


def mask_padding(real_keys: dict[str, int]) -> Hook:
    """In each stack named, only so many keys are real, and the rest is padding."""

    def hide(point: HookName, mask: Tensor) -> Tensor:
        if point.name != "mask" or point.stack not in real_keys:
            return mask
        return mask & (torch.arange(mask.size(-1), device=mask.device) < real_keys[point.stack])

    return hide


def unmask_padding(point: HookName, mask: Tensor) -> Tensor:
    """A padding mask has one row for all queries. A window, which must stay, has one for each."""
    pads = point.name == "mask" and point.stack != "decoder" and mask.size(-2) == 1
    return torch.ones_like(mask) if pads else mask


def unmask_future(point: HookName, mask: Tensor) -> Tensor:
    if (point.stack, point.name) != ("decoder", "mask"):
        return mask
    return mask | torch.ones_like(mask).triu(1)


def mask_future(point: HookName, mask: Tensor) -> Tensor:
    """Changes nothing, except in a model that was trained without its causal mask."""
    if (point.stack, point.name) != ("decoder", "mask"):
        return mask
    return mask & causal_mask(mask.size(-1), mask.size(-1), mask.device)


class Repainting:
    """A hook that overrides one stack's mask, in all layers, where `painted` differs from `own`.

    A decoder that is generating passes one row at a time, and may generate more rows than were
    painted. Those keep the model's own mask.
    """

    def __init__(self, stack: str, own: Mask, painted: Mask) -> None:
        self.stack = stack
        self.painted, self.changed = torch.tensor(painted), torch.tensor(painted != own)
        self.queries = self.end = 0  # the rows now passing are those just before `end`

    def __call__(self, point: HookName, tensor: Tensor) -> Tensor:
        if point.name == "scores" and point.stack != "cross":
            self.queries, self.end = tensor.shape[-2:]  # cross-attention follows with the same rows
        if (point.stack, point.name) != (self.stack, "mask"):
            return tensor
        mask = tensor.expand(*tensor.shape[:-2], self.queries, -1).clone()
        part = slice(self.end - self.queries, self.end), slice(mask.size(-1))
        painted, changed = self.painted[part].to(mask.device), self.changed[part].to(mask.device)
        covered = mask[..., : painted.size(0), : painted.size(1)]
        covered.copy_(torch.where(changed, painted, covered))
        return mask


def padding_hook(real: int, masked: bool) -> Hook:
    return mask_padding({"encoder": real, "cross": real}) if masked else unmask_padding


def padded_output(model: TextModel, tokens: Sequence[Token], amount: int, masked: bool) -> Floats:
    """(token, d_model): the encoder's output for the real tokens, with this much padding."""
    row = padded(model, tokens, len(tokens) + amount)
    target = row if "cross" in model.info.stacks else []
    if model.task.is_seq2seq:
        target = row[:1]  # the encoder never sees it, so the least will do
    trace = trace_tokens(model, row, target, [padding_hook(len(tokens), masked)], ["output"])
    return final_hidden_states(trace)[: len(tokens)]


@dataclass(frozen=True, eq=False)
class EditedPredictions:
    """What the decoder predicts at each position, before and after one token was replaced."""

    change: Floats  # (position,): the largest change of any logit
    top_tokens: list[int]  # the most probable next token before the edit
    before: list[float]  # its probability
    after: list[float]


def compare_edit(
    model: TextModel,
    source: Sequence[Token],
    original: Sequence[Token],
    edited: Sequence[Token],
    masked: bool,
) -> EditedPredictions:
    """`source` is empty for a language model, whose decoder reads the text itself."""

    def logits(decoded: Sequence[Token]) -> Tensor:
        tokens, decoder_tokens = (source, decoded) if source else (decoded, ())
        hook = mask_future if masked else unmask_future
        trace = trace_tokens(model, tokens, decoder_tokens, [hook], ["logits"])
        return torch.tensor(trace.internals["decoder", None, "logits"])

    before, after = logits(original), logits(edited)
    best = before.argmax(-1, keepdim=True)
    probs = [each.softmax(-1).gather(-1, best).flatten().tolist() for each in (before, after)]
    return EditedPredictions(
        (after - before).abs().amax(-1).numpy(), best.flatten().tolist(), *probs
    )
