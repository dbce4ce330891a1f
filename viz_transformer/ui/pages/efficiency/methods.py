"""Each kind of attention explained: where it looks, its formula, its cost and its source."""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from viz_transformer.models.experiments.lengths import METHODS, Inputs, Method
from viz_transformer.nn import efficient
from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import (
    Block,
    Choice,
    Figure,
    Group,
    Paragraph,
    Slider,
    Toggle,
)
from viz_transformer.ui.components.code_listing import Formula, quote
from viz_transformer.ui.context import RequestContext
from viz_transformer.views.builders.efficiency import method_name, pattern_matrix
from viz_transformer.views.specs.matrix import Matrix

MAX_LENGTH, MAX_KEYS, MAX_GLOBAL_TOKENS = 128, 32, 8


class MethodDescription(NamedTuple):
    time: str
    memory: str
    latex: str
    functions: tuple[Callable[..., Any], ...]


DESCRIPTIONS: dict[Method, MethodDescription] = {
    "full": MethodDescription(
        "n²",
        "n²",
        r"\mathrm{softmax}\left(\frac{Q K^\top}{\sqrt{d_k}}\right) V",
        (efficient.full_attention,),
    ),
    "fused": MethodDescription(
        "n²",
        "n",
        r"o_i = \frac{\sum_j e^{s_{ij} - m_i} v_j}{\sum_j e^{s_{ij} - m_i}} \quad"
        r" s_{ij} = \frac{q_i \cdot k_j}{\sqrt{d_k}} \quad m_i = \max_j s_{ij}",
        (efficient.kernel_attention, efficient.tiled_attention),
    ),
    "window": MethodDescription(
        "nw",
        "nw",
        r"\mathrm{softmax}\left(\frac{q_i K_{S_i}^\top}{\sqrt{d_k}}\right) V_{S_i} \quad"
        r" S_i = \{j : |i - j| \le w / 2\} \cup \{j : \min(i, j) < g\}",
        (efficient.window_attention, efficient.chunks),
    ),
    "hashed": MethodDescription(
        "nw + n log n",
        "nw",
        r"h(x) = \mathrm{sign}(x R) \quad k_j = q_j / \| q_j \| \quad"
        r" S_i \subseteq \{j : h(q_j) = h(q_i)\}",
        (efficient.hashed_attention, efficient.hash_buckets),
    ),
    "low_rank": MethodDescription(
        "nw",
        "nw",
        r"\mathrm{softmax}\left(\frac{Q (E K)^\top}{\sqrt{d_k}}\right) F V \quad"
        r" E, F \in \mathbb{R}^{w \times n}",
        (efficient.low_rank_attention,),
    ),
}


@dataclass(frozen=True)
class MethodShape:
    n: Annotated[int, Field(ge=1, le=MAX_LENGTH)] = 48
    keys: Annotated[int, Field(ge=2, le=MAX_KEYS, multiple_of=2)] = 16
    leaders: Annotated[int, Field(ge=0, le=MAX_GLOBAL_TOKENS)] = 1  # the global tokens
    by_bucket: bool = False


@dataclass(frozen=True)
class MethodParams:
    method: Method = "window"


def render(context: RequestContext) -> Iterator[Block]:
    shape, chosen = context.read(MethodShape), context.read(MethodParams).method
    dials = [
        Slider("n", Message("efficiency.n"), shape.n, 1, MAX_LENGTH),
        Slider("keys", Message("efficiency.keys"), shape.keys, 2, MAX_KEYS, 2),
        Slider("leaders", Message("efficiency.leaders"), shape.leaders, 0, MAX_GLOBAL_TOKENS),
        Toggle("by_bucket", Message("efficiency.by_bucket"), shape.by_bucket),
    ]
    yield Group("dials row", dials)
    yield Group("methods", list(map(pattern_card, METHODS, patterns(shape))))
    yield Paragraph(Message("efficiency.read_patterns"), "hint")
    yield description_card(chosen)


@lru_cache(maxsize=8)  # so that polling a measurement runs no attention beside it
def patterns(shape: MethodShape) -> list[Matrix]:
    inputs = Inputs.random(shape.n, shape.keys, shape.leaders, heads=1)
    return [pattern_matrix(inputs, method, shape.by_bucket) for method in METHODS]


def pattern_card(method: Method, picture: Matrix) -> Block:
    idea = DESCRIPTIONS[method]
    growth = Message("efficiency.growth", time=idea.time, memory=idea.memory)
    figure = Figure(method.replace("_", "-"), picture, Message(f"efficiency.about_{method}"))
    return Group("card", [figure, Paragraph(growth, "growth")])


def description_card(method: Method) -> Block:
    names: dict[str, Message] = {name: method_name(name) for name in METHODS}
    blocks = [
        Choice("method", Message("efficiency.how"), method, names),
        Formula(DESCRIPTIONS[method].latex),
        Paragraph(Message(f"efficiency.idea_{method}")),
        source(*DESCRIPTIONS[method].functions),
    ]
    return Group("idea card", blocks)


@cache
def source(*functions: Callable[..., Any]) -> Block:
    def listing(function: Callable[..., Any]) -> Block:
        code = textwrap.dedent(inspect.getsource(function)).strip()
        return Group("listing", [Paragraph(quote(function).place, "hint"), Paragraph(code, "code")])

    return Group("column", list(map(listing, functions)))
