"""An experiment: without the causal mask, a later word changes earlier predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from viz_transformer.errors import InputError
from viz_transformer.models.experiments.masking import EditedPredictions, compare_edit
from viz_transformer.models.experiments.rerun import source_and_target
from viz_transformer.models.limits import check_text
from viz_transformer.models.text import TextModel
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Token, check_position
from viz_transformer.ui.components.blocks import (
    Block,
    Chip,
    Chips,
    Figure,
    Group,
    Paragraph,
    Table,
    TextField,
)
from viz_transformer.ui.components.experiments import largest_change, not_applicable_card
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.masks.padding import CONDITIONS
from viz_transformer.ui.pages.masks.state import bar_trace, read_tokens
from viz_transformer.views.builders.captions import token_axis, token_label
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.matrix import Matrix

ROWS_LISTED = 12


@dataclass(frozen=True)
class CausalMaskParams:
    edit: Annotated[int, Field(ge=1)] | None = None  # the position of the token to replace
    word: str = ""


def render(context: RequestContext) -> Iterator[Block]:
    options, model = context.read(CausalMaskParams), context.text_model()
    if not model.task.generates:
        yield not_applicable_card(context, Message("masks.no_decoder", model=model.info.name))
        return
    if "cross" in model.info.stacks:
        source, tokens = source_and_target(bar_trace(context, model))
    else:
        source, tokens = (), tuple(read_tokens(context, model))
    if len(tokens) < 2:
        raise InputError("masks.too_short", "text")
    words = [i for i, token in enumerate(tokens) if i and token.label.isalnum()]
    at = options.edit or (words[-1] if words else len(tokens) - 1)
    check_position("edit", at, len(tokens))
    yield edit_card(tokens, at, options.word or other_token(model, tokens, at).label)

    new = typed_token(model, options.word, tokens[at]) or other_token(model, tokens, at)
    edited = (*tokens[:at], new, *tokens[at + 1 :])
    results = {
        masked: context.cached(
            model,
            ("edit", source, tokens, edited, masked),
            partial(compare_edit, model, source, tokens, edited, masked),
        )
        for masked in CONDITIONS
    }
    picture = changes_matrix(context, results, edited, at, tokens[at])
    figure = Figure("changes", picture, Message("masks.read_future"), "fill")
    table = Group("card", [*verdicts(results, at), earlier_table(model, results, tokens, at)])
    yield Group("panels lopsided", [Group("card", [figure]), table])


def edit_card(tokens: Sequence[Token], at: int, word: str) -> Block:
    chips = [
        Chip(token_label(token), style="marked" * (i == at), change={"edit": i} if i else None)
        for i, token in enumerate(tokens)
    ]
    field = TextField("word", Message("masks.replace_by"), word, style="word")
    label = Paragraph(Message("masks.click_to_edit"), "label")
    return Group("answer card", [Group("row", [label, Chips(chips), field])])


def typed_token(model: TextModel, word: str, old: Token) -> Token | None:
    """The word's first token, so that all other tokens keep their positions."""
    if not word.strip():
        return None
    check_text(word, "word")
    space = " " * old.text.startswith(" ")
    tokens = model.processor.tokens_of_ids(model.processor.prefix_ids(space + word.strip()))
    return next((token for token in tokens if token.text.strip() or token.unknown), None)


def other_token(model: TextModel, tokens: Sequence[Token], at: int) -> Token:
    """Until the user types a word: the longest token that stands elsewhere in the sentence."""
    near = {token.id for token in tokens[at - 1 : at + 2]}
    others = [token for token in tokens if token.id not in near and not token.special]
    neighbour = model.processor.tokens_of_ids([(tokens[at].id + 1) % model.backend.vocab_size])[0]
    return max(others, key=lambda token: len(token.label), default=neighbour)


def changes_matrix(
    context: RequestContext,
    results: dict[bool, EditedPredictions],
    edited: Sequence[Token],
    at: int,
    old: Token,
) -> Matrix:
    values = np.stack([result.change for result in results.values()])
    label = Message("masks.logit_change")
    return Matrix(
        title=Message("masks.edited", old=token_label(old), new=token_label(edited[at])),
        subtitle=context.text_model().info.name,
        values=values,
        rows=Axis([side.render(context.language) for side in CONDITIONS.values()]),
        columns=token_axis(edited, Message("masks.prediction_after")),
        scale=Scale(label, high=float(values.max()) or 1.0, square_root=True),
        column=at,
    )


def verdicts(results: dict[bool, EditedPredictions], at: int) -> list[Block]:
    return [
        Paragraph(
            Message("masks.verdict", side=side, size=largest_change(results[masked].change[:at]))
        )
        for masked, side in CONDITIONS.items()
    ]


def earlier_table(
    model: TextModel, results: dict[bool, EditedPredictions], tokens: Sequence[Token], at: int
) -> Block:
    def cell(result: EditedPredictions, position: int) -> Message:
        top = model.processor.tokens_of_ids([result.top_tokens[position]])[0].label
        before, after = result.before[position], result.after[position]
        return Message("masks.chance", token=top, before=before, after=after)

    rows: list[list[Text]] = [
        [token_label(tokens[position]), *(cell(result, position) for result in results.values())]
        for position in range(max(0, at - ROWS_LISTED), at)
    ]
    hint = Paragraph(Message("masks.about_earlier"), "hint")
    return Group(
        "column", [Table([Message("masks.after_token"), *CONDITIONS.values()], rows), hint]
    )
