"""An experiment: shuffle the words, with and without the positional encoding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from viz_transformer.analysis.words import word_starts
from viz_transformer.models.catalog import ExampleInput, example
from viz_transformer.models.experiments.shuffling import (
    ShuffleResult,
    shuffled_order,
    trace_permuted,
)
from viz_transformer.models.text import TextModel
from viz_transformer.nn import Network
from viz_transformer.strings import Message
from viz_transformer.tasks.question_answering import QuestionAnswering
from viz_transformer.tasks.tagging import Tagging
from viz_transformer.trace import Token, Trace
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Chip,
    Chips,
    Figure,
    Group,
    Paragraph,
)
from viz_transformer.ui.components.experiments import (
    answer_row,
    change_matrix,
    not_applicable_card,
    switch_button,
    weights_only_card,
)
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.positions.schemes import model_scheme
from viz_transformer.views.builders.captions import token_label

# A model can guess the order of most sentences from their words. Of these, it cannot.
ORDER_SENSITIVE = {"zh-en": "狗在追猫。", "en-zh": "The cat is chasing the dog."}


@dataclass(frozen=True)
class ShuffleParams:
    seed: Annotated[int, Field(ge=0)] = 0


def order_examples(context: RequestContext) -> list[ExampleInput]:
    text = ORDER_SENSITIVE.get(context.model_name)
    return [example("catalog.who_chases", text)] if text else []


def render(context: RequestContext) -> Iterator[Block]:
    seed, model = context.read(ShuffleParams).seed, context.text_model()
    if model.info.weights_only:
        yield weights_only_card(context, model)
        return
    if not isinstance(model.network, Network) and not model_scheme(context, model):
        yield not_applicable_card(context, Message("positions.no_scheme", model=model.info.name))
        return
    tokens = model.tokenize(context.text, context.pair or None)
    order = shuffled_order(tokens, word_starts(tokens), seed)
    chips = Chips([Chip(token_label(tokens[index])) for index in order])
    again = Button(Message("positions.shuffle_again"), {"seed": seed + 1})
    label = Paragraph(Message("positions.shuffled"), "label")
    yield Group("batch card", [Group("sentence", [again, label, chips])])

    causal = "encoder" not in model.info.stacks
    if causal:
        leak = Paragraph(
            Message("positions.mask_tells_order", model=model.info.name), "notice grow"
        )
        yield Group("row", [leak, switch_button(context)])
    on, off = (shuffle(context, model, tokens, order, positions) for positions in (True, False))
    largest = max(on.change, off.change, key=lambda change: abs(change).max())
    cards = []
    for name, result in (("on", on), ("off", off)):
        title = Message(f"positions.positions_{name}")
        caption = caption_of(model, result, name)
        blocks = [
            Figure(
                name, change_matrix(result.change, tokens, title, model, largest), caption, "fill"
            ),
            answer_row(Message("positions.in_order"), result.before),
            answer_row(Message("positions.shuffled"), result.after),
        ]
        cards.append(Group("card", blocks))
    yield Group("panels", cards)


def shuffle(
    context: RequestContext,
    model: TextModel,
    tokens: Sequence[Token],
    order: Sequence[int],
    positions: bool,
) -> ShuffleResult:
    def run(order: Sequence[int]) -> Trace:
        key = ("in order", tuple(tokens), tuple(order), positions)
        return context.cached(model, key, lambda: trace_permuted(model, tokens, order, positions))

    return ShuffleResult.of(run(range(len(tokens))), run(order), order)


def caption_of(model: TextModel, result: ShuffleResult, positions: str) -> Message:
    if "encoder" not in model.info.stacks:
        return Message("positions.read_plain")
    if positions == "on":
        return Message("positions.read_on")
    if result.masked:
        return Message("positions.read_windowed")
    caption = Message("positions.read_off")
    answers_in_spans = isinstance(model.task, Tagging | QuestionAnswering)
    return Message("positions.read_off_spans", off=caption) if answers_in_spans else caption
