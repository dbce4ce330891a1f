"""One cell of a matrix product, worked out: a row, a column, and their products."""

from dataclasses import replace

import numpy as np

from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats
from viz_transformer.ui.blocks import Figure
from viz_transformer.ui.pages.steps.scene import figure
from viz_transformer.ui.pages.steps.state import Page
from viz_transformer.views.colours import Scale, number
from viz_transformer.views.pictures import Axis

TERMS_WRITTEN = 4  # of a longer sum, only the largest is written out
ROOMY = 16  # so many products have room for two decimals


def worked_cell(
    page: Page, factors: tuple[Floats, Floats], names: list[str], along: Axis, result: float
) -> Figure:
    table = np.stack([*factors, factors[0] * factors[1]])
    count, is_whole = table.shape[1], (table == table.round()).all()
    style = ".0f" if is_whole else ".2f"
    total, largest = number(result, style), int(np.abs(table[2]).argmax())
    subtitle: Text
    if count <= TERMS_WRITTEN:
        subtitle = f"{' + '.join(term(pair, style) for pair in table[:2].T)} = {total}"
    else:
        product = f"{term(table[:2, largest], style)} = {number(table[2, largest], style)}"
        subtitle = Message("steps.sum_of_products", count=count, largest=product)
    shown = figure(
        page,
        "products",
        table,
        Axis([*names, Message("steps.product").render(page.visit.language)]),
        along,
        Scale.around_zero(table),
        column=largest if count > TERMS_WRITTEN else None,
        decimals=0 if is_whole else 2 if count <= ROOMY else 1,
    )
    picture = replace(shown.picture, title=f"{names[0]} · {names[1]} = {total}", subtitle=subtitle)
    return replace(shown, picture=picture, style="worked")


def term(pair: Floats, style: str) -> str:
    written = (number(factor, style) for factor in pair)
    return " × ".join(f"({text})" if text.startswith("−") else text for text in written)
