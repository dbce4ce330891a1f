"""Builds the search tree of a decoding, and lays it out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated, Literal

from pydantic import Field

from viz_transformer.decoding.base import Candidate
from viz_transformer.decoding.comparison import format_probability, format_signed
from viz_transformer.decoding.result import Decoding, Method
from viz_transformer.decoding.rules import Ids
from viz_transformer.formatting import decimals_to_rank
from viz_transformer.models.input_warnings import one_line
from viz_transformer.strings import Message, Text
from viz_transformer.views.specs.base import Provenance
from viz_transformer.views.specs.colours import SERIES
from viz_transformer.views.specs.tree import SIZES, ColouredPath, Column, Node, SearchTree
from viz_transformer.views.text import text_width

Numbers = Literal["probability", "total"]

COLOURS: dict[Method, str] = {"beam": SERIES[0], "greedy": SERIES[1], "sample": SERIES[2]}
MAX_STEPS = 100  # in one picture
MAX_LABEL_LENGTH = 18
MAX_INPUT_LENGTH = 120  # characters
ROW = 27  # pixels, like the next three
GAP = 34  # between columns, where the branches run
HEADER = 20  # above the first row, for the steps' numbers
MARGIN = 8


@dataclass(frozen=True)
class TreeOptions:
    step: Annotated[int, Field(ge=1)] | None = None  # later steps are not drawn yet
    node: str = ""
    numbers: Numbers = "probability"
    pruned: bool = True


def candidates_by_step(result: Decoding) -> list[list[Candidate]]:
    """The root, then each step's candidates: the beam's, best first, and the other searches' picks.

    A candidate that beam search also scored keeps the status (`fate`) that it got there.
    """
    steps: list[dict[Ids, Candidate]] = [{} for _ in range(result.tree.depth + 1)]
    steps[0][()] = Candidate()
    for method in COLOURS:
        for number, step in enumerate(result.tree.steps.get(method, ()), 1):
            for candidate in step:
                if method == "beam" or candidate.fate != "pruned":
                    steps[number].setdefault(candidate.ids, candidate)
    return [list(step.values()) for step in steps]


def node_key(ids: Ids, steps: Sequence[Sequence[Candidate]]) -> str:
    """Such as 4.0, for the best candidate of step 4. Empty for one that is not drawn."""
    ranks = [rank for rank, each in enumerate(steps[len(ids)]) if each.ids == ids]
    return f"{len(ids)}.{ranks[0]}" if ranks else ""


def find_node(key: str, steps: Sequence[Sequence[Candidate]]) -> Candidate | None:
    if not re.fullmatch(r"[1-9][0-9]{0,3}\.[0-9]{1,3}", key):
        return None
    number, rank = map(int, key.split("."))
    return steps[number][rank] if number < len(steps) and rank < len(steps[number]) else None


def total_decimals(candidates: Sequence[Candidate], least: int = 3) -> int:
    """Enough to show why one candidate of a step ranks above the next."""
    return decimals_to_rank((each.log_prob for each in candidates), least, most=5)


def arithmetic(candidate: Candidate, decimals: int = 3) -> str:
    """The parent's total + log p = this total. Rounding goes into log p, so that it adds up."""
    before, after = round(sum(candidate.log_ps[:-1]), decimals), round(candidate.log_prob, decimals)
    return "{} + ({}) = {}".format(
        *(format_signed(n, decimals) for n in (before, after - before, after))
    )


def score_arithmetic(candidate: Candidate, penalty: float, decimals: int = 3) -> str:
    """Of a finished candidate: total ÷ length ^ penalty = score."""
    total, score = (
        format_signed(n, decimals) for n in (candidate.log_prob, candidate.score(penalty))
    )
    divisor = len(candidate.ids) if penalty == 1 else f"{len(candidate.ids)}^{penalty:g}"
    return f"{total} ÷ {divisor} = {score}"


def search_tree(result: Decoding, options: TreeOptions = TreeOptions()) -> SearchTree:
    steps = candidates_by_step(result)
    chosen = find_node(options.node, steps)
    last = min(options.step or result.tree.depth, result.tree.depth)
    focus = len(chosen.ids) if chosen and len(chosen.ids) <= last else last
    shown = window(focus, result.tree.depth)
    columns, rows = lay_out(result, [steps[number] for number in shown], options)
    widths = [max(map(node_width, column)) for column in columns]
    lefts = list(accumulate((width + GAP for width in widths), initial=MARGIN))
    nodes = [node for column in columns[: last - shown.start + 1] for node in column]
    selected = next(
        (i for i, node in enumerate(nodes) if chosen and node.key == options.node), None
    )
    titles = [str(number) if number else Message("decoding.step") for number in shown]
    title = Message("decoding.tree", beams=result.settings.beams)
    if last < result.tree.depth:
        title = Message("decoding.tree_so_far", title=title, step=last, steps=result.tree.depth)
    return SearchTree(
        title=title,
        subtitle=Message(f"decoding.numbers_{options.numbers}", model=result.model),
        source=Provenance(result.model),
        notes=tree_notes(result, options, shown),
        nodes=nodes,
        columns=list(map(Column, titles, lefts, widths)),
        paths=[
            ColouredPath(Message(f"decoding.path_{method}"), COLOURS[method])
            for method in paths_of(result)
        ],
        statuses={
            name: Message(f"decoding.fate_{name}") for name in ("kept", "finished", "pruned")
        },
        width=lefts[-1] - GAP + MARGIN,
        height=HEADER + rows * ROW + MARGIN,
        marked=focus - shown.start if chosen or options.step or not result.done else None,
        selected=selected,
        sentences=sentences(result),
    )


def sentences(result: Decoding) -> list[Text]:
    """A long input, such as one in a chat template, is left out."""
    is_short = 0 < len(result.text) <= MAX_INPUT_LENGTH
    return [Message("decoding.saved_input", text=one_line(result.text)) if is_short else ""] + [
        Message(
            "decoding.saved_output",
            path=Message(f"decoding.path_{method}"),
            text=one_line(result.outputs[method].text),
        )
        for method in paths_of(result)
    ]


def window(focus: int, depth: int) -> range:
    """The steps to draw. It moves in large strides, so that stepping seldom shifts the picture."""
    stride = MAX_STEPS // 2
    first = 0 if depth <= MAX_STEPS else max(0, (focus - stride // 2) // stride * stride)
    return range(first, min(first + MAX_STEPS, depth) + 1)


def paths_of(result: Decoding) -> dict[Method, Ids]:
    return {
        method: tuple(result.outputs[method].ids) for method in COLOURS if method in result.rows
    }


def lay_out(
    result: Decoding, steps: Sequence[Sequence[Candidate]], options: TreeOptions
) -> tuple[list[list[Node]], int]:
    """The nodes of each step from top to bottom, and how many rows they need."""
    paths = list(paths_of(result).values())

    def paths_through(each: Candidate) -> list[int]:
        return [i for i, path in enumerate(paths) if path[: len(each.ids)] == each.ids]

    ranked = [
        [
            (rank, each)
            for rank, each in enumerate(step)
            if options.pruned or each.fate != "pruned" or paths_through(each)
        ]
        for step in steps
    ]
    rows = max(map(len, ranked))
    placed: dict[Ids, tuple[int | None, float]] = {}  # candidate → (node index, row)
    orphan = (None, (rows - 1) / 2)
    columns = []
    for column, step in enumerate(ranked):
        step.sort(key=lambda entry: placed.get(entry[1].ids[:-1], orphan)[1])
        parents = [placed.get(each.ids[:-1], orphan) for _, each in step]
        # The coloured paths weigh most, so that they run straight.
        weights = [20 if paths_through(each) else 1 for _, each in step]
        spread = place_rows([row for _, row in parents], weights, rows)
        nodes, decimals = [], total_decimals(steps[column], least=2)
        for (rank, each), (parent, _), row in zip(step, parents, spread, strict=True):
            placed[each.ids] = len(placed), row
            y = round(HEADER + (row + 0.5) * ROW, 1)
            label, number, tip = node_texts(result, each, options.numbers, decimals)
            key = f"{len(each.ids)}.{rank}" if each.ids else ""
            nodes.append(
                Node(key, parent, column, y, label, number, each.fate, paths_through(each), tip)
            )
        columns.append(nodes)
    return columns, rows


def place_rows(targets: Sequence[float], weights: Sequence[float], rows: int) -> list[float]:
    """Rows for a column's nodes: in order, at least 1 apart, and near their target rows.

    This is isotonic regression by pooling adjacent violators: neighbours that would collide move
    as one block, to the weighted mean of their targets, so 3 3 3 gives 2 3 4. Since the order is
    that of the parents, branches never cross.
    """
    blocks: list[tuple[float, float, int]] = []  # (target less the node's index, weight, nodes)
    for index, (target, weight) in enumerate(zip(targets, weights, strict=True)):
        shift, size = target - index, 1
        while blocks and blocks[-1][0] > shift:
            other_shift, other_weight, other_size = blocks.pop()
            shift = (shift * weight + other_shift * other_weight) / (weight + other_weight)
            weight, size = weight + other_weight, size + other_size
        blocks.append((shift, weight, size))
    shifts = [min(max(shift, 0), rows - len(targets)) for shift, _, n in blocks for _ in range(n)]
    return [shift + index for index, shift in enumerate(shifts)]


def node_texts(
    result: Decoding, candidate: Candidate, numbers: Numbers, decimals: int
) -> tuple[str, str, str]:
    """(label, number, tip)"""
    if not candidate.ids:
        return "▸", "", ""
    label, p = result.tree.labels[candidate.ids], format_probability(candidate.probability)
    tip = f"{label}   p {p}   {arithmetic(candidate, max(3, decimals))}"
    if len(label) > MAX_LABEL_LENGTH:
        label = label[: MAX_LABEL_LENGTH - 1] + "…"
    total = format_signed(candidate.log_prob, decimals)
    return label, p if numbers == "probability" else total, tip


def node_width(node: Node) -> int:
    """A painter squeezes a label that turns out wider."""
    label = SIZES["font"] * text_width(node.label)
    number = SIZES["number"] * text_width(node.number) + SIZES["padding"] if node.number else 0
    return round(label + number + 2 * SIZES["padding"])


def tree_notes(result: Decoding, options: TreeOptions, shown: range) -> list[Message]:
    notes = list(result.notes)
    if len(shown) <= result.tree.depth:
        first, last, depth = max(shown.start, 1), shown[-1], result.tree.depth
        notes.append(Message("decoding.window", first=first, last=last, steps=depth))
    if result.tree.forced:
        notes.append(Message("decoding.forced_steps", steps=result.tree.forced))
    if not options.pruned:
        notes.append(Message("decoding.pruned_hidden"))
    if not result.done:
        notes.append(Message("decoding.tree_unfinished"))
    elif not all(output.ended for output in result.outputs.values()):
        notes.append(Message("notes.output_cut"))
    return notes
