"""The card with the model's output, and with its output when some heads are ablated."""

import math
from dataclasses import replace
from functools import partial

from viz_transformer.models import catalog
from viz_transformer.models.ablation import answer_log_probability
from viz_transformer.strings import Message
from viz_transformer.trace import Outcome
from viz_transformer.ui.components.answer import answer_blocks
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Change,
    Chip,
    Group,
    Paragraph,
    TextField,
)
from viz_transformer.ui.pages.attention.state import CLEAR_MARKS, AttentionState
from viz_transformer.views.builders.attention import meaningful_answer
from viz_transformer.views.builders.captions import head_names
from viz_transformer.views.text import percent


def linked(page: AttentionState, outcome: Outcome, chip: Chip) -> Chip:
    """A click on a caption or a detected box shows its own attention."""
    if outcome.cosine is not None:
        caption = page.options.target or (page.intact.answer and page.intact.answer.text)
        change = {"target": outcome.text, **to_stack(page, "text")}
        is_shown = page.shown.name == "text" and outcome.text == caption
    elif outcome.query is not None:
        query = page.shown.thumbnail_query(page.selection)
        change = {**to_stack(page, "cross"), "query": outcome.query}
        is_shown = page.shown.name == "cross" and outcome.query == query
    else:
        return chip
    return replace(chip, style="marked" * is_shown, change=change)


def to_stack(page: AttentionState, stack: str) -> Change:
    if page.shown.name == stack:
        return CLEAR_MARKS
    return {"stack": stack, **CLEAR_MARKS, **dict.fromkeys(["layer", "head", "rollout", "sort"])}


def answer_card(page: AttentionState) -> Block:
    # Already before the first click, so that the thumbnails do not move under the pointer.
    if page.trace.ablated or page.options.click == "switch":
        return ablation_card(page)
    entry = catalog.find(page.context.model_name)
    is_audio = page.context.media_kind == "audio"
    prompt = Message("attention.transcript" if is_audio else "attention.target")
    target = TextField(
        "target",
        prompt,
        page.options.target,
        placeholder=prompt,
        show_label=False,
        style="target",
        also=CLEAR_MARKS,
    )
    return Group(
        "answer card",
        [
            Group(
                "row",
                [
                    *answer_blocks(page.trace, partial(linked, page)),
                    Paragraph(entry.description if entry else "", "hint about grow"),
                    target if page.model.task.is_seq2seq else None,
                ],
            )
        ],
    )


def ablation_card(page: AttentionState) -> Block:
    intact, trace = page.intact, page.trace
    after = Message("attention.with_heads_off", heads=head_names(trace) or "–")
    sides = [
        Group("column", [Paragraph(title, "heading"), Group("row", answer_blocks(side))])
        for title, side in ((Message("attention.all_on"), intact), (after, trace))
    ]
    all_on = {"off": None, **({} if page.has_fixed_tokens else page.clear_marks)}
    footer: list[Block] = [Button(Message("attention.switch_all_on"), all_on, style="end")]
    if (answer := meaningful_answer(intact)) and answer.choices:
        footer.insert(0, Paragraph(probability_change(page)))
    return Group("answer card", [Group("columns before-and-after", sides), Group("row", footer)])


def probability_change(page: AttentionState) -> Message:
    def probabilities() -> list[float]:
        return [
            math.exp(answer_log_probability(page.model, page.intact, off))
            for off in ((), page.trace.ablated)
        ]

    before, after = page.context.cached(page.trace, "probabilities", probabilities)
    return Message(
        "attention.probability_change",
        before=percent(before),
        after=percent(after),
        points=f"{100 * (after - before):+z.1f}".replace("-", "−"),
    )
