"""Head ablation: zero a head's output, and see how the answer's log-probability changes."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.info import ModelInfo
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.run_with_hooks import run_with_hooks
from viz_transformer.models.sweep import Edit, Sweep, batch_size, faster_copy
from viz_transformer.nn import HookName
from viz_transformer.tasks.base import UNUSED
from viz_transformer.trace import Head, Trace


@torch.inference_mode()
def answer_log_probability(
    model: Model, trace: Trace, ablate: Iterable[tuple[str, int, int]] = ()
) -> float:
    """The log-probability of the very answer in `trace`, with the heads in `ablate` ablated."""
    recorder = Recorder(model.info.stacks, ablate)
    measure = log_probability_of_answer(model, trace)
    if hooks := [("heads", recorder.zero_heads)] if recorder.ablated else []:
        model.check_takes_hooks()
    return measure(run_with_hooks(model.replay(trace), trace.stacks, hooks, 1)).item()


@torch.inference_mode()
def head_effects(
    model: Model, trace: Trace, progress: Callable[[int, int], None] | None = None
) -> list[tuple[str, int, int, float]]:
    """(stack, layer, head, change in that log-probability) with each head ablated, worst first.

    `progress` gets (heads done, heads in all), and may raise to stop the work.
    """
    model.check_takes_hooks()
    measure = log_probability_of_answer(model, trace)
    heads, model = present_heads(model.info, trace.stacks), faster_copy(model)
    edits = [Edit(HookName(stack, layer, "heads"), head, 0.0) for stack, layer, head in heads]
    sweep = Sweep(model, model.replay(trace), list({edit.point for edit in edits}))
    size = batch_size(model, max(len(stack.keys) for stack in trace.by_stack.values()))
    changes = sweep.run(edits, measure, size, progress)
    effects = [(*head, change) for head, change in zip(heads, changes, strict=True)]
    return sorted(effects, key=lambda effect: effect[3])


def present_heads(info: ModelInfo, stacks: Sequence[str]) -> list[Head]:
    """Those of these stacks that have not been pruned."""
    every = (
        Head(stack, layer, head)
        for stack in stacks
        for layer in range(info.stacks[stack][0])
        for head in range(info.stacks[stack][1])
    )
    return [head for head in every if head not in info.removed]


def log_probability_of_answer(model: Model, trace: Trace) -> Callable[[Tensor], Tensor]:
    """(copy, decision, option) logits → (copy,) sums over the choices of the trace's answer."""
    if trace.answer is None or not trace.answer.choices:
        raise InputError("hub.nothing_to_measure", "ablate")
    made = [(i, choice) for i, choice in enumerate(trace.answer.choices) if choice != UNUSED]
    decisions, choices = map(list, zip(*made, strict=True))
    return lambda logits: model.task.log_probabilities(logits)[:, decisions, choices].sum(-1)
