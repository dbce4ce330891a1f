"""Hands a trace to BertViz (Vig, 2019), for those who know its head and model views."""

import html
import math
import re
from string import Template
from typing import Any, Literal

import torch

from viz_transformer.errors import InputError
from viz_transformer.trace import Trace
from viz_transformer.views.export.standalone import static

BertVizView = Literal["head", "model"]

# BertViz writes each weight as text and draws it as an SVG element, so it stalls beyond these.
MAX_WEIGHTS: dict[BertVizView, int] = {"head": 600_000, "model": 150_000}
SCRIPT_MARKUP = re.compile("<(?=/?script|!--)", re.IGNORECASE)


def bertviz_arguments(trace: Trace) -> dict[str, Any]:
    """For `bertviz.head_view(**arguments)` and `bertviz.model_view(**arguments)`."""
    if trace.photo or trace.sound:
        raise InputError("overlay.no_bertviz", "bertviz")

    def layers(stack: str) -> tuple[torch.Tensor, ...]:
        return tuple(torch.tensor(layer)[None] for layer in trace.attention(stack))

    def tokens(stack: str) -> list[str]:
        # BertViz pastes tokens into a script as they are. An invisible joiner keeps them text.
        return [SCRIPT_MARKUP.sub("<\u2060", label) for label in trace.keys(stack)]

    if "cross" not in trace.stacks:
        (stack,) = trace.stacks
        second = [getattr(token, "second", False) for token in trace.stack(stack).keys]
        return {
            "attention": layers(stack),
            "tokens": tokens(stack),
            "sentence_b_start": second.index(True) if any(second) else None,
            "prettify_tokens": False,
        }
    return {
        **{f"{stack}_attention": layers(stack) for stack in trace.stacks},
        "encoder_tokens": tokens("encoder"),
        "decoder_tokens": tokens("decoder"),
        "prettify_tokens": False,
    }


def bertviz_page(trace: Trace, view: BertVizView, unreachable: str) -> str:
    """A whole HTML page. It fetches BertViz's scripts, and shows `unreachable` if it cannot."""
    weights = sum(trace.attention(stack).size for stack in trace.stacks)
    if weights > MAX_WEIGHTS[view]:
        tokens = max(len(trace.keys(stack)) for stack in trace.stacks)
        limit = int(tokens * math.sqrt(MAX_WEIGHTS[view] / weights))
        raise InputError("errors.too_long_for_bertviz", tokens=tokens, limit=limit)
    import bertviz  # brings IPython and transformers with it

    draw = bertviz.head_view if view == "head" else bertviz.model_view
    body = draw(**bertviz_arguments(trace), html_action="return").data
    return Template(static("bertviz.html")).substitute(
        unreachable=html.escape(unreachable), body=body
    )
