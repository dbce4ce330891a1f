"""The search's settings. They show the address as it is, so that a wrong value can be corrected."""

from viz_transformer.decoding.settings import RANGES
from viz_transformer.models.base import Model
from viz_transformer.parse_settings import plain_number
from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.bar import reset_except
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Change,
    Group,
    Paragraph,
    Slider,
    TextField,
)
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.decoding.examples import EXAMPLES, TRANSLATION_MODEL
from viz_transformer.ui.pages.decoding.state import RESET_TREE, forced_ids

DEFAULT_SAMPLING: Change = {"temperature": 1, "top_k": 4, "top_p": 0.9, "seed": 0}


def controls_card(context: RequestContext, model: Model) -> Block:
    own = model.backend.generation_rules((model.processor.pad_id,), 1)
    searching = [
        slider(context, "beams", 4, *RANGES["beams"], 1),
        slider(context, "length_penalty", own.length_penalty, -1, 3, 0.1),
        number_field(context, "max_new_tokens", Message("decoding.automatic")),
        number_field(context, "no_repeat_ngram", str(own.no_repeat_ngram)),
        prefix_field(context, model),
    ]
    reference = TextField(
        "reference",
        Message("decoding.reference"),
        context.parameters.get("reference"),
        Message("decoding.reference_placeholder"),
        style="grow",
    )
    samples = any(context.parameters.get(name) for name in DEFAULT_SAMPLING)
    add = Button(Message("decoding.add_sampling"), {**DEFAULT_SAMPLING, **RESET_TREE})
    return Group(
        "search-settings card",
        [
            Group("row", searching),
            Group("row", [*examples(context), reference, None if samples else add]),
            sampling_row(context) if samples else None,
        ],
    )


def slider(
    context: RequestContext, name: str, default: float, low: float, high: float, step: float
) -> Block:
    value = context.parameters.get(name) or f"{default:g}"
    return Slider(name, Message(f"decoding.{name}"), value[:8], low, high, step, also=RESET_TREE)


def number_field(context: RequestContext, name: str, placeholder: Text) -> Block:
    label, value = Message(f"decoding.{name}"), context.parameters.get(name)
    return TextField(name, label, value, placeholder, style="number", also=RESET_TREE)


def prefix_field(context: RequestContext, model: Model) -> Block:
    forced = forced_ids(context, model)
    prefix = model.generator.output_text(forced) if forced else context.parameters.get("prefix", "")
    label, also = Message("decoding.prefix"), {**RESET_TREE, "forced": None}
    release = Button(Message("decoding.release"), {**also, "prefix": None}, style="quiet")
    field = TextField("prefix", label, prefix, style="grow", also=also)
    return Group("prefix row grow", [field, release if prefix or forced else None])


def sampling_row(context: RequestContext) -> Block:
    seed = plain_number(context.parameters.get("seed", "0"))
    next_seed = int(seed) + 1 if seed.isdecimal() and len(seed) < 10 else 0
    remove = {**dict.fromkeys(DEFAULT_SAMPLING), **RESET_TREE}
    return Group(
        "sampling row",
        [
            slider(context, "temperature", 1, 0.1, 3, 0.1),
            number_field(context, "top_k", "0"),
            slider(context, "top_p", 1, 0.05, 1, 0.05),
            number_field(context, "seed", "0"),
            Button(Message("decoding.draw_again"), {"seed": next_seed, **RESET_TREE}),
            Button(Message("decoding.remove_sampling"), remove, style="end"),
        ],
    )


def examples(context: RequestContext) -> list[Block]:
    """They are for the shipped model, so for another model a click also switches to it."""
    if context.media_kind:
        return []
    buttons: list[Block] = []
    for example in EXAMPLES.values():
        wanted = {"model": TRANSLATION_MODEL, "text": example.text, "reference": example.reference}
        shown = context.model_name == TRANSLATION_MODEL and context.text == example.text
        change = {**reset_except(context, "page"), **wanted}
        buttons.append(Button(example.label, change, style="chip selected" if shown else "chip"))
    return [Paragraph(Message("decoding.cases", model=TRANSLATION_MODEL), "hint"), *buttons]
