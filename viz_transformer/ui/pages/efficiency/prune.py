"""The Prune tab: each head's importance, and the score as heads are removed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.paths import short_name
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Head
from viz_transformer.training.runs import messages
from viz_transformer.training.runs.base_model import has_changed
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.eval_sets import can_score, subsample, with_model_labels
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
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.components.runs import limits
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.efficiency import compression
from viz_transformer.ui.pages.efficiency.compression import head_matrix
from viz_transformer.views.specs.curves import Curve, Curves

PREVIEW_SHARE = 0.1  # of an evaluation's examples: the page must answer at once


@dataclass(frozen=True)
class PruneParams:
    point: int | None = None  # how many heads are removed


def render(context: RequestContext) -> Iterator[Block]:
    tab = compression.CompressionTab("prune", preview, controls, pictures)
    return compression.render_tab(context, tab, keep=save_stage)


def save_stage(context: RequestContext) -> str:
    run = context.run_owner.find(context.parameters.get("run", ""))
    heads = context.read(PruneParams).point or 0
    if not context.run_owner.owns(run):  # the new run would hold a copy of its data
        raise InputError("runs.no_such_run", "run", name=run.name)
    plan = plans.plan_for_stage(run, heads)
    plan = replace(plan, config=limits.apply_to(context, plan.config, False))
    return compression.submit(context, f"{short_name(run.base_name)[:20]}-pruned-{heads}", plan)


def controls(
    model: Model, dataset: Dataset | None, options: plans.CompressionOptions
) -> list[Block]:
    most = importance.max_removable(model)
    count = min(most, options.remove or plans.heads_to_remove(model, None))
    return [Slider("remove", Message("shrinking.heads_to_remove"), count, 1, most)]


def preview(context: RequestContext, model: Model) -> Iterator[Block]:
    dataset = compression.chosen_dataset(context, model, "prune").dataset
    if dataset is None or not can_score(model, dataset.data):
        dataset = compression.default_dataset(context, model)
    if not can_score(model, dataset.data):
        yield Paragraph(Message("shrinking.needs_answers", model=model.info.name), "notice")
        return
    examples = tuple(with_model_labels(model, subsample(dataset.data.train, PREVIEW_SHARE)))
    scores = context.cached(model, examples, lambda: importance.head_importance(model, examples))
    yield importance_figure(
        context, model.info.name, scores, sets.size_of(examples), model.info.removed
    )


def importance_figure(
    context: RequestContext,
    name: str,
    scores: Mapping[Head, float],
    size: Text,
    removed: Sequence[Head],
) -> Block:
    matrix = head_matrix(
        dict(scores.items()),
        context.language,
        Message("shrinking.importance_scale"),
        removed,
        title=Message("shrinking.importance"),
        subtitle=Message("shrinking.ranked_on", model=name, size=size),
        notes=[Message("shrinking.hatched")] if removed else [],
    )
    return Figure("importance", matrix, Message("shrinking.importance_caption"))


def pictures(context: RequestContext, run: Run, results: CompressionResults) -> Iterator[Block]:
    if not results.importance or not (kind := compression_of(run)):
        return
    stages = {len(stage.heads): stage for stage in results.stages}
    asked = context.read(PruneParams).point
    point = asked if asked in stages else kind.heads if kind.heads in stages else max(stages)
    name = short_name(kind.original)
    scores = {Head(stack, layer, head): value for stack, layer, head, value in results.importance}
    stage = stages[point]
    chooser = stage_chooser(context, run, results, stage) if results.benchmarks else ()
    yield Group("card", [curve_figure(name, results, stage), *chooser])
    yield Group("card", [importance_figure(context, name, scores, results.ranked_on, stage.heads)])


def curve_figure(name: str, results: CompressionResults, chosen: PruningStage) -> Block:
    stages, counts = results.stages, [len(stage.heads) for stage in results.stages]
    at_random = report.random_label(results)
    scores = [score for stage in stages for score in (stage.score, stage.random_score)]
    curves = [
        Curve(Message("shrinking.by_importance"), counts, [s.score for s in stages], markers=True),
        Curve(
            at_random, counts, [stage.random_score for stage in stages], dashed=True, markers=True
        ),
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
    is_perplexity = results.metric == "perplexity"
    caption = Message(
        "shrinking.curve_caption_lower" if is_perplexity else "shrinking.curve_caption"
    )
    return Figure("pruning", picture, caption, "small")


def stage_chooser(
    context: RequestContext, run: Run, results: CompressionResults, stage: PruningStage
) -> Iterator[Block]:
    count, counts = len(stage.heads), [str(len(each.heads)) for each in results.stages]
    label = Message("shrinking.heads_removed")
    yield Group("row", [Choice("point", label, str(count), {n: n for n in counts})])
    about = Message(
        "shrinking.point",
        metric=messages.metric_name(results.metric),
        score=messages.format_metric(results.metric, stage.score),
        share=stage.parameters / results.stages[0].parameters,
    )
    is_new = count and (kind := compression_of(run)) and count != kind.heads
    can_save = is_new and context.run_owner.owns(run) and not has_changed(run)
    button = Button(Message("shrinking.keep"), action="keep", style="primary")
    yield Group("row", [Paragraph(about), button if can_save else None])


PAGE = Page(render, bar="model")
