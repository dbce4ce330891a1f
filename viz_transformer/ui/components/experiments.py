"""What the pages with tabs share: the tabs, notices for an unsuitable model, and output changes."""

from collections.abc import Mapping, Sequence

import numpy as np

from viz_transformer.models import catalog
from viz_transformer.models.base import Model
from viz_transformer.paths import short_name
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats, Token, Trace
from viz_transformer.ui.components.answer import answer_blocks
from viz_transformer.ui.components.bar import switch_model
from viz_transformer.ui.components.blocks import Block, Button, Choice, Group, Paragraph
from viz_transformer.ui.context import RequestContext
from viz_transformer.views.builders.attention import meaningful_answer
from viz_transformer.views.builders.captions import clipping_notes, token_axis
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.matrix import Grid
from viz_transformer.views.text import format_number

FULL_MODEL = "zh-en"  # shipped, with all three stacks, so every experiment applies to it


def part_tabs(current: str, parts: Mapping[str, Text], reset: Sequence[str] = ()) -> Block:
    label = Message("positions.parts")
    tabs = Choice("view", label, current, parts, "tabs", False, also=dict.fromkeys(reset))
    return Group("parts", [tabs])


def switch_button(
    context: RequestContext, name: str = FULL_MODEL, style: str = "", **also: str
) -> Block:
    """To the model's own example, since the present text may be in another language."""
    change = {**switch_model(context, name), "text": None, **also}
    return Button(Message("positions.switch", model=short_name(name)), change, style=style)


def not_applicable_card(context: RequestContext, reason: Message) -> Block:
    button = switch_button(context, style="primary") if catalog.find(FULL_MODEL) else None
    return Group("card", [Paragraph(reason, "notice"), button])


def weights_only_card(context: RequestContext, model: Model) -> Block:
    return not_applicable_card(context, Message("positions.weights_only", model=model.info.name))


def answer_row(label: Text, trace: Trace) -> Block | None:
    if meaningful_answer(trace) is None:
        return None
    return Group("outcome row", [Paragraph(label, "label"), *answer_blocks(trace)[1:]])


def largest_change(change: Floats) -> str:
    largest = float(np.abs(change).max())
    return format_number(largest, ".2g" if largest < 10 else ".0f")


def change_matrix(
    change: Floats, tokens: Sequence[Token], title: Text, model: Model, largest: Floats
) -> Grid:
    """How each token's output vector changed, on the scale that `largest` needs."""
    # A scale fitted to rounding errors would make them look like an effect.
    scale = Scale.without_outliers(largest, Message("positions.change"), least=0.01)
    return Grid(
        title=title,
        subtitle=Message("positions.largest", model=model.info.name, size=largest_change(change)),
        notes=[*model.info.notes, *clipping_notes(change, scale)],
        values=change,
        rows=token_axis(tokens, Message("positions.token")),
        columns=Axis.numbered(change.shape[1], Message("positions.output_dimension")),
        scale=scale,
        named_rows=True,
    )
