"""An experiment: without the padding mask, the output depends on the amount of padding."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import Field

from viz_transformer.errors import InputError
from viz_transformer.models.experiments.masking import padded_output, padding_hook
from viz_transformer.models.experiments.rerun import final_hidden_states, trace_with_answer
from viz_transformer.strings import Message
from viz_transformer.trace import Trace
from viz_transformer.ui.components.blocks import Block, Figure, Group, Paragraph, Slider
from viz_transformer.ui.components.experiments import answer_row, change_matrix, not_applicable_card
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.masks.state import read_tokens
from viz_transformer.views.specs.curves import Curve, Curves

MAX_PADDING = 32
AMOUNTS = (0, 4, 16, MAX_PADDING)
CONDITIONS = {True: Message("masks.with_mask"), False: Message("masks.without_mask")}


@dataclass(frozen=True)
class PaddingParams:
    pads: Annotated[int, Field(ge=0, le=MAX_PADDING)] = 16


def render(context: RequestContext) -> Iterator[Block]:
    options, model = context.read(PaddingParams), context.text_model()
    name = model.info.name
    if "encoder" not in model.info.stacks:
        yield not_applicable_card(context, Message("masks.padding_hidden", model=name))
        return
    tokens = tuple(read_tokens(context, model))
    room = min(MAX_PADDING, model.info.max_length - len(tokens))
    if not room:
        raise InputError("masks.no_room", "text", model=name)
    pads = min(options.pads, room)
    amounts = sorted({min(amount, room) for amount in (*AMOUNTS, pads)})
    slider = Slider("pads", Message("masks.pads"), pads, 0, room)
    yield Group("dials row", [slider, Paragraph(Message("masks.about_padding"), "hint grow")])

    def run(masked: bool, amount: int) -> Trace:
        compute = partial(
            trace_with_answer, model, tokens, [padding_hook(len(tokens), masked)], amount
        )
        return context.cached(model, ("padded", tokens, masked, amount), compute)

    plain = run(True, 0)
    results = {masked: run(masked, pads) for masked in CONDITIONS}
    changes = {
        m: final_hidden_states(results[m])[: len(tokens)] - final_hidden_states(plain)
        for m in CONDITIONS
    }

    def drift(masked: bool, amount: int) -> float:
        """The largest change for a real token. A run that is already made is not made again."""
        if amount in (0, pads):
            output = final_hidden_states(results[masked] if amount else plain)[: len(tokens)]
        else:
            output = padded_output(model, tokens, amount, masked)
        return float(abs(output - final_hidden_states(plain)).max())

    cards, curves = [], []
    for masked, side in CONDITIONS.items():
        title = Message("masks.padded_by", side=side, pads=pads)
        caption = Message("masks.read_pads_hidden" if masked else "masks.read_pads_seen")
        if not pads:
            caption = Message("masks.read_no_pads")
        picture = change_matrix(changes[masked], tokens, title, model, changes[False])
        figure = Figure("masked" if masked else "unmasked", picture, caption, "fill")
        cards.append(Group("card", [figure, answer_row("", results[masked])]))
        sizes = [
            context.cached(plain, ("drift", masked, amount), partial(drift, masked, amount))
            for amount in amounts
        ]
        curves.append(Curve(side, amounts, sizes, markers=True))
    drifts = Curves(
        title=Message("masks.drift"),
        subtitle=name,
        curves=curves,
        x_title=Message("masks.pads"),
        y_title=Message("masks.largest_change"),
    )
    figure = Figure("drift", drifts, Message("masks.read_drift"), "fill")
    first = Group("card", [figure, answer_row(Message("masks.unpadded"), plain)])
    yield Group("panels three", [first, *cards])
