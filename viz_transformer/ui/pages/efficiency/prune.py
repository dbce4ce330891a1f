"""Prune: which heads matter, and what a model scores without the others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.paths import short_name
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Head
from viz_transformer.training.runs import eval_sets, messages
from viz_transformer.training.runs.base_model import has_changed
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.shrinking import importance, plans, report, sets
from viz_transformer.training.shrinking.records import (
    CompressionResults,
    PruningStage,
    compression_of,
)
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
    plan = plans.plan_for_stage(run, heads)
    name = run_name(
        context, DataChoice("", f"{short_name(plan.kind.original)[:20]}-pruned-{heads}")
    )
    shrinking.submit(
        context, name, replace(plan, config=limits.capped(context, plan.config, False))
    )


def controls(model: Model, dataset: Dataset | None, asked: plans.CompressionOptions) -> list[Block]:
    most = importance.max_removable(model)
    count = min(most, asked.remove or plans.heads_to_remove(model, None))
    return [Slider("remove", Message("shrinking.heads_to_remove"), count, 1, most)]


def preview(context: RequestContext, model: Model) -> Iterator[Block]:
    dataset = shrinking.chosen_for(context, model, "prune").dataset
    if dataset is None or not eval_sets.can_score(model, dataset.data):
        dataset = shrinking.usual_material(context, model)
    if not eval_sets.can_score(model, dataset.data):
        yield Paragraph(Message("shrinking.needs_answers", model=model.info.name), "notice")
        return
    examples = tuple(
        eval_sets.with_model_labels(model, eval_sets.subsample(dataset.data.train, GLANCE))
    )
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


def pictures(context: RequestContext, run: Run, results: CompressionResults) -> Iterator[Block]:
    if not results.importance or not (wish := compression_of(run)):
        return
    cuts = {len(cut.heads): cut for cut in results.stages}
    asked = context.read(PruneParams).point
    point = asked if asked in cuts else wish.heads if wish.heads in cuts else max(cuts)
    name = short_name(wish.original)
    found = {Head(stack, layer, head): value for stack, layer, head, value in results.importance}
    yield Group(
        "card",
        [
            curve_figure(name, results, cuts[point]),
            *(point_chooser(context, run, results, cuts[point]) if results.benchmarks else ()),
        ],
    )
    yield Group("card", [heads_figure(context, name, found, results.ranked_on, cuts[point].heads)])


def curve_figure(name: str, results: CompressionResults, chosen: PruningStage) -> Block:
    cuts, counts = results.stages, [len(cut.heads) for cut in results.stages]
    by_chance = report.random_label(results)
    scores = [score for cut in cuts for score in (cut.score, cut.random_score)]
    curves = [
        Curve(Message("shrinking.by_importance"), counts, [c.score for c in cuts], markers=True),
        Curve(by_chance, counts, [cut.random_score for cut in cuts], dashed=True, markers=True),
        Curve(Message("shrinking.chosen"), [len(chosen.heads)] * 2, [min(scores), max(scores)]),
    ]
    picture = Curves(
        title=Message("shrinking.curve"),
        subtitle=Message("shrinking.of_heads", model=name, heads=len(results.importance)),
        curves=curves,
        x_title=Message("shrinking.heads_removed"),
        y_title=messages.metric_name(results.metric),
        log_y=max(scores) > 10 * min(scores) and results.metric == "perplexity",
    )
    is_cost = results.metric == "perplexity"
    caption = Message("shrinking.curve_caption_lower" if is_cost else "shrinking.curve_caption")
    return Figure("pruning", picture, caption, "small")


def point_chooser(
    context: RequestContext, run: Run, results: CompressionResults, cut: PruningStage
) -> Iterator[Block]:
    count, counts = len(cut.heads), [str(len(each.heads)) for each in results.stages]
    label = Message("shrinking.heads_removed")
    yield Group("row", [Choice("point", label, str(count), {n: n for n in counts})])
    about = Message(
        "shrinking.point",
        metric=messages.metric_name(results.metric),
        score=messages.format_metric(results.metric, cut.score),
        share=cut.parameters / results.stages[0].parameters,
    )
    is_new = (
        count and (kind := compression_of(run)) and count != kind.heads and context.person.owns(run)
    )
    button = Button(Message("shrinking.keep"), action="keep", style="primary")
    yield Group("row", [Paragraph(about), button if is_new and not has_changed(run) else None])
