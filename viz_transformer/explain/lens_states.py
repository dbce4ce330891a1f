"""The hidden states after each layer, and what the model's own output layer makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model, ModelInputs
from viz_transformer.models.experiments.output_logits import last_stack
from viz_transformer.models.experiments.rerun import source_and_target
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.text import TextModel
from viz_transformer.nn import FilteredHook, HookName, using_hooks
from viz_transformer.strings import Message
from viz_transformer.trace import Answer, Floats, Token, Trace

SAME_PROBABILITY = 0.05  # wide enough for half precision


class StateRecorder(Recorder):
    """Keeps no attention weights, which grow with the square of the length."""

    def weights_of(self, stack: str, shape: Sequence[int]) -> Tensor:
        if stack not in self.weights:  # every layer overwrites the same array
            self.weights[stack] = torch.empty(shape).expand(self.shapes[stack][0], *shape)
        return self.weights[stack]


@dataclass(frozen=True, eq=False)
class HiddenStates:
    """Those of the stack that the output layer reads: the decoder, if there is one."""

    states: Sequence[Floats]  # each (position, d_model): before layer 0, and after every layer
    stack: str
    source: tuple[Token, ...]
    decoder_tokens: tuple[Token, ...]  # only in an encoder-decoder
    answer: Answer | None
    notes: tuple[Message, ...]

    @classmethod
    @torch.inference_mode()
    def of_text(
        cls, model: TextModel, text: str, pair: str | None = None, target: str | None = None
    ) -> Self:
        if target and not model.task.takes_target:
            raise InputError("errors.no_target", "target", model=model.info.name)
        recorder = StateRecorder(model.info.stacks, capture=("input", "output"))
        outputs = model.forward(ModelInputs(text, pair or None, target), recorder)
        notes, kept = (*model.info.notes, *outputs.notes), recorder.internals
        return cls.of_trace(
            Trace(model.info.name, text, outputs.stacks, outputs.answer, (), notes, kept)
        )

    @classmethod
    def of_trace(cls, trace: Trace) -> Self:
        """Of one that captured "input" and "output"."""
        if not has_states(trace):
            raise InputError("lens.not_this_family", "model", model=trace.model)
        states = [trace.internals[point] for point in state_points(trace)]
        return cls(states, last_stack(trace), *source_and_target(trace), trace.answer, trace.notes)

    @property
    def tokens(self) -> tuple[Token, ...]:
        return self.decoder_tokens or self.source

    @property
    def nbytes(self) -> int:
        return sum(state.nbytes for state in self.states)

    def at(self, positions: range) -> Tensor:
        """(depth, position, d_model)"""
        return torch.from_numpy(np.stack([state[positions] for state in self.states]))


def state_points(trace: Trace) -> list[HookName]:
    stack = last_stack(trace)
    layers = range(trace.shapes[stack][0])
    return [HookName(stack, None, "input"), *(HookName(stack, i, "output") for i in layers)]


def has_states(trace: Trace) -> bool:
    return all(point in trace.internals for point in state_points(trace))


def with_lens(model: Model) -> TextModel:
    """The model, or the reason why it has no lens."""
    if not isinstance(model, TextModel):
        raise InputError("lens.only_text", "model", model=model.info.name)
    if model.info.weights_only:
        raise InputError("lens.not_this_family", "model", model=model.info.name)
    if not model.task.has_answer or getattr(model.task, "problem_type", "") == "regression":
        raise InputError("lens.no_probabilities", "model", model=model.info.name)
    return model


def first_decision(model: TextModel, hidden: HiddenStates) -> int:
    """The position that the answer, or its first token, is read from."""
    return min(model.task.decision_positions(hidden.tokens) or [0])


@torch.inference_mode()
def log_probabilities(model: TextModel, hidden: HiddenStates, columns: range) -> Tensor:
    """(depth, column, option). A column is a position, or else one of a task's few decisions."""
    try:
        if model.task.scores_vocabulary:
            logits = token_logits(model, hidden, columns)
        else:
            logits = decision_logits(model, hidden)[:, columns]
    except RuntimeError as error:  # its output layer needs more than the states
        raise InputError("lens.not_this_family", "model", model=model.info.name) from error
    return model.task.log_probabilities(logits).cpu()


def token_logits(model: TextModel, hidden: HiddenStates, positions: range) -> Tensor:
    """Each state is scored on its own, so the model need read only one token to get there."""
    states = hidden.at(positions)
    found: dict[str, Tensor] = {}
    keep = FilteredHook({"logits"}, lambda point, tensor: found.setdefault(point.name, tensor))
    with using_hooks(as_last_output(hidden, states.flatten(0, 1)[:, None]), keep):
        model.logits([hidden.source[:1]], hidden.decoder_tokens[:1])
    logits = found["logits"].reshape(*states.shape[:2], -1)
    answer, decided = hidden.answer, first_decision(model, hidden)
    if answer and answer.outcomes and decided in positions:
        final = logits[-1, positions.index(decided)].float().softmax(-1)[answer.choices[0]]
        if abs(final - answer.outcomes[0].probability) > SAME_PROBABILITY:
            raise RuntimeError("the answer depends on more than the last layer's output")
    return logits


def decision_logits(model: TextModel, hidden: HiddenStates) -> Tensor:
    """A classifier may pool the states of the whole text, so the model reads it all again."""
    states = hidden.at(range(len(hidden.tokens)))
    # A decoder looks in its input for the token to classify by, and so takes no larger batch.
    batches = states.split(1) if hidden.stack == "decoder" else [states]
    logits = []
    for batch in batches:
        with using_hooks(as_last_output(hidden, batch)):
            logits.append(model.logits([hidden.source], hidden.decoder_tokens))
    return torch.cat(logits).reshape(len(states), *logits[0].shape[1:])


def as_last_output(hidden: HiddenStates, batch: Tensor) -> FilteredHook:
    """A hook that swaps the batch in for the last layer's output.

    What follows that layer differs in every family, and this way the model's own code applies it.
    """
    last = HookName(hidden.stack, len(hidden.states) - 2, "output")
    return FilteredHook({"output"}, lambda point, x: batch.to(x) if point == last else x)
