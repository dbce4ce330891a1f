"""One recorded forward pass, with every activation that the Step by step page shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from viz_transformer import nn
from viz_transformer.decoding.settings import Settings
from viz_transformer.models.architecture import StackArchitecture, stack_architectures
from viz_transformer.models.experiments.output_logits import OutputLogits, last_stack, read_output
from viz_transformer.models.text import TextModel
from viz_transformer.nn.attention import attention
from viz_transformer.tasks import Task
from viz_transformer.trace import Floats, Token, Trace

FREE_TOKENS = 12  # how many of its text's last tokens a language model generates again


@dataclass(frozen=True, eq=False)
class HeadIntermediates:
    """One head's steps from its queries and keys to its weights. Each is (query, key)."""

    scores: Floats
    scaled: Floats
    masked: Floats
    weights: Floats

    @property
    def nbytes(self) -> int:
        return 4 * self.scores.nbytes


@dataclass(frozen=True)
class FreeRunning:
    """What the model generates from its own predictions, from the decoder's row `start` on."""

    start: int
    tokens: Sequence[Token]


@dataclass(frozen=True, eq=False)
class ForwardPass:
    trace: Trace
    task: Task
    config: nn.Config | None  # None for a Hugging Face model
    architectures: Mapping[str, StackArchitecture]  # empty if only attention has hook points
    scales: Mapping[tuple[str, int | None], float]  # each layer's own factor for its scores
    factor: float | None  # what all layers used instead, in an experiment
    output: OutputLogits | None  # None: the model's answer is not a softmax over options
    free: FreeRunning | None

    @property
    def nbytes(self) -> int:
        return self.trace.nbytes + (self.output.log_probs.nbytes if self.output else 0)

    def head(self, stack: str, layer: int, head: int, scale: float) -> HeadIntermediates:
        """Passes one head's recorded Q, K and V through `nn.attention` again, with a hook.

        Keeping the scores of all heads would take three more arrays as large as the weights.
        """
        seen: dict[str, Floats] = {}

        def watch(point: nn.HookName, tensor: Tensor) -> Tensor:
            seen[point.name] = tensor.numpy()
            return torch.tensor(scale) if point.name == "scale" else tensor

        recorded = (self.trace.internals.get((stack, layer, n)) for n in ("q", "k", "v", "bias"))
        q, k, v, bias = (None if all_ is None else torch.tensor(all_[head]) for all_ in recorded)
        assert q is not None and k is not None and v is not None
        with nn.using_hooks(watch):
            attention(q, k, v, torch.tensor(self.trace.stack(stack).mask[layer]), bias)
        return HeadIntermediates(seen["scores"], seen["scaled"], seen["masked"], seen["weights"])


def record_forward_pass(
    model: TextModel,
    text: str,
    pair: str | None = None,
    target: str | Sequence[int] | None = None,
    factor: float | None = None,
) -> ForwardPass:
    """Does all the model's work at once. `factor` replaces 1 / √d_k in every layer."""
    scales: dict[tuple[str, int | None], float] = {}

    def replace_scale(point: nn.HookName, tensor: Tensor) -> Tensor:
        scales[point[:2]] = tensor.item()
        return torch.full_like(tensor, factor or 1)

    hooks = [nn.FilteredHook({"scale"}, replace_scale)] if factor else []
    if factor and not target and model.task.is_seq2seq:
        # The same output as with the model's own factor, so that the two can be compared.
        target = [token.id for token in model.trace(text).stack("cross").predicted]
    names = {*model.intermediates.widths, "scale", "bias", "logits"}
    trace = model.trace(text, pair=pair, target=target, capture=names, observers=hooks)
    internals = dict(trace.internals)
    if not factor:
        scales |= {at[:2]: float(value) for at, value in internals.items() if at[2] == "scale"}
    output = read_output(model, trace)
    if output:
        del internals[last_stack(trace), None, "logits"]  # as large as all else together
    config = model.network.config if isinstance(model.network, nn.Network) else None
    with nn.using_hooks(*hooks):
        free = free_run(model, trace) if model.task.generates else None
    trace, architectures = replace(trace, internals=internals), stack_architectures(model.network)
    return ForwardPass(trace, model.task, config, architectures, scales, factor, output, free)


def free_run(model: TextModel, trace: Trace) -> FreeRunning | None:
    if model.task.is_seq2seq:
        if trace.answer and not trace.answer.given:
            return FreeRunning(0, trace.stack("cross").predicted)
        read, start, limit = trace.stack("encoder").keys, 0, None
    else:
        tokens = trace.stack("decoder").keys
        limit = min(FREE_TOKENS, len(tokens) // 2)
        # A large language model takes longer over a dozen tokens than over all the rest.
        if not limit or not isinstance(model.network, nn.Network):
            return None
        read, start = tokens[:-limit], len(tokens) - limit - 1
    ids = tuple(token.id for token in read)
    [generated] = model.generator.generate([ids], Settings(beams=1, max_new_tokens=limit))
    return FreeRunning(start, model.processor.tokens_of_ids(generated))
