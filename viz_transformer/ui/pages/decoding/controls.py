"""The search's settings. They show the address as it is, so that a wrong value can be mended."""

from viz_transformer.decoding.settings import RANGES
from viz_transformer.models.generation import Generator
from viz_transformer.settings import plain_number
from viz_transformer.strings import Message, Text
from viz_transformer.ui.bar import keeping
from viz_transformer.ui.blocks import Block, Button, Change, Group, Paragraph, Slider, TextField
from viz_transformer.ui.pages.decoding.examples import EXAMPLES, TRANSLATOR
from viz_transformer.ui.pages.decoding.state import NEW_TREE, forced_ids
from viz_transformer.ui.visit import Visit

FIRST_SAMPLING: Change = {"temperature": 1, "top_k": 4, "top_p": 0.9, "seed": 0}


def controls_card(visit: Visit, model: Generator) -> Block:
    own = model.own_rules((model.pad_id,), 1)
    searching = [
        slider(visit, "beams", 4, *RANGES["beams"], 1),
        slider(visit, "length_penalty", own.length_penalty, -1, 3, 0.1),
        number_field(visit, "max_new_tokens", Message("decoding.automatic")),
        number_field(visit, "no_repeat_ngram", str(own.no_repeat_ngram)),
        prefix_field(visit, model),
    ]
    reference = TextField(
        "reference",
        Message("decoding.reference"),
        visit.parameters.get("reference"),
        Message("decoding.reference_placeholder"),
        style="grow",
    )
    samples = any(visit.parameters.get(name) for name in FIRST_SAMPLING)
    add = Button(Message("decoding.add_sampling"), {**FIRST_SAMPLING, **NEW_TREE})
    return Group(
        "search-settings card",
        [
            Group("row", searching),
            Group("row", [*examples(visit), reference, None if samples else add]),
            sampling_row(visit) if samples else None,
        ],
    )


def slider(visit: Visit, name: str, default: float, low: float, high: float, step: float) -> Block:
    value = visit.parameters.get(name) or f"{default:g}"
    return Slider(name, Message(f"decoding.{name}"), value[:8], low, high, step, also=NEW_TREE)


def number_field(visit: Visit, name: str, placeholder: Text) -> Block:
    label, value = Message(f"decoding.{name}"), visit.parameters.get(name)
    return TextField(name, label, value, placeholder, style="number", also=NEW_TREE)


def prefix_field(visit: Visit, model: Generator) -> Block:
    forced = forced_ids(visit, model)
    prefix = model.output_text(forced) if forced else visit.parameters.get("prefix", "")
    label, also = Message("decoding.prefix"), {**NEW_TREE, "forced": None}
    release = Button(Message("decoding.release"), {**also, "prefix": None}, style="quiet")
    field = TextField("prefix", label, prefix, style="grow", also=also)
    return Group("prefix row grow", [field, release if prefix or forced else None])


def sampling_row(visit: Visit) -> Block:
    seed = plain_number(visit.parameters.get("seed", "0"))
    next_seed = int(seed) + 1 if seed.isdecimal() and len(seed) < 10 else 0
    remove = {**dict.fromkeys(FIRST_SAMPLING), **NEW_TREE}
    return Group(
        "sampling row",
        [
            slider(visit, "temperature", 1, 0.1, 3, 0.1),
            number_field(visit, "top_k", "0"),
            slider(visit, "top_p", 1, 0.05, 1, 0.05),
            number_field(visit, "seed", "0"),
            Button(Message("decoding.draw_again"), {"seed": next_seed, **NEW_TREE}),
            Button(Message("decoding.remove_sampling"), remove, style="end"),
        ],
    )


def examples(visit: Visit) -> list[Block]:
    """They are the translator's, so for another model a click also switches to it."""
    if visit.media_kind:
        return []
    buttons: list[Block] = []
    for example in EXAMPLES.values():
        wanted = {"model": TRANSLATOR, "text": example.text, "reference": example.reference}
        shown = visit.model_name == TRANSLATOR and visit.text == example.text
        change = {**keeping(visit, "page"), **wanted}
        buttons.append(Button(example.label, change, style="chip selected" if shown else "chip"))
    return [Paragraph(Message("decoding.cases", model=TRANSLATOR), "hint"), *buttons]
