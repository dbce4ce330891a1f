"""Checks what a lesson says against the page that its step opens, computed by the real model.

A claim is a table in the step's `claims`. Its first key names one of the checks here. `with`
changes the step's address first. A number `is` what the lesson quotes, to as many digits, or it
lies `above` and `below` bounds.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import viz_transformer as vt
from viz_transformer.strings import render
from viz_transformer.ui.components.blocks import Chips, Paragraph, Progress, iter_blocks
from viz_transformer.ui.context import PageRequest, RequestContext
from viz_transformer.ui.router import figures, find_picture, render_page
from viz_transformer.ui.server.state import ServerState

MEASURES = {
    "rows": len,
    "columns": lambda values: values.shape[1],
    "largest": lambda values: np.abs(values).max(),
    "total": np.sum,
    "spread": np.std,
    "zeros": lambda values: (values == 0).mean(),
    "mean_peak": lambda values: values.max(axis=1).mean(),
    "least_row_sum": lambda values: values.sum(axis=1).min(),
    "least_column_sum": lambda values: values.sum(axis=0).min(),
    "along_diagonals": lambda values: max(np.ptp(values.diagonal(k)) for k in range(len(values))),
}
MASKS = {"nothing": np.ones_like, "future": lambda mask: np.tril(np.ones_like(mask))}
MASKS["past"] = lambda mask: ~MASKS["future"](mask)


@dataclass
class Shown:
    """The page at an address, once any search on it has ended."""

    server: ServerState
    address: dict[str, str]

    def context(self):
        return RequestContext(self.server, PageRequest(self.address), is_owner=True)

    @cached_property
    def blocks(self):
        while True:
            blocks = list(render_page(self.context()))
            if not any(isinstance(block, Progress) for block in iter_blocks(blocks)):
                return blocks

    def all(self, kind):
        return [block for block in iter_blocks(self.blocks) if isinstance(block, kind)]

    @property
    def chips(self):
        return [chip for row in self.all(Chips) for chip in row.chips]


def check(server, address, claim):
    changed = {name: str(value) for name, value in claim.get("with", {}).items()}
    CHECKS[next(iter(claim))](Shown(server, address | changed), claim)


def check_number(value, claim):
    assert claim.keys() & {"is", "above", "below"}
    if quoted := claim.get("is"):
        digits = len(quoted.rstrip("%").partition(".")[2])
        assert f"{value:.{digits}{'%' if quoted.endswith('%') else 'f'}}" == quoted
    assert claim.get("above", -np.inf) < value < claim.get("below", np.inf)


def index(axis, label):
    """A label that occurs twice means its first place. A number is a place."""
    return label if isinstance(label, int) else list(axis.labels).index(label)


def figure(page, claim):
    matrix = find_picture(page.blocks, claim["figure"])
    values = matrix.values
    rows, columns = (getattr(matrix, axis, None) for axis in ("rows", "columns"))  # not on a photo
    match claim:
        case {"differs_from": other}:
            check_number(np.abs(values - find_picture(page.blocks, other).values).max(), claim)
        case {"heaviest_row": row}:
            assert rows.labels[values.sum(axis=1).argmax()] == row
        case {"around": [row, column]}:
            nine = values[row - 1 : row + 2, column - 1 : column + 2]
            check_number(nine.sum() - values[row, column], claim)
        case {"in_order": labels}:
            assert (np.diff([values[index(rows, label)].argmax() for label in labels]) > 0).all()
        case {"strongest": links}:
            assert {
                row: columns.labels[values[index(rows, row)].argmax()] for row in links
            } == links
        case {"hides": what}:
            assert (matrix.mask == MASKS[what](matrix.mask)).all()
        case {"cell": [row, column]}:
            check_number(values[index(rows, row), index(columns, column)], claim)
        case {"between_rows": [first, second]}:
            check_number(np.abs(values[first] - values[second]).max(), claim)
        case {"columns_within": reach}:
            check_number((np.ptp(values, axis=0) < reach).sum(), claim)
        case _:
            check_number(MEASURES[claim["measure"]](values), claim)


def top_head(page, claim):
    """The head on screen leads its stack in this score."""
    address = page.address
    trace = page.context().model().trace(address["text"])
    best = vt.rank_heads(trace, claim["top_head"], address.get("stack"))[0]
    assert (best.layer, best.head) == (int(address["layer"]), int(address["head"]))
    check_number(best.score, claim)


def outputs(page, claim):
    """All the texts that the model wrote on this page, in order."""
    written = [p.text for p in page.all(Paragraph) if p.style in ("large", "written")]
    assert written == claim["outputs"]


def says(page, claim):
    texts = [p.text for p in page.all(Paragraph)] + [f.picture.title for f in figures(page.blocks)]
    assert claim["says"] in "\n".join(render(text, "en") for text in texts)


def chips(page, claim):
    """These tokens stand side by side."""
    assert "\n".join(["", *claim["chips"], ""]) in "\n".join(
        ["", *(c.text for c in page.chips), ""]
    )


def chip(page, claim):
    """The small print of this token's first chips: its id, or its probability."""
    details = [each.detail for each in page.chips if each.text == claim["chip"]]
    assert details[: len(claim["details"])] == claim["details"]


def column(page, claim):
    """A column of the logit lens from the top, each cell with or without its small print."""
    lens = find_picture(page.blocks, "lens")
    cells = [row[index(lens.columns, claim["column"])] for row in lens.cells]
    for cell, wanted in zip(cells, claim["cells"], strict=True):
        assert wanted in (cell.text, f"{cell.text} {cell.detail}")


def words(page, claim):
    """A token's score in a shaded text."""
    shaded = find_picture(page.blocks, claim["words"])
    check_number(shaded.values[0, index(shaded.tokens, claim["token"])], claim)


def area(page, claim):
    """The mean height of a deletion curve."""
    curves = find_picture(page.blocks, "faithfulness").curves
    (curve,) = [each for each in curves if render(each.name, "en") == claim["area"]]
    check_number(np.trapezoid(curve.y, curve.x) / curve.x[-1], claim)


def head(page, claim):
    """It is named among the strongest, under a grid."""
    assert claim["head"] in [each.text for each in page.chips]


CHECKS = {
    each.__name__: each
    for each in (figure, top_head, outputs, says, chips, chip, column, words, area, head)
}
