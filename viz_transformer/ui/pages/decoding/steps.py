"""The tree with its player, and the arithmetic of one step."""

from viz_transformer.decoding.base import Candidate
from viz_transformer.decoding.comparison import format_probability
from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Chip,
    Chips,
    Choice,
    Figure,
    Group,
    Paragraph,
    Progress,
    Slider,
    Table,
    Toggle,
)
from viz_transformer.ui.pages.decoding.state import DecodingState
from viz_transformer.views.builders.decoding import (
    arithmetic,
    paths_of,
    score_arithmetic,
    search_tree,
    total_decimals,
)

SECONDS_PER_STEP = 0.9
PREFIX_CHARACTERS = 24  # of the text before a candidate, in the table


def tree_card(page: DecodingState) -> Block:
    tree = page.tree
    numbers = {name: Message(f"decoding.show_{name}") for name in ("probability", "total")}
    settings = [
        Toggle("pruned", Message("decoding.show_pruned"), tree.pruned),
        Choice("numbers", Message("decoding.numbers"), tree.numbers, numbers, show_label=False),
    ]
    figure = Figure(
        "tree",
        search_tree(page.result, tree),
        Message("decoding.read_tree"),
        picks=("node", ""),
        clicks=[{"play": None}],
    )
    toolbar = Group("row", [*([] if page.running else player(page)), Group("end row", settings)])
    return Group("tree-card card", [toolbar, figure])


def player(page: DecodingState) -> list[Block | None]:
    depth, playing = page.result.tree.depth, page.options.play
    step = min(page.tree.step or depth, depth)
    stay = {"node": None, "play": None}
    start = {"node": None, "play": True, "step": step if step < depth else None}
    forward = Message("decoding.next" if step < depth else "decoding.first")
    return [
        Button(
            Message("decoding.pause" if playing else "decoding.play"),
            stay if playing else start,
            style="primary",
            shortcut=" ",
        ),
        Button(
            Message("decoding.previous"),
            {**stay, "step": step - 1},
            shortcut="ArrowLeft",
            disabled=step == 1,
        ),
        Button(forward, {**stay, "step": step % depth + 1}, shortcut="ArrowRight"),
        Slider("step", Message("decoding.step"), step, 1, depth, also=stay),
        Button(Message("decoding.whole"), {**stay, "step": None}, disabled=not page.tree.step),
        Progress("", every=SECONDS_PER_STEP) if playing else None,
    ]


def step_card(page: DecodingState) -> Block:
    step, result = page.step, page.result
    names = ("candidate", "p", "arithmetic", "fate")
    header = [Message(f"decoding.column_{name}") for name in names]
    blocks: list[Block] = [Paragraph(Message("decoding.step_title", step=step), "heading")]
    decimals = total_decimals(page.steps[step])
    for method in paths_of(result):
        record = result.tree.steps[method][step - 1 : step]
        blocks.append(Paragraph(step_rule(page, method) if record else stopped(method), "hint"))
        if record:
            rows = [row(page, each, decimals) for each in record[0]]
            blocks.append(Table(header, rows, numeric=(1, 2)))
    return Group("step card", blocks)


def stopped(method: str) -> Message:
    return Message("decoding.had_stopped", search=Message(f"decoding.{method}"))


def step_rule(page: DecodingState, method: str) -> Message:
    if page.step <= page.result.tree.forced:
        return Message("decoding.rule_forced", search=Message(f"decoding.{method}"))
    return Message(f"decoding.rule_{method}", beams=page.result.settings.beams)


def row(page: DecodingState, candidate: Candidate, decimals: int) -> list[Text | Block]:
    ids, tree = candidate.ids, page.result.tree
    past = page.model.generator.output_text(ids[:-1]).replace("\n", "↵")
    change = page.select(ids)
    style = "chosen" if ids == page.node.ids else "faded" if candidate.fate == "pruned" else ""
    token = Chip(tree.labels[ids], style=style, change=change if change["node"] else None)
    if len(past) > PREFIX_CHARACTERS:
        past = f"…{past[-PREFIX_CHARACTERS:]}"
    fate = Message(f"decoding.fate_{candidate.fate}")
    if candidate.fate == "finished":
        score = score_arithmetic(candidate, page.result.settings.length_penalty or 0, decimals)
        fate = Message("decoding.finished_with", score=score)
    return [
        Chips([Chip(past, style="past"), token] if past else [token]),
        format_probability(candidate.probability),
        arithmetic(candidate, decimals),
        Paragraph(fate, "hint" if candidate.fate == "pruned" else "fate"),
    ]
