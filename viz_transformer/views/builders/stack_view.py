"""Chooses the `StackView` class for a stack, by whether its keys are text, patches or audio."""

from dataclasses import replace

from viz_transformer.analysis.heads import is_text
from viz_transformer.trace import Trace
from viz_transformer.views.builders.attention import StackView, default_stack
from viz_transformer.views.builders.media.audio import AudioStackView
from viz_transformer.views.builders.media.base import MediaStackView
from viz_transformer.views.builders.media.image import ImageStackView
from viz_transformer.views.builders.norms import NormStackView
from viz_transformer.views.builders.selection import Selection


def stack_view(trace: Trace, selection: Selection) -> StackView:
    name = selection.stack or default_stack(trace)
    if is_text(trace, name):
        return (NormStackView if selection.norms else StackView).of(trace, selection)
    last = trace.stack(name).keys[-1]
    kind = (
        ImageStackView if last.patch else MediaStackView if last.seconds is None else AudioStackView
    )
    return kind.of(trace, replace(selection, words=False, hide="none"))
