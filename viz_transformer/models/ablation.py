"""How much each head matters to an answer: switch it off, and score the same answer again."""

from collections.abc import Callable, Collection, Iterable, Sequence

import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model, Replay
from viz_transformer.models.recorder import Recorder
from viz_transformer.nn import HookName, observing
from viz_transformer.tasks.base import UNUSED
from viz_transformer.trace import Trace

BATCH_TOKENS = 1024  # more would be no faster, and progress would be reported less often


def answer_log_probability(
    model: Model, trace: Trace, ablate: Iterable[tuple[str, int, int]] = ()
) -> float:
    """The log-probability of the very answer in `trace`, with the heads in `ablate` off."""
    recorder = Recorder(model.info.stacks, ablate)
    scores = scorer(model, trace)
    if not recorder.ablated:
        return scores(1, trace.stacks).item()
    model.check_takes_hooks()
    with observing(recorder.switch_off):
        return scores(1, trace.stacks).item()


def head_effects(
    model: Model, trace: Trace, progress: Callable[[int, int], None] | None = None
) -> list[tuple[str, int, int, float]]:
    """(stack, layer, head, change in that log-probability) with each head off alone, worst first.

    `progress` gets (heads done, heads in all), and may raise to stop the work.
    """
    model.check_takes_hooks()
    scores = scorer(model, trace)
    # Observed like the runs below: the fused kernel rounds differently, which is no head's effect.
    with observing(lambda point, tensor: tensor):
        before = scores(1, ()).item()
    total = sum(layers * heads for layers, heads in model.info.stacks.values())
    longest = max(len(stack.keys) for stack in trace.by_stack.values())
    size = min(max(1, BATCH_TOKENS // longest), model.batch_size(longest))
    effects: list[tuple[str, int, int, float]] = []
    for stack, (layers, heads) in model.info.stacks.items():
        for layer in range(layers):
            for first in range(0, heads, size):
                group = range(first, min(first + size, heads))
                after = scores_without(scores, stack, layer, group).tolist()
                effects += [
                    (stack, layer, first + i, score - before) for i, score in enumerate(after)
                ]
                if progress:
                    progress(len(effects), total)
    present = (effect for effect in effects if effect[:3] not in model.info.removed)
    return sorted(present, key=lambda effect: effect[3])


def scores_without(scores: Replay, stack: str, layer: int, heads: Sequence[int]) -> Tensor:
    """One batch, in whose row i only `heads[i]` is off."""
    copies = len(heads)
    rows = range(copies) if copies > 1 else slice(None)  # CLIP's one input has a row a caption

    def switch_off(point: HookName, tensor: Tensor) -> Tensor:
        if point == (stack, layer, "heads"):
            tensor = tensor.clone()
            tensor[rows, heads] = 0
        return tensor

    # The layers below are the same in every row, so one row runs through them and is then copied.
    side = "decoder" if stack == "cross" else stack
    forks = {HookName(side, layer - 1, "output") if layer else HookName(side, None, "input")}
    if stack == "encoder":
        forks.add(HookName("decoder", None, "input"))

    def fork(point: HookName, tensor: Tensor) -> Tensor:
        return tensor.repeat(copies, 1, 1) if point in forks else tensor

    try:
        with observing(fork, switch_off):
            found = scores(1, [stack])
        if len(found) == copies:
            return found
    except (RuntimeError, IndexError, ValueError):
        pass  # some families take the batch's size from their input, and need every row there
    with observing(switch_off):
        return scores(copies, [stack])


def scorer(model: Model, trace: Trace) -> Replay:
    """Gives (row,): the summed log-probability of the choices that make up the trace's answer."""
    if trace.answer is None or not trace.answer.choices:
        raise InputError("hub.nothing_to_measure", "ablate")
    made = [(i, choice) for i, choice in enumerate(trace.answer.choices) if choice != UNUSED]
    decisions, choices = map(list, zip(*made, strict=True))
    replay = model.replay(trace)

    @torch.inference_mode()
    def scores(copies: int, changed: Collection[str]) -> Tensor:
        return model.task.log_probabilities(replay(copies, changed))[:, decisions, choices].sum(-1)

    return scores
