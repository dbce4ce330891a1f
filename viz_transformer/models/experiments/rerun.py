"""Runs a model on tokens that no text would give: shuffled, padded or edited ones."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import torch

from viz_transformer.models.base import recorded_stacks
from viz_transformer.models.fast_linear import with_fast_linear
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.text import TextModel
from viz_transformer.nn import FilteredHook, Hook, using_hooks
from viz_transformer.tasks.tagging import Tagging
from viz_transformer.trace import Floats, Head, Stack, Token, Trace

LARGE_MODEL = 50_000_000  # bytes; for a smaller one, making a shallow copy costs more than it saves


def with_fast_layers(model: TextModel) -> TextModel:
    """The same model with faster linear layers, which round differently.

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


def trace_tokens(
    model: TextModel,
    tokens: Sequence[Token],
    decoder_tokens: Sequence[Token] = (),
    mask_hooks: Sequence[Hook] = (),
    capture: Collection[str] = (),
) -> Trace:
    """One forward pass, with no answer."""
    recorder = Recorder(model.info.stacks, capture=capture)
    with torch.inference_mode(), changing_masks(mask_hooks):
        with_fast_layers(model).recorded_logits(recorder, tokens, decoder_tokens)
    return trace_of(model, recorder, recorded_stacks(recorder, tokens, decoder_tokens))


def trace_with_answer(
    model: TextModel, tokens: Sequence[Token], mask_hooks: Sequence[Hook] = (), padding: int = 0
) -> Trace:
    """A whole run, with its answer and every layer's output."""
    tags = isinstance(model.task, Tagging)
    recorder = Recorder(model.info.stacks, capture=("output", "logits") if tags else "output")
    row = padded(model, tokens, len(tokens) + padding)
    with torch.inference_mode(), changing_masks(mask_hooks):
        outputs = with_fast_layers(model).forward_tokens(row, None, recorder)
    trace, answer = trace_of(model, recorder, outputs.stacks), outputs.answer
    if tags:  # the tags of padding are no part of an answer
        logits = torch.tensor(trace.internals[trace.stacks[0], None, "logits"])
        answer = model.task.answer(tokens, logits, model.processor)
    return replace(trace, answer=answer, notes=model.info.notes)


def changing_masks(hooks: Sequence[Hook]) -> AbstractContextManager[None]:
    return using_hooks(*(FilteredHook({"mask"}, hook) for hook in hooks))


def trace_of(model: TextModel, recorder: Recorder, stacks: Mapping[str, Stack]) -> Trace:
    info = model.info
    return Trace(info.name, "", stacks, internals=recorder.internals, removed=info.removed)


def kept_heads(
    shapes: Mapping[str, tuple[int, int]], removed: Collection[Head], stack: str, layer: int
) -> list[int]:
    """A pruned head computes nothing, so a page that works through one head offers only these."""
    return [head for head in range(shapes[stack][1]) if (stack, layer, head) not in removed]


def final_hidden_states(trace: Trace) -> Floats:
    """(token, d_model): the final hidden states of the first stack."""
    return trace.internals[trace.stacks[0], None, "output"]


def source_and_target(trace: Trace) -> tuple[tuple[Token, ...], tuple[Token, ...]]:
    """What `trace_tokens` needs to repeat a trace."""
    decoder_tokens = trace.stack("cross").queries if "cross" in trace.stacks else ()
    return trace.stack(trace.stacks[0]).keys, decoder_tokens
