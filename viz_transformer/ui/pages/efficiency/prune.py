"""Prune: which heads matter, and what a model scores without the others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.paths import short_name
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Head
from viz_transformer.training.runs import wording
from viz_transformer.training.runs.base_model import has_changed
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.orders import Dataset
from viz_transformer.training.runs.records import Cut, Findings
from viz_transformer.training.shrinking import importance, orders, report, sets
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Choice,
    Figure,
    Group,
    Paragraph,
    Slider,
)
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.efficiency import shrinking
from viz_transformer.ui.pages.efficiency.findings import head_matrix
from viz_transformer.ui.pages.train import actions, limits
from viz_transformer.ui.pages.train.data import DataChoice
from viz_transformer.ui.pages.train.form import run_name
from viz_transformer.views.specs.base import Curve, Curves

SHOWS_TEXT = False
GLANCE = 0.1  # of a scoring's examples: the page must answer at once


@dataclass(frozen=True)
class PruneParams:
    point: int | None = None  # how many heads are removed


def render(context: RequestContext) -> Iterator[Block]:
    try:
        if context.action == "keep":
            keep(context)
    except InputError as error:
        yield actions.refusal(error)
        return
    yield from shrinking.render_tab(context, shrinking.Tab("prune", preview, controls, pictures))


def keep(context: RequestContext) -> None:
    run, heads = (
        context.person.find(context.parameters.get("run", "")),
        context.read(PruneParams).point or 0,
    )
    if not context.person.owns(run):  # the new run would hold a copy of its data
        raise InputError("runs.no_such_run", "run", name=run.name)
    plan = orders.another_cut(run, heads)
    name = run_name(
        context, DataChoice("", f"{short_name(plan.wish.original)[:20]}-pruned-{heads}")
    )
    shrinking.submit(context, name, replace(plan, order=limits.capped(context, plan.order, False)))


def controls(
    model: Model, material: Dataset | None, asked: orders.CompressionOptions
) -> list[Block]:
    most = orders.most_removable(model)
    count = min(most, asked.remove or orders.heads_to_remove(model, None))
    return [Slider("remove", Message("shrinking.heads_to_remove"), count, 1, most)]


def preview(context: RequestContext, model: Model) -> Iterator[Block]:
    material = shrinking.chosen_for(context, model, "prune").material
    if material is None or not sets.answers_fit(model, material.data):
        material = shrinking.usual_material(context, model)
    if not sets.answers_fit(model, material.data):
        yield Paragraph(Message("shrinking.needs_answers", model=model.info.name), "notice")
        return
    examples = tuple(sets.in_models_words(model, sets.sample(material.data.train, GLANCE)))
    found = context.derive(model, examples, lambda: importance.head_importance(model, examples))
    yield heads_figure(context, model.info.name, found, sets.size_of(examples), model.info.removed)


def heads_figure(
    context: RequestContext,
    name: str,
    found: Mapping[Head, float],
    size: Text,
    gone: Sequence[Head],
) -> Block:
    matrix = head_matrix(
        dict(found.items()),
        context.language,
        Message("shrinking.importance_scale"),
        gone,
        title=Message("shrinking.importance"),
        subtitle=Message("shrinking.ranked_on", model=name, size=size),
        notes=[Message("shrinking.hatched")] if gone else [],
    )
    return Figure("importance", matrix, Message("shrinking.importance_caption"))


def pictures(context: RequestContext, run: Run, findings: Findings) -> Iterator[Block]:
    if not findings.importance or not (wish := run.shrinking):
        return
    cuts = {len(cut.heads): cut for cut in findings.cuts}
    asked = context.read(PruneParams).point
    point = asked if asked in cuts else wish.heads if wish.heads in cuts else max(cuts)
    name = short_name(wish.original)
    found = {Head(stack, layer, head): value for stack, layer, head, value in findings.importance}
    yield Group(
        "card",
        [
            curve_figure(name, findings, cuts[point]),
            *(point_chooser(context, run, findings, cuts[point]) if findings.measures else ()),
        ],
    )
    yield Group(
        "card", [heads_figure(context, name, found, findings.ranked_on, cuts[point].places)]
    )


def curve_figure(name: str, findings: Findings, chosen: Cut) -> Block:
    cuts, counts = findings.cuts, [len(cut.heads) for cut in findings.cuts]
    by_chance = report.by_chance(findings)
    scores = [score for cut in cuts for score in (cut.score, cut.at_random)]
    curves = [
        Curve(Message("shrinking.by_importance"), counts, [c.score for c in cuts], markers=True),
        Curve(by_chance, counts, [cut.at_random for cut in cuts], dashed=True, markers=True),
        Curve(Message("shrinking.chosen"), [len(chosen.heads)] * 2, [min(scores), max(scores)]),
    ]
    picture = Curves(
        title=Message("shrinking.curve"),
        subtitle=Message("shrinking.of_heads", model=name, heads=len(findings.importance)),
        curves=curves,
        x_title=Message("shrinking.heads_removed"),
        y_title=wording.metric_name(findings.metric),
        log_y=max(scores) > 10 * min(scores) and findings.metric == "perplexity",
    )
    is_cost = findings.metric == "perplexity"
    caption = Message("shrinking.curve_caption_lower" if is_cost else "shrinking.curve_caption")
    return Figure("pruning", picture, caption, "small")


def point_chooser(
    context: RequestContext, run: Run, findings: Findings, cut: Cut
) -> Iterator[Block]:
    count, counts = len(cut.heads), [str(len(each.heads)) for each in findings.cuts]
    label = Message("shrinking.heads_removed")
    yield Group("row", [Choice("point", label, str(count), {n: n for n in counts})])
    about = Message(
        "shrinking.point",
        metric=wording.metric_name(findings.metric),
        score=wording.figure(findings.metric, cut.score),
        share=cut.parameters / findings.cuts[0].parameters,
    )
    is_new = count and run.shrinking and count != run.shrinking.heads and context.person.owns(run)
    button = Button(Message("shrinking.keep"), action="keep", style="primary")
    yield Group("row", [Paragraph(about), button if is_new and not has_changed(run) else None])
