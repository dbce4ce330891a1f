"""A search as a tree that grows from left to right, one column a step. Sizes are in CSS pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from viz_transformer.strings import Text
from viz_transformer.views.specs.base import Picture

Look = Literal["kept", "finished", "pruned"]

ROW = 27
GAP = 34  # between columns, where the branches run
HEADER = 20  # above the first row, for the steps' numbers
MARGIN = 8
# A ring is a coloured path's outline, and strands are such paths side by side on one branch.
SIZES = {"node": 20, "font": 13, "number": 11, "padding": 6, "ring": 2, "strand": 3, "bend": 7}


@dataclass(frozen=True)
class Node:
    key: str  # names it in an address
    parent: int | None  # an index into the tree's nodes
    column: int
    y: float  # of its middle
    label: str
    number: str
    look: Look
    paths: Sequence[int]  # the coloured paths that run through it, as indices into the tree's
    tip: str = ""


@dataclass(frozen=True)
class Column:
    title: Text
    x: float
    width: float


class ColouredPath(NamedTuple):
    name: Text
    colour: str


@dataclass(frozen=True, kw_only=True, eq=False)
class SearchTree(Picture):
    kind = "tree"
    nodes: Sequence[Node]  # parents before their children
    columns: Sequence[Column]
    paths: Sequence[ColouredPath]
    looks: dict[Look, Text]  # for the legend
    width: float
    height: float
    marked: int | None = None  # a column
    selected: int | None = None  # a node
    # The input, then each path's output. For a saved figure, since the page shows them itself.
    sentences: Sequence[Text] = ()

    def wire(self) -> dict[str, object]:
        return super().wire() | {"sizes": SIZES}


def spread(wishes: Sequence[float], weights: Sequence[float], rows: int) -> list[float]:
    """Rows for a column's nodes: in order, at least 1 apart, and as near their wishes as may be.

    Neighbours that would collide move as one block, to the weighted mean of what they wish. The
    wishes 3 3 3 give 2 3 4. Since the order is that of the parents, branches never cross.
    """
    blocks: list[tuple[float, float, int]] = []  # (wish less the node's index, weight, nodes)
    for index, (wish, weight) in enumerate(zip(wishes, weights, strict=True)):
        shift, size = wish - index, 1
        while blocks and blocks[-1][0] > shift:
            other_shift, other_weight, other_size = blocks.pop()
            shift = (shift * weight + other_shift * other_weight) / (weight + other_weight)
            weight, size = weight + other_weight, size + other_size
        blocks.append((shift, weight, size))
    shifts = [min(max(shift, 0), rows - len(wishes)) for shift, _, n in blocks for _ in range(n)]
    return [shift + index for index, shift in enumerate(shifts)]
