"""Runs a model on tokens that no text would give: shuffled, padded or edited ones."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import torch

from viz_transformer.models.base import recorded_stacks
from viz_transformer.models.fast_linear import with_fast_linear
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.text import TextModel
from viz_transformer.nn import Hook, observing
from viz_transformer.tasks.tagging import Tagging
from viz_transformer.trace import Floats, Head, Token, Trace

LARGE_MODEL = 50_000_000  # bytes; for a smaller one, making a twin costs more than it saves


def quick(model: TextModel) -> TextModel:
    """The same model with faster products, which round differently.

    A trace goes without them, to equal transformers' bit for bit. An experiment takes several
    runs, and compares them only with each other.
    """
    if model.info.nbytes < LARGE_MODEL:
        return model
    return model.with_network(with_fast_linear(model.network))


def padded(model: TextModel, tokens: Sequence[Token], length: int) -> list[Token]:
    pad = model.processor.tokens_of_ids([model.processor.pad_id])[0]
    if not pad.special:  # GPT-2 has no token for it, so an ordinary one stands in
        pad = Token(pad.id, "<pad>", special=True)
    return [*tokens, *[pad] * (length - len(tokens))]


def one_pass(
    model: TextModel,
    tokens: Sequence[Token],
    written: Sequence[Token] = (),
    observers: Sequence[Hook] = (),
    capture: Collection[str] = (),
) -> Trace:
    """One forward pass, with no answer. `written` is what a translator's decoder reads."""
    recorder = Recorder(model.info.stacks, capture=capture)
    with torch.inference_mode(), observing(*observers):
        quick(model).recorded_logits(recorder, tokens, written)
    stacks = recorded_stacks(recorder, tokens, written)
    return Trace(
        model.info.name, "", stacks, internals=recorder.internals, removed=model.info.removed
    )


def answered(
    model: TextModel, tokens: Sequence[Token], observers: Sequence[Hook] = (), padding: int = 0
) -> Trace:
    """A whole run, with its answer and every layer's output."""
    tags = isinstance(model.task, Tagging)
    recorder = Recorder(model.info.stacks, capture=("output", "logits") if tags else "output")
    with torch.inference_mode(), observing(*observers):
        run = quick(model).forward_tokens(
            padded(model, tokens, len(tokens) + padding), None, recorder
        )
    trace = Trace(
        model.info.name,
        "",
        run.stacks,
        run.answer,
        notes=model.info.notes,
        internals=recorder.internals,
        removed=model.info.removed,
    )
    if tags:  # the tags of padding are no part of an answer
        logits = torch.tensor(trace.internals[trace.stacks[0], None, "logits"])
        trace = replace(trace, answer=model.task.answer(tokens, logits, model.processor))
    return trace


def kept_heads(
    shapes: Mapping[str, tuple[int, int]], removed: Collection[Head], stack: str, layer: int
) -> list[int]:
    """A pruned head computes nothing, so a page that works through one head offers only these."""
    return [head for head in range(shapes[stack][1]) if (stack, layer, head) not in removed]


def output_of(trace: Trace) -> Floats:
    """(token, d_model): what comes out of the first stack."""
    return trace.internals[trace.stacks[0], None, "output"]


def source_and_target(trace: Trace) -> tuple[tuple[Token, ...], tuple[Token, ...]]:
    """What `one_pass` needs to repeat a trace."""
    written = trace.stack("cross").queries if "cross" in trace.stacks else ()
    return trace.stack(trace.stacks[0]).keys, written
