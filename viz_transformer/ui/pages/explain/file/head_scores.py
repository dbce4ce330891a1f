"""Head scores over the file, and a head's clearest examples, which open on the Attention page."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from viz_transformer.analysis.heads import SCORES, RankedHead
from viz_transformer.errors import InputError
from viz_transformer.explain.report_heads import HeadReport, head_report
from viz_transformer.models.base import Model
from viz_transformer.strings import Message, Text
from viz_transformer.trace import check_head
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Chip,
    Chips,
    Choice,
    Figure,
    Group,
    Paragraph,
    Table,
)
from viz_transformer.ui.components.runs.preview import truncated
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.explain.background import offer_csv
from viz_transformer.ui.pages.explain.file.source import FileParams, Source, leaving
from viz_transformer.views.builders.captions import stack_name
from viz_transformer.views.builders.explain.report_heads import score_matrix

HEADS_LISTED = 6
NO_HEAD = {"score_layer": None, "score_head": None}


def render(context: RequestContext, model: Model, source: Source) -> Iterator[Block]:
    data: Any = source.data
    context.python_lines = [*source.python_lines("score_heads"), 'report.save("head_scores.csv")']
    report = yield from source.computed(
        model, Message("report.scoring_heads"), lambda progress: head_report(model, data, progress)
    )
    if report is None:
        return
    offer_csv(context, report, "head_scores")
    params = context.read(FileParams)
    if params.head_score not in SCORES:
        report.by_stack(params.head_score)  # raises, and names the scores
    # Another file may have no repeated token, and another model no special one.
    score = params.head_score if params.head_score in report.scores else next(iter(report.scores))
    stacks = report.by_stack(score)
    stack = params.score_stack if params.score_stack in stacks else next(iter(stacks))
    ranking = [each for each in report.ranked(score) if each.stack == stack]
    chosen = chosen_head(report, score, ranking, params)
    scores = {name: Message(f"attention.sort_{name}") for name in SCORES if name in report.scores}
    names = {name: stack_name(name) for name in stacks}
    controls = [
        Choice("head_score", Message("report.head_score"), score, scores, "menu", also=NO_HEAD),
        Choice("score_stack", Message("report.stack"), stack, names, show_label=False, also=NO_HEAD)
        if len(model.info.stacks) > 1
        else None,
    ]
    picture = replace(score_matrix(report, score, str(stack)), row=chosen.layer, column=chosen.head)
    caption = Message("report.about_heads", score=Message(f"attention.about_{score}"))
    figure = Figure("head_scores", picture, caption, "fill", ("score_layer", "score_head"))
    examples = examples_card(context, report, score, ranking, chosen)
    yield Group("file-panels", [Group("card", [Group("row", controls), figure]), examples])


def chosen_head(
    report: HeadReport, score: str, ranking: list[RankedHead], params: FileParams
) -> RankedHead:
    """The best that the address allows: a click on a label names only a layer or a head."""
    stack, layer, head = ranking[0].stack, params.score_layer, params.score_head
    shape: Any = report.scores[score][stack].shape
    try:
        check_head({stack: shape}, stack, layer, head)
    except InputError as error:
        error.field = f"score_{error.field}"
        raise
    allowed = (
        each for each in ranking if layer in (None, each.layer) and head in (None, each.head)
    )
    return next(allowed, ranking[0])  # a pruned head has no score


def examples_card(
    context: RequestContext,
    report: HeadReport,
    score: str,
    ranking: list[RankedHead],
    chosen: RankedHead,
) -> Block:
    best = [
        Chip(
            f"{each.layer}.{each.head}",
            f"{each.score:.2f}",
            style="marked" if each == chosen else "",
            change={"score_layer": each.layer, "score_head": each.head},
        )
        for each in ranking[:HEADS_LISTED]
    ]
    stack, layer, head, mean = chosen
    to_attention = {**leaving(context), "stack": stack, "layer": layer, "head": head}
    rows: list[list[Text | Block]] = []
    for text, pair, target, own in report.examples(score, stack, layer, head):
        change = {**to_attention, "page": "attention", "text": text, "pair": pair, "target": target}
        link = Button(truncated(text), change, "", "opens", truncated(pair or target or ""))
        rows.append([link, f"{own:.2f}"])
    return Group(
        "file-rows card",
        [
            Paragraph(Message("report.highest_heads"), "label"),
            Chips(best),
            Paragraph(Message("report.clearest", layer=layer, head=head, mean=mean), "heading"),
            Table([Message("train.text"), Message("report.head_score")], rows, numeric=[1]),
            Paragraph(Message("report.about_examples"), "hint"),
        ],
    )
