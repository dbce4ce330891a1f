"""What one step shows (`StepView`), and the kinds of matrix that the steps are made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from viz_transformer.models.experiments import blackboard
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats
from viz_transformer.ui.components.blocks import Block, Control, Figure
from viz_transformer.ui.components.code_listing import Quote
from viz_transformer.ui.pages.steps.state import StepsState, blackboard_words
from viz_transformer.views.builders.captions import token_axis, token_label
from viz_transformer.views.specs.base import Axis, Provenance
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.matrix import Matrix
from viz_transformer.views.text import format_number

OUTLIER = 3  # times the size that all but a hundredth of the cells stay within
SAMPLE = 20_000  # cells, to find that size
FEW_COLUMNS = 6  # these have room for two decimals

Row = list[Block | str | None]  # matrices, and the signs between them


@dataclass(frozen=True)
class Numbers(Control):
    """A small matrix of whole numbers to edit, row by row with commas. See static/numbers.js."""

    kind = "numbers"
    is_typed = True
    rows: Sequence[str]
    columns: int
    largest: int


@dataclass(frozen=True)
class StepView:
    about: str  # steps.about_<this> says what happens, in two sentences
    formula: str  # LaTeX
    row: Row
    quotes: Sequence[Quote] = ()
    below: Sequence[Block | None] = ()
    values: Mapping[str, object] = field(default_factory=dict)  # for the two sentences


def queries(page: StepsState) -> Axis:
    stack = page.trace.stack(page.step.stack)
    title = "steps.axis_read" if stack.predicted else "steps.axis_token"
    return token_axis(stack.queries, Message(title))


def score_rows(page: StepsState) -> Axis:
    """A row of cross-attention looks for the token that it predicts, so it names that one too."""
    stack = page.trace.stack(page.step.stack)
    if page.step.stack != "cross" or not stack.predicted:
        return token_axis(stack.queries, Message("steps.axis_query"))
    pairs = zip(stack.queries, stack.predicted, strict=True)
    labels = [f"{token_label(read)}→{token_label(after)}" for read, after in pairs]
    return Axis(labels, Message("steps.axis_read_predicted"))


def keys(page: StepsState) -> Axis:
    title = "steps.axis_source" if page.step.stack == "cross" else "steps.axis_token"
    return token_axis(page.trace.stack(page.step.stack).keys, Message(title))


def numbered(count: int, title: str = "steps.axis_dimension") -> Axis:
    return Axis.numbered(count, Message(title))


def shared_scale(*arrays: Floats) -> Scale:
    """Large models keep a few huge numbers, beside which all others would be white."""
    reaches = []
    for array in arrays:
        sizes = np.abs(array[np.isfinite(array)])
        largest = sizes.max(initial=0)
        # An odd stride, so that the sample does not keep to a few columns.
        usual = np.quantile(sizes[:: sizes.size // SAMPLE | 1], 0.99) if sizes.size else 0
        reaches.append(usual if 0 < OUTLIER * usual < largest else largest)
    reach = float(max(reaches)) or 1.0
    unit = 2 * 10.0 ** (np.floor(np.log10(reach)) - 1)  # so that the bar's ticks are round
    return Scale.around_zero(np.ceil(reach / unit) * unit)


def place(page: StepsState, of_head: bool, as_run: bool = True) -> Message:
    where = Message(f"steps.in_{page.step.stack}")
    if page.box.in_layer:
        key = "steps.in_head" if of_head else "steps.in_layer"
        where = Message(key, stack=where, layer=page.layer, head=page.head)
    if not page.factor or not as_run:
        return where
    return Message(
        "steps.in_unscaled" if page.options.unscaled else "steps.in_by_d_model", place=where
    )


def source(page: StepsState, of_head: bool) -> Provenance:
    layer = page.layer if page.box.in_layer else None
    head = page.head if page.box.in_layer and of_head else None
    return Provenance(page.trace.model, page.step.stack, layer, head)


def figure(
    page: StepsState,
    name: str,
    values: Floats,
    rows: Axis | None = None,
    columns: Axis | None = None,
    scale: Scale | None = None,
    of_head: bool = False,
    as_run: bool = True,  # False: it shows what would have been
    shape: Sequence[int] = (),
    **options: Any,
) -> Figure:
    """A matrix under the title steps.matrix_<name>. By default a row is one token's vector."""
    scale, notes = scale or shared_scale(values), list(options.pop("notes", ()))
    largest = np.max(np.abs(values), initial=0, where=np.isfinite(values))
    if scale.ramp == "diverging" and largest > scale.high * 1.001:
        notes.append(Message("steps.clipped", largest=format_number(largest, ",.1f")))
    title: Text = Message(f"steps.matrix_{name}", layer=page.layer)
    size = " × ".join(map(str, shape or values.shape))
    picture = Matrix(
        title=title,
        subtitle=Message("steps.subtitle", shape=size, place=place(page, of_head, as_run)),
        model=page.trace.model,
        source=source(page, of_head),
        notes=notes,
        values=values,
        rows=rows or queries(page),
        columns=columns or numbered(values.shape[1]),
        scale=scale,
        **{"decimals": decimals(values, largest), **options},
    )
    return Figure(name, picture)


def decimals(values: Floats, largest: float) -> int:
    if (values == values.round()).all():
        return 0
    # No more than four characters, or the cells of an ordinary sentence could not show them.
    if values.shape[1] <= FEW_COLUMNS or largest <= 1:
        return 2
    return 1 if largest < 10 else 0


def pointable(shown: Figure, column: str = "key") -> Figure:
    return replace(shown, picks=("query", column), previews=True)


def editor(page: StepsState, name: str) -> Numbers | None:
    """On the blackboard, the weights of a step stand in it, to be changed."""
    if not page.numbers:
        return None
    grid = page.numbers[name]
    rows = blackboard_words(page.context) if name == "E" else [str(row) for row in range(len(grid))]
    value = blackboard.format_grid(grid)
    return Numbers(name, name, value, rows, grid.shape[1], blackboard.MAX_VALUE)


def times_weights(page: StepsState, name: str) -> Row:
    """What leads from a matrix to its product with the weights `name`."""
    return ["×", editor(page, name), "="] if page.numbers else ["→"]
