"""What the model answered, and what it answers with some heads switched off."""

import math
from dataclasses import replace

from viz_transformer.models import catalog
from viz_transformer.models.ablation import answer_log_probability
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Outcome, Trace
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Change,
    Chip,
    Chips,
    Group,
    Paragraph,
    TextField,
)
from viz_transformer.ui.pages.attention.state import UNMARK, AttentionState
from viz_transformer.views.builders.attention import meaningful_answer
from viz_transformer.views.builders.captions import head_names
from viz_transformer.views.text import format_number

WRITING = ("translation", "transcription")


def percent(probability: float) -> str:
    return f"{100 * probability:.1f}%" if probability >= 0.001 else f"{100 * probability:.1g}%"


def outcome_chip(outcome: Outcome, page: AttentionState | None) -> Chip:
    """With the `page`, a box or a caption leads to its own attention."""
    detail: Text = f"{outcome.tag} {percent(outcome.probability)}"
    change: Change | None = None
    is_shown = False
    if outcome.cosine is not None:
        detail = Message(
            "overlay.cosine", cosine=format_number(outcome.cosine, ".2f"), probability=detail
        )
        if page:
            change = {"target": outcome.text, **to_stack(page, "text")}
            caption = page.options.target or (page.intact.answer and page.intact.answer.text)
            is_shown = page.shown.name == "text" and outcome.text == caption
    elif page and outcome.query is not None:
        change = {**to_stack(page, "cross"), "query": outcome.query}
        query = page.shown.thumbnail_query(page.selection)
        is_shown = page.shown.name == "cross" and outcome.query == query
    return Chip(outcome.text, detail, outcome.probability, "marked" * is_shown, change)


def to_stack(page: AttentionState, stack: str) -> Change:
    if page.shown.name == stack:
        return UNMARK
    return {"stack": stack, **UNMARK, **dict.fromkeys(["layer", "head", "rollout", "sort"])}


def answer_blocks(trace: Trace, page: AttentionState | None = None) -> list[Block]:
    answer = meaningful_answer(trace)
    if answer is None:
        return [Paragraph(Message("attention.no_answer"), "hint")]
    label = Message("attention.answer_given" if answer.given else f"attention.answer_{answer.task}")
    if answer.task == "classification" and not answer.outcomes:  # a regression's numbers
        return [
            Paragraph(Message("attention.answer_score"), "label"),
            Paragraph(answer.text, "large"),
        ]
    if answer.task in WRITING:
        return [
            Paragraph(label, "label"),
            Paragraph(answer.text, "large" if trace.sound is None else "large transcript"),
        ]
    chips = [outcome_chip(outcome, page) for outcome in answer.outcomes]
    if answer.task == "matching":
        chips.sort(key=lambda chip: -(chip.share or 0))
    if trace.photo and answer.task == "classification":  # ImageNet lists synonyms after a name
        chips = [replace(chip, text=str(chip.text).partition(", ")[0]) for chip in chips]
    nothing = Paragraph(Message("attention.nothing_found"), "hint")
    return [Paragraph(label, "label"), Chips(chips) if chips else nothing]


def answer_card(page: AttentionState) -> Block:
    # Already before the first click, so that the thumbnails do not move under the pointer.
    if page.trace.ablated or page.options.click == "switch":
        return before_and_after(page)
    entry = catalog.find(page.context.model_name)
    task = page.model.info.task
    invitation = Message("attention.transcript" if task == "transcription" else "attention.target")
    target = TextField(
        "target",
        invitation,
        page.options.target,
        placeholder=invitation,
        show_label=False,
        style="target",
        also=UNMARK,
    )
    return Group(
        "answer card",
        [
            Group(
                "row",
                [
                    *answer_blocks(page.trace, page),
                    Paragraph(entry.description if entry else "", "hint about grow"),
                    target if task in WRITING else None,
                ],
            )
        ],
    )


def before_and_after(page: AttentionState) -> Block:
    intact, trace = page.intact, page.trace
    after = Message("attention.with_heads_off", heads=head_names(trace) or "–")
    sides = [
        Group("column", [Paragraph(title, "heading"), Group("row", answer_blocks(side))])
        for title, side in ((Message("attention.all_on"), intact), (after, trace))
    ]
    all_on = {"off": None, **({} if page.has_fixed_tokens else page.unmark)}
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

    before, after = page.context.derive(page.trace, "probabilities", probabilities)
    return Message(
        "attention.probability_change",
        before=percent(before),
        after=percent(after),
        points=f"{100 * (after - before):+z.1f}".replace("-", "−"),
    )
