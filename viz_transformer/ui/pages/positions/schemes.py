"""The tabs that draw positional encodings: by formula, side by side, and in the loaded model."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Literal, get_args

from pydantic import Field

from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.models.experiments import positions
from viz_transformer.models.experiments.model_positions import scheme_of
from viz_transformer.models.experiments.positions import (
    MAX_POSITIONS,
    Mistake,
    PositionBiases,
    Scheme,
)
from viz_transformer.models.text import TextModel, text_model
from viz_transformer.nn.positions import BASE
from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.blocks import (
    Block,
    Choice,
    Figure,
    Group,
    Paragraph,
    Slider,
    TextField,
)
from viz_transformer.ui.components.experiments import not_applicable_card, switch_button
from viz_transformer.ui.context import NotDownloaded, RequestContext
from viz_transformer.views.builders.positions import BiasPictures, Pictures, pictures_of
from viz_transformer.views.specs.colours import SERIES

SCHEMES = ("sinusoidal", "learned", "rotary", "alibi")
BASES = (10, 100, 1_000, 10_000, 100_000, 1_000_000)
MAX_WIDTH, MAX_HEADS = 512, 32
DEFAULT_LENGTH, DEFAULT_MODEL_LENGTH = 50, 128
RESET_CURVES = {"chosen": None}  # for changes that may take the chosen curves away
TRAINED_EXAMPLE = "openai-community/gpt2"


@dataclass(frozen=True)
class SchemeParams:
    scheme: Literal["sinusoidal", "learned", "rotary", "alibi"] = "sinusoidal"
    length: Annotated[int, Field(ge=1, le=MAX_POSITIONS)] | None = None
    width: Annotated[int, Field(ge=1, le=MAX_WIDTH)] = 64
    base: Annotated[float, Field(ge=1, le=1e9, allow_inf_nan=False)] = BASE
    heads: Annotated[int, Field(ge=1, le=MAX_HEADS)] = 8
    bias_head: Annotated[int, Field(ge=0)] = 0  # not `head`, which other pages take for the model's
    mistake: Mistake | None = None  # for sinusoidal positions
    chosen: str = ""  # the dimensions or heads that are drawn as curves

    def head_among(self, heads: int) -> int:
        """The last head stands in for those that a slider has just taken away."""
        return min(self.bias_head, heads - 1)


def model_scheme(context: RequestContext, model: TextModel) -> Scheme | None:
    return context.cached(model, "positions", lambda: [scheme_of(model)])[0]


def trained_table(context: RequestContext) -> tuple[Scheme, str] | None:
    """The loaded model's learned table, or else that of a shipped model."""
    for name in (context.model_name, *catalog.shipped_names()):
        with suppress(InputError, NotDownloaded):
            scheme = model_scheme(context, model := text_model(context.model(name)))
            if scheme and scheme.kind == "learned":
                return scheme, model.info.name
    return None


def chosen_scheme(context: RequestContext, options: SchemeParams, name: str) -> tuple[Scheme, Text]:
    """With the settings that made it, in words."""
    length, width, heads = options.length or DEFAULT_LENGTH, options.width, options.heads
    if name == "alibi":
        return positions.alibi_scheme(length, heads), Message("positions.with_heads", heads=heads)
    if name == "learned":
        if trained := trained_table(context):
            return trained[0].first(length), trained[1]
        return positions.untrained_scheme(length, width), Message("positions.untrained")
    make = positions.rotary_scheme if name == "rotary" else positions.sinusoidal_scheme
    settings = Message("positions.with_base", width=width, base=options.base)
    if name == "sinusoidal" and options.mistake:
        wrong = Message(f"positions.mistake_{options.mistake}")
        settings = Message("positions.mistaken", settings=settings, mistake=wrong)
        return positions.mistaken_scheme(options.mistake, length, width, options.base), settings
    return make(length, width, options.base), settings


def chosen_pictures(context: RequestContext, options: SchemeParams) -> Pictures:
    scheme, settings = chosen_scheme(context, options, options.scheme)
    name = Message(f"positions.scheme_{options.scheme}")
    subtitle = Message("positions.described", scheme=name, settings=settings)
    return pictures_of(scheme, subtitle, options.head_among(options.heads))


def controls(context: RequestContext, options: SchemeParams, names: tuple[str, ...]) -> list[Block]:
    """Only those that change one of the schemes named."""
    length = options.length or DEFAULT_LENGTH
    blocks: list[Block] = [Slider("length", Message("positions.length"), length, 1, MAX_POSITIONS)]
    has_base = "sinusoidal" in names or "rotary" in names
    if has_base or ("learned" in names and not trained_table(context)):
        label, step = Message("positions.width"), 2 if "rotary" in names else 1
        blocks.append(
            Slider("width", label, options.width, step, MAX_WIDTH, step, also=RESET_CURVES)
        )
    if has_base:
        bases: dict[str, Text] = {f"{b:.12g}": f"{b:,.12g}" for b in sorted({*BASES, options.base})}
        label = Message("positions.base")
        blocks.append(Choice("base", label, f"{options.base:.12g}", bases, "menu"))
    if names == ("alibi",):
        label = Message("positions.heads")
        blocks.append(Slider("heads", label, options.heads, 1, MAX_HEADS, also=RESET_CURVES))
    return blocks


def head_slider(options: SchemeParams, heads: int) -> Block:
    return Slider("bias_head", Message("positions.head"), options.head_among(heads), 0, heads - 1)


def scheme_bar(context: RequestContext, options: SchemeParams, *extra: Block | None) -> Block:
    names = {name: Message(f"positions.scheme_{name}") for name in SCHEMES}
    label = Message("positions.scheme")
    choice = Choice("scheme", label, options.scheme, names, show_label=False, also=RESET_CURVES)
    mistakes = mistake_menu(options) if options.scheme == "sinusoidal" else None
    dials = controls(context, options, (options.scheme,))
    return Group("dials row", [choice, *dials, mistakes, *extra])


def mistake_menu(options: SchemeParams) -> Block:
    names = {name: Message(f"positions.mistake_{name}") for name in get_args(Mistake)}
    names = {"": Message("positions.mistake_none"), **names}
    return Choice("mistake", Message("positions.mistake"), options.mistake or "", names, "menu")


def caption_of(pictures: Pictures, name: str) -> Message:
    kind = pictures.scheme.kind
    if kind in get_args(Mistake):  # its table shows in the waves, and its pairs in the offsets
        name = {"waves": "table", "offsets": "pairs"}.get(name, name)
    return Message(f"positions.read_{name}_{kind}")


def chosen_numbers(text: str, count: int) -> list[int]:
    words = re.findall(r"[^\s,，、;；]+", text)
    fits = all(word.isdecimal() and len(word) < 6 and int(word) < count for word in words)
    if not fits or not 0 < len(words) <= len(SERIES):
        raise InputError("positions.bad_numbers", "chosen", most=len(SERIES), last=count - 1)
    return list(dict.fromkeys(map(int, words)))


def figure_card(pictures: Pictures, name: Literal["table", "pairs", "offsets"]) -> Block:
    caption = caption_of(pictures, name)
    return Group("card", [Figure(name, getattr(pictures, name)(), caption, style="fill")])


def waves_card(pictures: Pictures, options: SchemeParams) -> Block:
    are_heads = isinstance(pictures, BiasPictures)
    label = Message("positions.chosen_heads" if are_heads else "positions.chosen_dimensions")
    try:
        typed = options.chosen.strip()
        chosen = chosen_numbers(typed, pictures.choices) if typed else pictures.default_curves()
    except InputError as error:  # the picture beside it is still good
        return Group("card", [TextField("chosen", label, options.chosen, error=error.message)])
    caption = caption_of(pictures, "waves")
    field = TextField("chosen", label, ", ".join(map(str, chosen)))
    return Group("card", [field, Figure("waves", pictures.waves(chosen), caption, style="fill")])


def trained_hint(context: RequestContext, pictures: Pictures, view: str) -> Iterator[Block]:
    if pictures.scheme.kind == "untrained":
        button = switch_button(context, TRAINED_EXAMPLE, scheme="learned", view=view)
        yield Group("row", [Paragraph(Message("positions.see_trained"), "hint"), button])


def encoding(context: RequestContext) -> Iterator[Block]:
    options = context.read(SchemeParams)
    yield scheme_bar(context, options)
    pictures = chosen_pictures(context, options)
    yield from trained_hint(context, pictures, "encoding")
    yield Group("panels", [figure_card(pictures, "table"), waves_card(pictures, options)])


def similarity(context: RequestContext) -> Iterator[Block]:
    options = context.read(SchemeParams)
    head = head_slider(options, options.heads) if options.scheme == "alibi" else None
    yield scheme_bar(context, options, head)
    pictures = chosen_pictures(context, options)
    yield from trained_hint(context, pictures, "similarity")
    yield Group("panels", [figure_card(pictures, "pairs"), figure_card(pictures, "offsets")])


def compare(context: RequestContext) -> Iterator[Block]:
    options = replace(context.read(SchemeParams), mistake=None)
    dials = [*controls(context, options, SCHEMES), head_slider(options, options.heads)]
    yield Group("dials row", dials)
    yield Group("panels four", [compared(context, options, name) for name in SCHEMES])


def compared(context: RequestContext, options: SchemeParams, name: str) -> Block:
    try:
        scheme, settings = chosen_scheme(context, options, name)
    except InputError as error:
        return Group("card", [Paragraph(error.message, "notice")])
    head = options.head_among(options.heads)
    if name == "alibi":
        settings = Message("positions.one_head", n=head, heads=options.heads)
    picture = pictures_of(scheme, settings, head).pairs()
    picture = replace(picture, title=Message(f"positions.scheme_{name}"))
    caption = Message(f"positions.about_{'untrained' if scheme.kind == 'untrained' else name}")
    return Group("card", [Figure(name, picture, caption, "fill")])


def loaded_model(context: RequestContext) -> Iterator[Block]:
    options, model = context.read(SchemeParams), context.text_model()
    whole, name = model_scheme(context, model), model.info.name
    if whole is None:
        yield not_applicable_card(context, Message("positions.no_scheme", model=name))
        return
    scheme = whole.first(options.length or DEFAULT_MODEL_LENGTH)
    stack, (_, heads) = next(iter(model.info.stacks.items()))
    title = Message(f"positions.scheme_{scheme.kind}")
    where = Message(f"positions.in_{stack}", scheme=title, model=name)
    dials = [
        Paragraph(where, "heading"),
        Slider("length", Message("positions.length"), scheme.length, 1, whole.length),
        head_slider(options, heads) if isinstance(scheme, PositionBiases) else None,
    ]
    yield Group("dials row", dials)
    pictures = pictures_of(scheme, where, options.head_among(heads))
    yield Group(
        "panels screenful", [figure_card(pictures, "table"), figure_card(pictures, "pairs")]
    )
    yield Group("panels", [waves_card(pictures, options), figure_card(pictures, "offsets")])
