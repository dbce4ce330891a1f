"""The Distil tab: a teacher's soft targets, and a student trained with them and without."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from viz_transformer.models.base import Model
from viz_transformer.models.experiments.output_logits import option_labels
from viz_transformer.models.experiments.rerun import source_and_target
from viz_transformer.models.text import TextModel, text_model
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Trace
from viz_transformer.training.runs import messages
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.shrinking import plans
from viz_transformer.training.shrinking.records import CompressionResults, compression_of
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Choice,
    Figure,
    Group,
    Slider,
    TextField,
)
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.components.runs import curves
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.efficiency import compression
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.curves import Curve
from viz_transformer.views.specs.matrix import Matrix

OUTPUTS_SHOWN = 7
TEMPERATURES = (1.0, 2.0, 4.0)
LAYERS, WIDTHS, SHARES = (1, 2, 3), (32, 64, 128), (10, 30, 100)


def render(context: RequestContext) -> Iterator[Block]:
    tab = compression.CompressionTab("distil", preview, controls, pictures)
    return compression.render_tab(context, tab)


def controls(
    model: Model, dataset: Dataset | None, options: plans.CompressionOptions
) -> list[Block]:
    def choice(name: str, value: int, usual: tuple[int, ...], unit: str = "") -> Block:
        values = {str(n): f"{n}{unit}" for n in sorted({value, *usual})}
        return Choice(name, Message(f"shrinking.student_{name}"), str(value), values)

    layers, width = plans.student_shape(model, options)
    sizes = [choice("layers", layers, LAYERS), choice("width", width, WIDTHS)]
    if dataset and dataset.data.task != "language_model":
        sizes.append(choice("labelled", plans.labelled_percent(dataset, options), SHARES, "%"))
    return [
        *sizes,
        Slider("weight", Message("shrinking.weight"), options.weight, 0.1, 1, 0.1),
        TextField("steps", Message("train.steps"), str(options.steps)),
    ]


@torch.inference_mode()
def least_confident(model: TextModel, trace: Trace) -> tuple[torch.Tensor, Text]:
    """The logits of the prediction that the teacher is least confident of, and what it is about."""
    tokens, target = source_and_target(trace)
    logits = model.logits([tokens], target)[0].float().cpu()
    index = int(logits.softmax(-1).amax(-1).argmin())
    if model.task.is_seq2seq:
        return logits[index], Message("shrinking.after_token", token=target[index].label)
    if model.info.task == "tagging":
        return logits[index], Message("shrinking.tag_of", token=tokens[index].label)
    is_next = model.task.continues_text
    return logits[index], Message("shrinking.next_token" if is_next else "shrinking.class_of")


def preview(context: RequestContext, teacher: Model) -> Iterator[Block]:
    model = text_model(teacher)
    temperature = plans.temperature_for(model, context.read(plans.CompressionOptions))
    trace = context.trace(model)
    logits, about = context.cached(trace, "hardest", lambda: least_confident(model, trace))
    best = logits.topk(min(OUTPUTS_SHOWN, len(logits))).indices
    temperatures = sorted({*TEMPERATURES, temperature})
    rows = [np.eye(len(best))[0], *((logits / t).softmax(-1)[best].numpy() for t in temperatures)]
    values, labels = np.stack(rows), option_labels(model, best.tolist())
    if rest := len(logits) - len(best):
        values = np.column_stack([values, (1 - values.sum(1)).clip(min=0)])
        labels.append(Message("shrinking.the_rest", count=rest).render(context.language))
    names = [
        Message("shrinking.hard_label").render(context.language),
        *(f"T = {t:g}" for t in temperatures),
    ]
    matrix = Matrix(
        title=Message("shrinking.soft_targets"),
        subtitle=Message("shrinking.about", model=model.info.name, about=about),
        values=values.T,
        rows=Axis(labels),
        columns=Axis(names),
        column=1 + temperatures.index(temperature),
        scale=Scale(Message("shrinking.probability"), square_root=True),
    )
    yield Slider("temperature", Message("shrinking.temperature"), temperature, 1, 8, 0.1)
    yield Figure("soft-targets", matrix, Message("shrinking.soft_caption"))


def pictures(context: RequestContext, run: Run, results: CompressionResults) -> Iterator[Block]:
    students = [each for each in reversed(run.group) if context.run_owner.may_see(each)]
    histories = {each: history for each in students if (history := each.history()).evals}
    if not histories:
        return
    first = next(iter(histories))
    metric = messages.shown_metrics(first, histories[first].evals[0].metrics)[0]
    scores, losses = [], []
    for each, history in histories.items():
        is_distilled = bool((kind := compression_of(each)) and kind.teacher_weight)
        name = Message("shrinking.role_distil" if is_distilled else "shrinking.role_alone")
        steps, values = zip(*((s.step, s.metrics[metric]) for s in history.evals), strict=True)
        scores.append(Curve(name, steps, values, markers=True, colour=int(not is_distilled)))
        losses.append(replace(scores[-1], y=[score.loss for score in history.evals]))
    is_perplexity = metric == "perplexity"
    labelled = (kind := compression_of(run)) and kind.labelled
    notes = [Message("shrinking.read_more", given=labelled)] if labelled else []
    about: dict[str, Any] = {"subtitle": messages.origin(first), "notes": notes}
    figures = [
        curves.figure(
            "metric", curves.validation_title(metric), scores, log_y=is_perplexity, **about
        ),
        curves.figure(
            "loss", curves.validation_title("loss"), losses, Message("shrinking.twins"), **about
        ),
    ]
    overlay = ",".join(each.name for each in students[1:]) or None
    change = {
        **bar.reset_except(context),
        "page": "train",
        "run": students[0].name,
        "overlay": overlay,
    }
    yield Group("card", [*figures, Group("row", [Button(Message("shrinking.watch"), change)])])


PAGE = Page(render)
