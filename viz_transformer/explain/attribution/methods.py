"""The attribution methods. Each gives (output, input token) scores for an `Objective`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from viz_transformer.analysis import transforms
from viz_transformer.explain.attribution.objective import BATCH_TOKENS, Advance, Objective
from viz_transformer.explain.attribution.targets import Output
from viz_transformer.trace import Floats

STEPS = 50  # of integrated gradients, as in Captum


def occlusion(objective: Objective, advance: Advance) -> Tensor:
    """What each output loses when one token is removed."""
    after = objective.without([{position} for position in objective.removable], advance)
    scores = torch.zeros(len(objective.outputs), len(objective.tokens), dtype=after.dtype)
    scores[:, objective.removable] = (objective.intact - after).T
    return scores


@torch.inference_mode(False)
@torch.enable_grad()
def gradients(objective: Objective, scales: Tensor, advance: Advance, lrp: bool = False) -> Tensor:
    """(output, row, token): the derivatives by (row, token) `scales`.

    One forward pass serves all outputs, and their backward passes run as a batch.
    """
    scales = scales.clone().requires_grad_()
    values = objective.scaled(scales, lrp).sum(0)  # the rows don't affect each other
    advance(len(scales))

    def backward(seed: Tensor) -> Tensor:
        return torch.autograd.grad(values, scales, seed, retain_graph=True)[0]

    found, size = [], max(1, BATCH_TOKENS // (len(scales) * objective.length))
    for seeds in torch.eye(len(values), dtype=values.dtype).split(size):
        found.append(torch.vmap(backward)(seeds) if len(seeds) > 1 else backward(seeds[0])[None])
        advance(len(scales) * len(seeds))
    return torch.cat(found)


def gradient_x_input(objective: Objective, advance: Advance) -> Tensor:
    """A first-order guess at what each output would lose if a token's embedding were zero."""
    return gradients(objective, torch.ones(1, len(objective.tokens)), advance)[:, 0]


def attnlrp(objective: Objective, advance: Advance) -> Tensor:
    """Gradient × input under the rules of lrp.py."""
    return gradients(objective, torch.ones(1, len(objective.tokens)), advance, lrp=True)[:, 0]


def path(objective: Objective, shares: Tensor) -> Tensor:
    """(share, token) scales, on the line from the baseline at share 0 to the input at 1."""
    scales = torch.ones(len(shares), len(objective.tokens))
    scales[:, objective.removable] = shares[:, None].float()
    return scales


def integrated_gradients(objective: Objective, advance: Advance) -> Tensor:
    """Sundararajan et al. (2017): the gradient, integrated from zero embeddings to the input."""
    nodes, weights = map(torch.tensor, np.polynomial.legendre.leggauss(STEPS))  # from −1 to 1
    steps = path(objective, (nodes + 1) / 2).split(objective.batch_size)
    slopes = torch.cat([gradients(objective, batch, advance) for batch in steps], dim=1)
    scores = (weights / 2) @ slopes.double()
    return scores * (1 - path(objective, torch.zeros(1)))  # special tokens never moved


@torch.no_grad()
def change_from_baseline(objective: Objective) -> Tensor:
    """(output,): what integrated gradients would sum to, with infinitely many steps."""
    return objective.intact - objective.scaled(path(objective, torch.zeros(1)))[0]


def attention(objective: Objective, advance: Advance) -> Tensor:
    """The last layer's mean head, from the position that gives the output."""
    trace = objective.trace
    name = trace.stacks[-1] if "cross" not in trace.stacks else "cross"
    weights = trace.attention(name)[-1]
    present = len(weights) - sum(
        head[:2] == (name, trace.shapes[name][0] - 1) for head in trace.removed
    )
    return rows_of(objective, weights.sum(0) / max(present, 1))


def rollout(objective: Objective, advance: Advance) -> Tensor:
    """Attention through all layers. A decoder's cross-attention reads the encoder's rollout."""
    trace = objective.trace
    name = "encoder" if "encoder" in trace.stacks else "decoder"
    removed = {(layer, head) for stack, layer, head in trace.removed if stack == name}
    flow = transforms.rollout(trace.stack(name), removed=removed).weights[-1, 0]
    if "cross" in trace.stacks:
        return attention(objective, advance) @ torch.tensor(flow)
    return rows_of(objective, flow)


def rows_of(objective: Objective, weights: Floats) -> Tensor:
    """(query, key) → (output, input token)"""
    rows = [weights[queries(objective, output)].mean(0) for output in objective.outputs]
    return torch.tensor(np.stack(rows)[:, : len(objective.tokens)])


def queries(objective: Objective, output: Output) -> list[int]:
    """The positions whose vectors the output is read from."""
    task, tokens = objective.model.task, objective.tokens
    decisions, options = map(list, zip(*output.choices, strict=True))
    if task.model_task == "classification":
        is_last = "decoder" in objective.trace.stacks or tokens[-1].special > tokens[0].special
        return [-1 if is_last else 0]
    if task.model_task == "question_answering":
        return options
    if task.model_task == "fill_mask":
        return [task.decision_positions(tokens)[decisions[0]]]
    return [len(tokens) - 1 + decisions[0]] if task.continues_text else decisions


class Method(NamedTuple):
    scores: Callable[[Objective, Advance], Tensor]
    passes: Callable[[Objective], int]  # its cost; a backward pass counts as one
    signed: bool = True


METHODS = {
    "attnlrp": Method(attnlrp, lambda each: 1 + len(each.outputs)),
    "occlusion": Method(occlusion, lambda each: len(each.removable)),
    "integrated_gradients": Method(
        integrated_gradients, lambda each: STEPS * (1 + len(each.outputs))
    ),
    "gradient_x_input": Method(gradient_x_input, lambda each: 1 + len(each.outputs)),
    "attention": Method(attention, lambda each: 0, signed=False),
    "rollout": Method(rollout, lambda each: 0, signed=False),
}
