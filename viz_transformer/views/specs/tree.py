"""A search tree that grows from left to right, one column a step. Sizes are in CSS pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from viz_transformer.strings import Text
from viz_transformer.views.specs.base import Picture

NodeStatus = Literal["kept", "finished", "pruned"]

# A ring is the outline that a coloured path gives a node. A strand is its line along a branch.
SIZES = {"node": 20, "font": 13, "number": 11, "padding": 6, "ring": 2, "strand": 3, "bend": 7}


@dataclass(frozen=True)
class Node:
    key: str  # names it in an address
    parent: int | None  # an index into the tree's nodes
    column: int
    y: float  # of its middle
    label: str
    number: str
    status: NodeStatus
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
    derived = ("sizes",)
    sizes = SIZES
    nodes: Sequence[Node]  # parents before their children
    columns: Sequence[Column]
    paths: Sequence[ColouredPath]
    statuses: dict[NodeStatus, Text]  # for the legend
    width: float
    height: float
    marked: int | None = None  # a column
    selected: int | None = None  # a node
    # The input, then each path's output. For a saved figure, since the page shows them itself.
    sentences: Sequence[Text] = ()
