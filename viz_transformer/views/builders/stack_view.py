"""Chooses how a stack is shown, by what its keys are."""

from dataclasses import replace

from viz_transformer.analysis.heads import is_text
from viz_transformer.trace import Trace
from viz_transformer.views.builders.attention import StackView, default_stack
from viz_transformer.views.builders.media.base import MediaStackView
from viz_transformer.views.builders.media.photo import PhotoStackView
from viz_transformer.views.builders.media.sound import SoundStackView
from viz_transformer.views.builders.selection import Selection


def show(trace: Trace, selection: Selection) -> StackView:
    name = selection.stack or default_stack(trace)
    if is_text(trace, name):
        return StackView.of(trace, selection)
    last = trace.stack(name).keys[-1]
    kind = (
        PhotoStackView if last.patch else MediaStackView if last.seconds is None else SoundStackView
    )
    return kind.of(trace, replace(selection, words=False, hide="none"))
