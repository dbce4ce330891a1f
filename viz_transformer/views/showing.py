"""Chooses how a stack is shown, by what its keys are."""

from dataclasses import replace

from viz_transformer.analysis.heads import is_text
from viz_transformer.trace import Trace
from viz_transformer.views.attention import ShownStack, default_stack
from viz_transformer.views.media.base import ShownMedia
from viz_transformer.views.media.photo import ShownPhoto
from viz_transformer.views.media.sound import ShownSound
from viz_transformer.views.selection import Selection


def show(trace: Trace, selection: Selection) -> ShownStack:
    name = selection.stack or default_stack(trace)
    if is_text(trace, name):
        return ShownStack.of(trace, selection)
    last = trace.stack(name).keys[-1]
    kind = ShownPhoto if last.patch else ShownMedia if last.seconds is None else ShownSound
    return kind.of(trace, replace(selection, words=False, hide="none"))
