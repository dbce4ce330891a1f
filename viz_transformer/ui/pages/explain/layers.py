"""The Layers tab: the logit lens at every position, and one token's way through the layers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from viz_transformer.errors import InputError
from viz_transformer.explain.lens import DECISIONS, Lens, follow, predict
from viz_transformer.explain.lens_states import HiddenStates, with_lens
from viz_transformer.models.text import TextModel
from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import (
    Block,
    Chip,
    Chips,
    Choice,
    Figure,
    Group,
    Paragraph,
    TextField,
)
from viz_transformer.ui.components.experiments import not_applicable_card
from viz_transformer.ui.components.sharing import call
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.explain.background import computed, offer_csv
from viz_transformer.ui.server import quotas
from viz_transformer.views.builders.captions import token_label
from viz_transformer.views.builders.explain import lens as builder
from viz_transformer.views.text import percent

TIED_TO_TEXT = ("position", "follow", "follow_id")


@dataclass(frozen=True)
class LayersParams:
    target: str | None = None
    position: Annotated[int, Field(ge=0)] | None = None
    follow: str | None = None  # the chosen token, as it was typed
    follow_id: Annotated[int, Field(ge=0)] | None = None  # or as it was clicked


def render(context: RequestContext) -> Iterator[Block]:
    options, any_model = context.read(LayersParams), context.model()
    try:
        model = with_lens(any_model)
    except InputError as error:
        yield not_applicable_card(context, error.message)
        return
    given = (context.text, context.pair or None, options.target if model.task.is_seq2seq else None)
    hidden = context.cached(model, ("states", *given), lambda: HiddenStates.of_text(model, *given))
    if model.task.is_seq2seq and hidden.answer:
        yield output_card(hidden.answer.text, options.target)
    limit = None if context.is_owner else quotas.LENS_POSITIONS
    found = yield from computed(
        context,
        model,
        ("lens", *given),
        Message("lens.working"),
        lambda progress: predict(model, hidden, progress, limit),
    )
    if found is None:
        return
    chosen = (options.position, options.follow or options.follow_id)
    try:
        lens = context.cached(found, chosen, lambda: follow(model, hidden, found, *chosen))
    except InputError as error:
        if error.field == "token":
            error.field = "follow" if options.follow else "follow_id"
        raise
    yield Group(
        "lens few" if lens.task in DECISIONS else "lens",
        [table_card(lens), trajectory_card(lens, model, options)],
    )
    offer_csv(context, lens, "lens")
    context.drawn = len(lens.positions)
    context.python_lines = python_lines(context, model, given[2], lens, chosen[1])


def output_card(output: str, target: str | None) -> Block:
    label = Message("attention.answer_given" if target else "attention.answer_translation")
    hint, reset = Message("attention.target"), dict.fromkeys(TIED_TO_TEXT)
    field = TextField("target", hint, target, hint, show_label=False, style="target", also=reset)
    row = [Paragraph(label, "label"), Paragraph(output, "large grow"), field]
    return Group("answer card", [Group("row", row)])


def table_card(lens: Lens) -> Block:
    table = builder.chosen_table(lens)
    if len(lens.positions) < len(lens.tokens):
        capped = Message("lens.capped", limit=len(lens.positions))
        table = replace(table, notes=[*table.notes, capped])
    figure = Figure(
        "lens",
        table,
        Message("lens.read_table"),
        "fill",
        picks=("position", "follow_id"),
        clicks=[{"follow": None}],
    )
    return Group("card", [part_menu(lens), figure])


def part_menu(lens: Lens) -> Block | None:
    """A long text has several tables. Choosing one moves to its last position."""
    parts = builder.parts(lens)
    if len(parts) == 1:
        return None
    names = {str(part[-1]): f"{part[0]}–{part[-1]}" for part in parts}
    shown = next(part[-1] for part in parts if lens.chosen.position in part)
    label = Message("lens.positions")
    return Choice("position", label, shown, names, "menu", also={"follow_id": None})


def trajectory_card(lens: Lens, model: TextModel, options: LayersParams) -> Block:
    position = lens.chosen.position
    column = lens.positions.index(position)
    final = zip(lens.ids[-1, column].tolist(), lens.probabilities[-1, column].tolist(), strict=True)
    chips = [
        Chip(
            token_label(lens.options[column][option]),
            percent(probability),
            probability,
            "marked" * (option == lens.chosen.option),
            {"position": position, "follow_id": option, "follow": None},
        )
        for option, probability in final
    ]
    label = Message("lens.follow")
    hint = Message("lens.type_label" if model.task.has_labels else "lens.type_token")
    field = TextField(
        "follow", label, options.follow, hint, show_label=False, also={"follow_id": None}
    )
    return Group(
        "trajectory card",
        [
            Group("row", [Paragraph(label, "label"), Chips(chips), field]),
            Figure("probability", builder.probability_curves(lens), style="fill"),
            Figure("rank", builder.rank_curves(lens), style="fill"),
        ],
    )


def python_lines(
    context: RequestContext, model: TextModel, target: str | None, lens: Lens, token: object
) -> list[str]:
    loaded = call("vt.load", context.model_name)
    if model.info.languages:
        loaded = call(f"{loaded}.in_language", *model.info.translates)
    given = {"pair": context.pair or None, "target": target, "position": lens.chosen.position}
    named = {name: value for name, value in (given | {"token": token}).items() if value is not None}
    language = {} if context.language == "en" else {"lang": context.language}
    return [
        f"model = {loaded}",
        f"result = {call('model.lens', context.text, **named)}",
        call("result.save", "lens.svg", **language),
        call("result.save", "rank.svg", figure="rank", **language),
    ]
