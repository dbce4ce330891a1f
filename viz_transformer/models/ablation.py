"""Head ablation: zero a head's output, and see how the answer's log-probability changes."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress

import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.run_with_hooks import Hooks, run_with_hooks
from viz_transformer.nn import FilteredHook, HookName, using_hooks
from viz_transformer.tasks.base import UNUSED
from viz_transformer.trace import Trace

BATCH_TOKENS = 1024  # more would be no faster, and progress would be reported less often

# (hooks, copies of the input) → (copy,) log-probabilities of the answer
Scorer = Callable[[Hooks, int], Tensor]


def answer_log_probability(
    model: Model, trace: Trace, ablate: Iterable[tuple[str, int, int]] = ()
) -> float:
    """The log-probability of the very answer in `trace`, with the heads in `ablate` ablated."""
    recorder = Recorder(model.info.stacks, ablate)
    scores = scorer(model, trace)
    if not recorder.ablated:
        return scores((), 1).item()
    model.check_takes_hooks()
    return scores([("heads", recorder.zero_heads)], 1).item()


def head_effects(
    model: Model, trace: Trace, progress: Callable[[int, int], None] | None = None
) -> list[tuple[str, int, int, float]]:
    """(stack, layer, head, change in that log-probability) with each head ablated, worst first.

    `progress` gets (heads done, heads in all), and may raise to stop the work.
    """
    model.check_takes_hooks()
    scores = scorer(model, trace)
    # Hooked like the runs below: the fused kernel rounds differently, which is no head's effect.
    with using_hooks(FilteredHook({"heads"}, lambda point, tensor: tensor)):
        before = scores((), 1).item()
    total = sum(layers * heads for layers, heads in model.info.stacks.values())
    longest = max(len(stack.keys) for stack in trace.by_stack.values())
    size = min(max(1, BATCH_TOKENS // longest), model.batch_size(longest))
    effects: list[tuple[str, int, int, float]] = []
    for stack, (layers, heads) in model.info.stacks.items():
        for layer in range(layers):
            for first in range(0, heads, size):
                group = range(first, min(first + size, heads))
                after = scores_without(scores, trace.stacks, stack, layer, group).tolist()
                effects += [
                    (stack, layer, first + i, score - before) for i, score in enumerate(after)
                ]
                if progress:
                    progress(len(effects), total)
    present = (effect for effect in effects if effect[:3] not in model.info.removed)
    return sorted(present, key=lambda effect: effect[3])


def scores_without(
    scores: Scorer, stacks: Collection[str], stack: str, layer: int, heads: Sequence[int]
) -> Tensor:
    """One batch, in whose row i only `heads[i]` is ablated."""
    copies = len(heads)
    rows = range(copies) if copies > 1 else slice(None)  # CLIP's one input has a row a caption

    def ablate(point: HookName, tensor: Tensor) -> Tensor:
        tensor = tensor.clone()
        tensor[rows, heads] = 0
        return tensor

    def repeat(point: HookName, tensor: Tensor) -> Tensor:
        return tensor.repeat(copies, 1, 1)

    # The layers below are the same in every row, so one row runs through them and is then copied.
    side = "decoder" if stack == "cross" else stack
    forks = [HookName(side, layer - 1, "output") if layer else HookName(side, None, "input")]
    if stack == "encoder" and "decoder" in stacks:
        forks.append(HookName("decoder", None, "input"))
    ablation = (HookName(stack, layer, "heads"), ablate)
    if copies > 1:
        # Some families lack these points, or take the batch's size from their input.
        with suppress(InputError, RuntimeError, IndexError, ValueError):
            return scores([*((fork, repeat) for fork in forks), ablation], 1).view(copies)
    return scores([ablation], copies)


def scorer(model: Model, trace: Trace) -> Scorer:
    """It sums the log-probabilities of the choices that make up the trace's answer."""
    if trace.answer is None or not trace.answer.choices:
        raise InputError("hub.nothing_to_measure", "ablate")
    made = [(i, choice) for i, choice in enumerate(trace.answer.choices) if choice != UNUSED]
    decisions, choices = map(list, zip(*made, strict=True))
    replay = model.replay(trace)  # one for all runs, since it keeps what no hook changes

    @torch.inference_mode()
    def scores(hooks: Hooks, copies: int) -> Tensor:
        logits = run_with_hooks(replay, trace.stacks, hooks, copies)
        return model.task.log_probabilities(logits)[:, decisions, choices].sum(-1)

    return scores
