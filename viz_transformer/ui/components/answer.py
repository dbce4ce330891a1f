"""A model's output: its text, or its most probable classes, tokens or spans."""

from collections.abc import Callable
from dataclasses import replace

from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS
from viz_transformer.trace import Outcome, Trace
from viz_transformer.ui.components.blocks import (
    Block,
    Chip,
    Chips,
    Paragraph,
)
from viz_transformer.views.builders.attention import meaningful_answer
from viz_transformer.views.text import format_number, percent


def outcome_chip(outcome: Outcome) -> Chip:
    detail: Text = f"{outcome.tag} {percent(outcome.probability)}"
    if outcome.cosine is not None:
        cosine = format_number(outcome.cosine, ".2f")
        detail = Message("overlay.cosine", cosine=cosine, probability=detail)
    return Chip(outcome.text, detail, outcome.probability)


def answer_blocks(
    trace: Trace, link: Callable[[Outcome, Chip], Chip] = lambda _, chip: chip
) -> list[Block]:
    """A label, then the text or the outcomes. `link` may make an outcome's chip clickable."""
    answer = meaningful_answer(trace)
    if answer is None:
        return [Paragraph(Message("attention.no_answer"), "hint")]
    label = Message("attention.answer_given" if answer.given else f"attention.answer_{answer.task}")
    if answer.task == "classification" and not answer.outcomes:  # a regression's numbers
        return [
            Paragraph(Message("attention.answer_score"), "label"),
            Paragraph(answer.text, "large"),
        ]
    if TASKS[answer.task].is_seq2seq:
        return [
            Paragraph(label, "label"),
            Paragraph(answer.text, "large" if trace.sound is None else "large transcript"),
        ]
    task = TASKS[answer.task]
    named = (replace(outcome_chip(each), text=task.readable(each.text)) for each in answer.outcomes)
    chips = list(map(link, answer.outcomes, named))
    if answer.task == "classification" and answer.text != answer.outcomes[0].text:
        # A multi-label classifier gives every label above 50%, which may be none.
        given = Paragraph(task.readable(answer.text), "large")
        return [Paragraph(label, "label"), given, Chips(chips)]
    if answer.task == "matching":
        chips.sort(key=lambda chip: -(chip.share or 0))
    if trace.photo and answer.task == "classification":  # ImageNet lists synonyms after a name
        chips = [replace(chip, text=str(chip.text).partition(", ")[0]) for chip in chips]
    nothing = Paragraph(Message("attention.nothing_found"), "hint")
    return [Paragraph(label, "label"), Chips(chips) if chips else nothing]
