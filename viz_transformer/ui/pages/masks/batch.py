"""Sentences of different lengths in one batch: the scores, the mask, and the weights after it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self

from pydantic import Field

from viz_transformer.errors import InputError
from viz_transformer.models.experiments.masking import mask_future, mask_padding
from viz_transformer.models.experiments.rerun import padded, source_and_target, trace_tokens
from viz_transformer.models.input_warnings import input_notes
from viz_transformer.models.text import TextModel
from viz_transformer.strings import Message
from viz_transformer.trace import Token, Trace
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Chip,
    Chips,
    Choice,
    Figure,
    Fold,
    Group,
    Paragraph,
    TextField,
)
from viz_transformer.ui.components.experiments import switch_button
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.masks.state import bar_trace, read_head, read_tokens
from viz_transformer.views.builders.captions import token_label
from viz_transformer.views.builders.masks import Form, mask_matrix, scores_matrix, weights_matrix

MAX_SENTENCES = 8
STACKS = {"padding": "encoder", "look_ahead": "decoder", "combined": "decoder", "cross": "cross"}


@dataclass(frozen=True)
class BatchParams:
    mask: Literal["padding", "look_ahead", "combined", "cross"] | None = None
    form: Form = "boolean"
    others: str | None = None  # the rest of the batch, one sentence a line
    sentence: Annotated[int, Field(ge=0)] | None = None


@dataclass(frozen=True)
class Sentence:
    """One row of the batch, before padding. Only a translation model's has a target."""

    source: tuple[Token, ...]
    target: tuple[Token, ...] = ()
    predicted: tuple[Token, ...] = ()
    notes: tuple[Message, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, trace: Trace) -> Self:
        predicted = trace.stack("cross").predicted if "cross" in trace.stacks else ()
        return cls(*source_and_target(trace), predicted, trace.notes)


def render(context: RequestContext) -> Iterator[Block]:
    options, model = context.read(BatchParams), context.text_model()
    kinds = [kind for kind, stack in STACKS.items() if stack in model.info.stacks]
    usual = "padding" if "padding" in kinds else "combined"
    kind = options.mask if options.mask and options.mask in kinds else usual
    stack = STACKS[kind]
    layer, head, menus = read_head(context, model, stack)
    first = read_sentence(context, model)
    others = other_texts(context, model, options)
    yield Group("dials row", [*mask_choices(kind, kinds, options), *menus, others_menu(others)])

    if len(others) >= MAX_SENTENCES:
        raise InputError("masks.too_many", "others", limit=MAX_SENTENCES)
    sentences = [first, *(other_sentence(context, model, text) for text in others)]
    rows = [one.target if stack == "decoder" and one.target else one.source for one in sentences]
    shown = options.sentence
    if shown is None:  # the shortest has the most padding to show
        shown = min(range(len(rows)), key=lambda index: len(rows[index]))
    if shown >= len(rows):
        raise InputError("masks.no_such_sentence", "sentence", last=len(rows) - 1)
    yield batch_card(model, rows, shown)

    lengths = max(len(one.source) for one in sentences), max(len(one.target) for one in sentences)
    alone = sentences[shown]
    key = ("in batch", alone, lengths, kind == "look_ahead")
    trace = context.cached(model, key, lambda: in_batch(model, alone, lengths, kind))
    trace = replace(trace, notes=alone.notes)
    weights = weights_matrix(trace, stack, layer, head, Message("masks.weights"))
    title, mask = Message(f"masks.title_{kind}"), trace.stack(stack).mask[layer]
    figures = {
        "scores": (scores_matrix(trace, stack, layer, head, weights), "masks.read_scores"),
        "mask": (
            mask_matrix(mask, weights.rows, weights.columns, title, options.form),
            f"masks.read_{kind}",
        ),
        "weights": (weights, "masks.read_weights"),
    }
    cards = [
        Group("card", [Figure(name, picture, Message(caption), "fill")])
        for name, (picture, caption) in figures.items()
    ]
    yield Group("panels three", cards)
    if len(kinds) < len(STACKS):
        lacking = Message(f"masks.only_{stack}", model=model.info.name)
        yield Group("row", [Paragraph(lacking, "hint"), switch_button(context)])


def in_batch(model: TextModel, alone: Sentence, lengths: Sequence[int], kind: str) -> Trace:
    """One row of the padded batch. Rows are independent, so the others need not be run."""
    source, target = alone.source, alone.target
    real = {"encoder": len(source), "cross": len(source)}
    if kind != "look_ahead":
        real["decoder"] = len(target or source)
    padded_pair = padded(model, source, lengths[0]), padded(model, target, lengths[1])
    trace = trace_tokens(model, *padded_pair, [mask_future, mask_padding(real)], ["scaled", "bias"])
    stacks = dict(trace.by_stack)
    if target:
        predicted = padded(model, alone.predicted, lengths[1])
        stacks["cross"] = replace(stacks["cross"], predicted=tuple(predicted))
    return replace(trace, by_stack=stacks)


def other_texts(context: RequestContext, model: TextModel, options: BatchParams) -> list[str]:
    """What the user typed, or else one text that is somewhat longer or shorter than the bar's."""
    if options.others is not None:
        return [line for line in options.others.splitlines() if line.strip()]
    length = len(read_tokens(context, model))
    for text in (example.text for example in context.examples if "\n" not in example.text):
        with suppress(InputError):  # an example may be too long for a user's own model
            if 2 <= abs(len(read_tokens(context, model, text)) - length) <= max(4, length // 2):
                return [text]
    words = context.text.split()
    pieces, space = (words, " ") if len(words) > 1 else (list(words[0]), "")
    return [space.join(pieces[: 2 * len(pieces) // 3] or pieces * 3)]


def read_sentence(context: RequestContext, model: TextModel, other: str | None = None) -> Sentence:
    """The bar's, or another. An encoder-decoder must run first, to get its decoder's input."""
    if "cross" in model.info.stacks:
        return Sentence.of(context.trace(model, other) if other else bar_trace(context, model))
    tokens = read_tokens(context, model, other)
    notes = input_notes(model.info, f"{other or context.text} {context.pair}", tokens)
    return Sentence(tuple(tokens), notes=(*model.info.notes, *notes))


def other_sentence(context: RequestContext, model: TextModel, text: str) -> Sentence:
    try:
        read_tokens(context, model, text)
    except InputError as error:
        error.field = "others"
        raise
    return read_sentence(context, model, text)


def mask_choices(kind: str, kinds: Sequence[str], options: BatchParams) -> list[Block]:
    names = {name: Message(f"masks.kind_{name}") for name in kinds}
    forms = {"boolean": "0 / 1", "additive": "0 / −∞"}
    return [
        Choice("mask", Message("masks.mask"), kind, names, show_label=False),
        Choice("form", Message("masks.form"), options.form, forms),
    ]


def others_menu(others: Sequence[str]) -> Block:
    label = Message("masks.others")
    box = TextField(
        "others",
        label,
        "\n".join(others),
        lines=4,
        show_label=False,
        submit=Message("app.run"),
        also={"sentence": None},
    )
    hint = Paragraph(Message("masks.about_others", limit=MAX_SENTENCES - 1), "hint")
    return Fold(label, [hint, box], popup=True, style="others-menu end")


def batch_card(model: TextModel, rows: Sequence[Sequence[Token]], shown: int) -> Block:
    longest = max(map(len, rows))

    def line(index: int, row: Sequence[Token]) -> Block:
        chips = [
            Chip(token_label(token), style="" if position < len(row) else "faded")
            for position, token in enumerate(padded(model, row, longest))
        ]
        label, style = Message("masks.sentence", n=index), "chip selected"
        button = Button(label, {"sentence": index}, style=style if index == shown else "chip")
        return Group("sentence", [button, Chips(chips)])

    return Group("batch card", [line(index, row) for index, row in enumerate(rows)])
