"""One cell of a matrix product, worked out: a row, a column, and their products."""

from dataclasses import replace

import numpy as np

from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats
from viz_transformer.ui.components.blocks import Figure
from viz_transformer.ui.pages.steps.state import StepsState
from viz_transformer.ui.pages.steps.view import figure
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.matrix import Matrix
from viz_transformer.views.text import format_number

TERMS_WRITTEN = 4  # of a longer sum, only the largest is written out
ROOMY = 16  # so many products have room for two decimals


def worked_cell(
    page: StepsState,
    factors: tuple[Floats, Floats],
    names: list[str],
    along: Axis,
    result: float,
    upright: bool = False,  # for a sum over tokens, whose labels need a row each
) -> Figure:
    table = np.stack([*factors, factors[0] * factors[1]])
    count, is_whole = table.shape[1], (table == table.round()).all()
    style = ".0f" if is_whole else ".2f"
    largest = int(np.abs(table[2]).argmax()) if count > TERMS_WRITTEN else None
    product = "×".join(names) if upright else Message("steps.product").render(page.context.language)
    parts = Axis([*names, product])
    colours = Scale.around_zero(table)
    decimals = 0 if is_whole else 2 if upright or count <= ROOMY else 1
    if upright:
        shown = figure(page, "products", table.T, along, parts, colours, row=largest)
    else:
        shown = figure(page, "products", table, parts, along, colours, column=largest)
    assert isinstance(shown.picture, Matrix)
    picture = replace(
        shown.picture,
        title=f"{names[0]} · {names[1]} = {format_number(result, style)}",
        subtitle=written_out(table, largest, style),
        decimals=decimals,
    )
    return replace(shown, picture=picture, style="worked upright" if upright else "worked flat")


def written_out(table: Floats, largest: int | None, style: str) -> Text:
    if largest is None:
        return "= " + " + ".join(term(pair, style) for pair in table[:2].T)
    product = f"{term(table[:2, largest], style)} = {format_number(table[2, largest], style)}"
    return Message("steps.sum_of_products", count=table.shape[1], largest=product)


def term(pair: Floats, style: str) -> str:
    written = (format_number(factor, style) for factor in pair)
    return " × ".join(f"({text})" if text.startswith("−") else text for text in written)
