"""What the tabs of the Masks page all read: a text that is short enough, and a head."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from viz_transformer.errors import InputError
from viz_transformer.models.experiments.rerun import kept_heads
from viz_transformer.models.text import TextModel
from viz_transformer.strings import Message
from viz_transformer.trace import Token, Trace
from viz_transformer.ui.components.blocks import Block, Choice
from viz_transformer.ui.context import RequestContext
from viz_transformer.views.builders.selection import Selection

MAX_TOKENS = 256


@dataclass(frozen=True)
class HeadParams:
    """These come along from the Attention page, where they may be "mean"."""

    layer: int | Literal["mean"] = 0
    head: int | Literal["mean"] = 0


def read_head(
    context: RequestContext, model: TextModel, stack: str
) -> tuple[int, int, list[Block]]:
    """The layer, the head, and the menus that choose them."""
    place = context.read(HeadParams)
    layer, head = Selection(stack, place.layer, place.head).one_head(model.info.stacks, stack)
    heads = kept_heads(model.info.stacks, model.info.removed, stack, layer)
    head = head if head in heads else heads[0]
    named = ("layer", layer, range(model.info.stacks[stack][0])), ("head", head, heads)
    menus: list[Block] = [
        Choice(name, Message(f"picture.{name}_axis"), at, numbered(among), "menu")
        for name, at, among in named
    ]
    return layer, head, menus


def numbered(numbers: Iterable[int]) -> dict[str, str]:
    return {str(number): str(number) for number in numbers}


def check_count(tokens: int) -> None:
    if tokens > MAX_TOKENS:
        raise InputError("masks.too_long", "text", tokens=tokens, limit=MAX_TOKENS)


def read_tokens(context: RequestContext, model: TextModel, text: str | None = None) -> list[Token]:
    tokens = model.tokenize(context.text if text is None else text, context.pair or None)
    check_count(len(tokens))
    return tokens


def bar_trace(context: RequestContext, model: TextModel) -> Trace:
    """Always with the model's own translation, since the answers on this page are its own."""
    read_tokens(context, model)
    trace = context.trace(model)
    check_count(len(trace.stack(trace.stacks[-1]).queries))
    return trace
