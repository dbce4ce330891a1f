"""The text on a picture: token labels, titles, and notes on what is hidden or clipped."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats, Stack, Token, Trace
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import Scale


def token_label(token: Token) -> str:
    """As on a picture: play -ing, and 龘<unk> for what the model cannot read."""
    if token.unknown:
        return token.label if token.label.startswith("<unk>") else f"{token.label}<unk>"
    is_piece = token.continues and token.text and not token.spelt
    return f"-{token.label}" if is_piece else token.label


def token_axis(tokens: Sequence[Token], title: Message) -> Axis:
    return Axis([token_label(token) for token in tokens], title)


def stack_name(name: str) -> Message:
    """Short enough for a switch."""
    return Message(f"attention.stack_{name}")


def stack_title(name: str) -> Message:
    return Message(f"picture.stack_{name}")


def head_title(selection: Selection) -> Message:
    if selection.layer == "mean":
        return Message("picture.rollout_mean" if selection.rollout else "picture.model_mean")
    if selection.rollout:
        return Message("picture.rollout", layer=selection.layer)
    if selection.head == "mean":
        return Message("picture.layer_mean", layer=selection.layer)
    return Message("picture.head", layer=selection.layer, head=selection.head)


def head_names(trace: Trace, most: int = 8) -> Text:
    """A list of the ablated heads."""
    names: list[Text] = [
        Message(f"picture.head_in_{stack}", layer=layer, head=head)
        if len(trace.stacks) > 1
        else f"{layer}.{head}"
        for stack, layer, head in trace.ablated
    ]
    if not names:
        return ""
    listed = reduce(lambda a, b: Message("picture.listed", others=a, last=b), names[:most])
    return Message("picture.and_more", listed=listed, count=len(names)) if names[most:] else listed


def clipping_notes(values: Floats, scale: Scale) -> list[Message]:
    """A note, if any value lies beyond the scale."""
    largest = float(np.abs(values).max())
    return [Message("positions.clipped", largest=largest)] if largest > scale.high else []


def hiding_note(whole: Stack, rest: Stack, selection: Selection) -> Message:
    if whole.mask.shape == rest.mask.shape:
        return Message("picture.nothing_to_hide")
    plain = "picture.rest_unchanged" if selection.norms else "picture.not_one"
    rows = Message("picture.renormalised" if selection.renormalise else plain)
    return Message(f"picture.hidden_{selection.hide}", rows=rows)
