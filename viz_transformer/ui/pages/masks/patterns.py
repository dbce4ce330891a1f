"""Sparse attention patterns, and the share of (query, key) pairs that each keeps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from viz_transformer.models.experiments.masking import Mask
from viz_transformer.nn import masks
from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Block, Button, Figure, Group, Slider, Toggle
from viz_transformer.ui.context import RequestContext
from viz_transformer.views.builders.masks import density_note, mask_matrix
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.curves import Curve, Curves

MAX_LENGTH = 256
LENGTHS = (4, 8, 16, 32, 64, 128, 256, 512)

# pattern → the option that shapes it, and that option's lowest value
PATTERNS = {
    "prefix": ("prefix", 0),
    "window": ("reach", 0),
    "global": ("leaders", 0),
    "block": ("block", 1),
}


@dataclass(frozen=True)
class PatternShape:
    prefix: Annotated[int, Field(ge=0, le=MAX_LENGTH)] = 4
    reach: Annotated[int, Field(ge=0, le=MAX_LENGTH)] = 2
    leaders: Annotated[int, Field(ge=0, le=MAX_LENGTH)] = 1  # the global tokens
    block: Annotated[int, Field(ge=1, le=MAX_LENGTH)] = 4

    def mask(self, pattern: str, length: int, causal: bool) -> Mask:
        if pattern == "prefix":  # a prefix LM is bidirectional within its prefix
            return masks.prefix_mask(length, self.prefix).numpy()
        if pattern == "block":
            mask = masks.block_mask(length, self.block)
        elif pattern == "window":
            mask = masks.window_mask(length, self.reach)
        else:
            mask = masks.window_and_global_mask(length, self.reach, self.leaders)
        return (mask & masks.causal_mask(length, length) if causal else mask).numpy()

    def slider(self, pattern: str, length: int) -> Block:
        name, lowest = PATTERNS[pattern]
        value = getattr(self, name)
        return Slider(name, Message(f"masks.dial_{name}"), value, lowest, max(length, value))


@dataclass(frozen=True)
class PatternParams:
    length: Annotated[int, Field(ge=1, le=MAX_LENGTH)] = 12
    causal: bool = False


def render(context: RequestContext) -> Iterator[Block]:
    options, shape = context.read(PatternParams), context.read(PatternShape)
    dials = [
        Slider("length", Message("positions.length"), options.length, 1, MAX_LENGTH),
        Toggle("causal", Message("masks.causal"), options.causal),
    ]
    yield Group("dials row", dials)
    yield Group("panels four screenful", [card(name, shape, options) for name in PATTERNS])
    caption = Message("masks.read_growth")
    yield Group("card", [Figure("shares", density_curves(shape, options.causal), caption, "small")])


def card(pattern: str, shape: PatternShape, options: PatternParams) -> Block:
    mask = shape.mask(pattern, options.length, options.causal)
    rows = Axis.numbered(options.length, Message("positions.query_position"))
    columns = Axis.numbered(options.length, Message("positions.key_position"))
    picture = mask_matrix(mask, rows, columns, Message(f"masks.pattern_{pattern}"))
    if options.causal and pattern == "prefix":
        picture = replace(picture, notes=[*picture.notes, Message("masks.prefix_looks_ahead")])
    caption = Message(f"masks.about_{pattern}")
    apply = {"view": "paint", "start": pattern, "strokes": None, "stack": None}
    blocks = [
        shape.slider(pattern, options.length),
        Figure(pattern, replace(picture, subtitle=density_note(mask)), caption, "fill"),
        Button(Message("masks.apply"), apply),
    ]
    return Group("card", blocks)


@lru_cache(maxsize=8)  # it does not depend on the length, whose slider is dragged most
def density_curves(shape: PatternShape, causal: bool) -> Curves:
    def curve(pattern: str) -> Curve:
        shares = [100 * float(shape.mask(pattern, n, causal).mean()) for n in LENGTHS]
        return Curve(Message(f"masks.pattern_{pattern}"), LENGTHS, shares, markers=True)

    return Curves(
        title=Message("masks.growth"),
        curves=[curve(pattern) for pattern in PATTERNS],
        x_title=Message("positions.length"),
        y_title=Message("masks.percent"),
        log_x=True,
        x_ticks=LENGTHS,
    )
