"""Shows the ranking of heads by what switching each off does to the current answer."""

import numpy as np

from viz_transformer.labels import decimals_to_rank
from viz_transformer.strings import Message
from viz_transformer.trace import Floats
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Chip,
    Chips,
    Group,
    Paragraph,
    Progress,
)
from viz_transformer.ui.pages.attention.state import UNMARK, AttentionState, Effects
from viz_transformer.ui.server.jobs import ThreadJob
from viz_transformer.views.builders.captions import stack_name
from viz_transformer.views.text import format_number

LEADERS_SHOWN = 4


def harm(page: AttentionState, effects: Effects) -> Floats:
    """(layer, head) for the stack on screen: how far the answer's log-probability falls."""
    falls = np.zeros(page.intact.shapes[page.shown.name], np.float32)
    for stack, layer, head, change in effects:
        if stack == page.shown.name:
            falls[layer, head] = -change
    return falls


def ranking_progress(job: ThreadJob[Effects]) -> Block:
    done, total = job.progress or (0, 0)
    label = Message("attention.ranking", done=done, total=total or "…")
    stop = Button(Message("attention.stop"), {"sort": None}, action="stop ranking")
    return Group("row", [Progress(label, done / total if total else None), stop])


def leaders(effects: Effects) -> Block:
    """The overview shows one stack, and these few show which of the stacks matters most."""
    decimals = decimals_to_rank(change for *_, change in effects[:LEADERS_SHOWN])
    chips = [
        Chip(
            Message("attention.leader", stack=stack_name(stack), layer=layer, head=head),
            format_number(-change, f".{decimals}f"),
            change={"stack": stack, "layer": layer, "head": head, **UNMARK},
        )
        for stack, layer, head, change in effects[:LEADERS_SHOWN]
    ]
    return Group("row", [Paragraph(Message("attention.leaders"), "label"), Chips(chips)])
