"""The controls and the cards of the Words tab."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from viz_transformer.explain.attribution import Attribution, Comparison
from viz_transformer.explain.attribution.methods import METHODS
from viz_transformer.models.base import Model
from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Change,
    Chip,
    Chips,
    Choice,
    Figure,
    Group,
    Paragraph,
    Slider,
    TextField,
    Toggle,
)
from viz_transformer.views.builders.captions import token_label
from viz_transformer.views.builders.explain import attribution as builder

MAX_NEW_TOKENS = 40


def target_name(model: Model) -> str:
    return "target" if model.task.is_seq2seq else "answer"


def controls(model: Model, options: Any) -> Block:
    names = {name: builder.method_name(name) for name in METHODS}
    label, target = Message("attribution.method"), target_name(model)
    blocks: list[Block] = [
        Choice("method", label, options.method, names, show_label=False),
        TextField(
            target,
            Message("attribution.explain"),
            getattr(options, target),
            Message("attribution.own_answer"),
            also={"output": None},
        ),
        TextField(
            "against",
            Message("attribution.against"),
            options.against,
            Message("attribution.another_answer"),
        ),
    ]
    if model.task.continues_text and not options.answer:
        length = Message("attribution.tokens_to_write")
        count, reset = options.max_new_tokens, {"output": None, "against": None}
        blocks.append(Slider("max_new_tokens", length, count, 1, MAX_NEW_TOKENS, also=reset))
    return Group("word-controls row", blocks)


def output_chips(result: Attribution, can_choose: bool) -> Block:
    """A contrast's token comes after those that both outputs share."""
    labels, values = builder.output_labels(result), builder.output_values(result)
    shares = [None] * len(labels) if result.probabilities is None else result.probabilities.tolist()
    chips = [Chip(token_label(token)) for token in result.written[: -len(labels)]]
    chips += map(Chip, labels, values, shares)
    if can_choose:
        first = len(chips) - len(labels)
        chips = [
            replace(
                chip,
                style="marked" * (index == first + result.output),
                change={"output": index} | ({"against": None} if result.written else {}),
            )
            for index, chip in enumerate(chips)
        ]
    return Chips(chips)


def removal_card(words: Sequence[str], without: str, before: Attribution | None) -> Block:
    blocks: list[Block] = [
        Paragraph(Message("attribution.removed"), "label"),
        Chips([Chip(word, style="struck") for word in words]),
    ]
    if before:
        blocks += [Paragraph(Message("attribution.before"), "label"), output_chips(before, False)]
    buttons = [Button(Message("attribution.undo"), {"without": without.rpartition(".")[0] or None})]
    if len(words) > 1:
        buttons.append(Button(Message("attribution.restore"), {"without": None}))
    return Group("removal card", [Group("row", [*blocks, Group("row end", buttons)])])


def answer_card(result: Attribution, removals: Sequence[Change | None]) -> Block:
    how = Message("attribution.click_to_remove") if any(removals) else ""
    caption = Message(
        "attention.caption", what=Message(f"attribution.read_{result.method}"), how=how
    )
    picture = replace(builder.shaded_input(result), model="")
    figure = Figure("words", picture, caption, choices=removals)
    if len(result.outputs) == 1 and len(result.written) <= 1:
        return Group("scores card", [figure])
    label = Paragraph(Message("attribution.choose_output"), "label")
    return Group("scores card", [Group("outputs row", [label, output_chips(result, True)]), figure])


def comparison_cards(
    result: Attribution, comparison: Comparison, slow: bool, may_be_slow: bool
) -> Iterator[Block]:
    pictures = builder.method_pictures(result, comparison)
    curves = builder.deletion_curves(result, comparison)
    reading = Message("attribution.read_curves")
    beside = Group("card", [Figure("faithfulness", curves, reading, "fill")])
    stated = builder.shared(result)["notes"]  # by the picture above
    for name, each in pictures.items():
        pictures[name] = replace(each, notes=[note for note in each.notes if note not in stated])
    methods: list[Block] = [
        Group("columns", [Figure(name, each, style="small") for name, each in pictures.items()])
        if result.photo
        else Figure("methods", pictures["methods"], Message("attribution.read_methods"), "fill")
    ]
    if slow or len(comparison.scores) < len(METHODS):
        toggle = Toggle("slow", Message("attribution.slow"), slow)
        methods.append(
            toggle if may_be_slow else Paragraph(Message("attribution.left_out"), "hint")
        )
    yield Group("word-methods panels lopsided", [Group("card", methods), beside])


def matrix_card(result: Attribution) -> Block:
    picture, caption = (
        replace(builder.matrix(result), row=result.output),
        Message("attribution.read_matrix"),
    )
    return Group("all-outputs card", [Figure("matrix", picture, caption, picks=("output", "key"))])
