"""Head scores over a file: a layer × head matrix for each score and stack, and their table."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from viz_transformer.analysis.heads import PATTERNS
from viz_transformer.explain.report_heads import HeadReport
from viz_transformer.paths import short_name
from viz_transformer.strings import Message
from viz_transformer.views.builders.captions import stack_title
from viz_transformer.views.builders.explain.report import as_cell, joined
from viz_transformer.views.specs.base import Axis, Picture, Provenance
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.matrix import Matrix


def pictures(report: HeadReport) -> dict[str, Picture]:
    """Named like previous, or where there are several stacks, like encoder_previous."""
    has_stacks = len(report.scores["entropy"]) > 1
    return {
        f"{stack}_{score}" if has_stacks else score: score_matrix(report, score, stack)
        for score, by_stack in report.scores.items()
        for stack in by_stack
    }


def table(report: HeadReport) -> Iterator[Sequence[object]]:
    yield ["score", "stack", "layer", "head", "mean", "clearest example", "pair", "its score"]
    for score in report.scores:
        for stack, layer, head, mean in report.ranked(score):
            text, pair, _, own = report.examples(score, stack, layer, head)[0]
            yield [score, stack, layer, head, as_cell(mean), text, pair, as_cell(own)]


def score_matrix(report: HeadReport, score: str, stack: str) -> Matrix:
    values = report.scores[score][stack]
    kept = np.ones(values.shape, np.bool_)
    for head in report.removed:
        if head.stack == stack:
            kept[head.layer, head.head] = False
    top = 1 if score in PATTERNS else max(1, math.ceil(values.max()))
    unit = "weight" if score in PATTERNS else score
    rows = Message("report.rows", count=report.count)
    return Matrix(
        title=Message("report.head_title", score=Message(f"attention.sort_{score}")),
        subtitle=joined(short_name(report.model), stack_title(stack), report.data, rows),
        source=Provenance(report.model, stack),
        notes=report.notes,
        values=values,
        mask=kept,
        removed=not kept.all(),
        rows=Axis.numbered(values.shape[0], Message("picture.layer_axis")),
        columns=Axis.numbered(values.shape[1], Message("picture.head_axis")),
        scale=Scale(Message(f"report.unit_{unit}"), 0, top if top < 4 else 4 * math.ceil(top / 4)),
    )
