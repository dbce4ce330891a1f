"""`CompressionPlan`: from a model, data and options to the runs that compress the model.

The Efficiency page and the command line both start from here.
"""

import math
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from viz_transformer.errors import InputError
from viz_transformer.models import smaller
from viz_transformer.models.base import Model
from viz_transformer.models.native.model import NativeModel
from viz_transformer.strings import Message
from viz_transformer.tasks import Task, own_task
from viz_transformer.training.examples import Splits, labels_of
from viz_transformer.training.runs import base_model, queue
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.eval_sets import (
    FROM_TEMPLATES,
    can_score,
    reads_task,
    with_model_labels,
)
from viz_transformer.training.runs.folder import MAX_NAME_LENGTH, Run, unique_name
from viz_transformer.training.runs.records import RunConfig
from viz_transformer.training.settings import Settings
from viz_transformer.training.shrinking import importance
from viz_transformer.training.shrinking.records import (
    CompressionConfig,
    CompressionMethod,
    compression_of,
    read_results,
)

MAX_LABELS_NAMED = 6
LARGE_VOCABULARY = 1000
NAME_SUFFIXES = {"prune": "pruned", "quantise": "int8", "distil": "student"}


@dataclass(frozen=True)
class CompressionOptions:
    """What a user can set. What is left empty is chosen to fit the model."""

    remove: Annotated[int, Field(ge=1)] | None = None  # heads
    activations: bool = False  # whether int8 layers quantise their inputs too
    layers: Annotated[int, Field(ge=1, le=12)] | None = None  # of the student
    width: Annotated[int, Field(ge=8, le=1024, multiple_of=8)] | None = None
    steps: Annotated[int, Field(ge=1, le=10_000_000)] = 600
    temperature: Annotated[float, Field(ge=1, le=20)] | None = None
    weight: Annotated[float, Field(gt=0, le=1)] = 0.7  # of the teacher in the student's loss
    labelled: Annotated[int, Field(ge=1, le=100)] | None = None  # % of the training examples
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


@dataclass(frozen=True)
class CompressionPlan:
    config: RunConfig
    kind: CompressionConfig
    data: Splits


def check_model(method: CompressionMethod, model: Model) -> None:
    if method == "prune":
        smaller.prunable(model)
        if not importance.max_removable(model):
            raise InputError("shrinking.nothing_to_prune", "model", model=model.info.name)
    elif method == "quantise":
        smaller.check_quantisable(model)
    else:
        smaller.check_text_model(model)
        check_distillable(own_task(model.task))
        if not isinstance(model, NativeModel) and model.info.task != "classification":
            raise InputError("shrinking.no_teacher", "model", model=model.info.name)


def check_distillable(task: Task) -> None:
    if not task.can_distil:
        raise InputError("shrinking.cannot_distil", "model", task=Message(f"training.{task.name}"))


def make_plan(
    method: CompressionMethod,
    model: Model,
    name: str,
    dataset: Dataset,
    options: CompressionOptions,
) -> CompressionPlan:
    """`name` is what the worker will load `model` by."""
    check_model(method, model)
    train, dev = dataset.data.train, dataset.data.dev
    data = Splits(with_model_labels(model, train), with_model_labels(model, dev))
    kind = CompressionConfig(method, base_model.resolve_name(name))
    settings = Settings(kind.original)
    if method == "quantise":
        kind = replace(kind, activations=options.activations)
    elif method == "prune":
        check_labels(model, data, needs_all=False)
        kind = replace(kind, heads=heads_to_remove(model, options.remove))
    else:
        check_labels(model, data, needs_all=True)
        check_distillable(dataset.task)
        kind = replace(
            kind,
            temperature=temperature_for(model, options),
            teacher_weight=options.weight,
            labelled=labelled_count(dataset, options),
        )
        settings = student_settings(model, options)
        if FROM_TEMPLATES in dataset.notes:
            dataset = replace(dataset, notes=(*dataset.notes, Message("shrinking.only_frames")))
    config = replace(dataset, data=data).run_config(settings)
    return CompressionPlan(replace(config, lesson=""), kind, data)


def check_labels(model: Model, data: Splits, needs_all: bool) -> None:
    if not reads_task(model, data):
        raise InputError("shrinking.needs_answers", "data", model=model.info.name)
    known = model.task.labels
    unknown = [label for label in labels_of([*data.train, *data.dev]) if label not in known]
    if not can_score(model, data) or (needs_all and unknown):
        labels, its = (", ".join(names[:MAX_LABELS_NAMED]) for names in (unknown, known))
        raise InputError("shrinking.other_labels", "data", labels=labels, known=its)


def heads_to_remove(model: Model, count: int | None) -> int:
    most = importance.max_removable(model)
    if count and count > most:
        raise InputError("shrinking.too_many_heads", "remove", model=model.info.name, most=most)
    return count or min(most, max(1, len(importance.present_heads(model.info)) // 4))


def shape_of(model: Model) -> tuple[int, int]:
    """(layers, width)"""
    return max(layers for layers, _ in model.info.stacks.values()), model.backend.d_model


def student_shape(teacher: Model, options: CompressionOptions) -> tuple[int, int]:
    """(layers, width): by default `tiny`, or half of a teacher that is no larger than that."""
    layers, width = shape_of(teacher)
    return options.layers or min(2, layers), options.width or max(8, min(64, width // 16 * 8))


def temperature_for(teacher: Model, options: CompressionOptions) -> float:
    """Over thousands of tokens, a T of 2 would put nearly all probability on the unlikely ones."""
    return options.temperature or (1.0 if teacher.intermediates.logits > LARGE_VOCABULARY else 2.0)


def labelled_percent(dataset: Dataset, options: CompressionOptions) -> int:
    """With every label of a few dozen templates, a student would have no need of a teacher."""
    if dataset.task.continues_text:
        return 100  # running text is its own target
    return options.labelled or (10 if FROM_TEMPLATES in dataset.notes else 100)


def labelled_count(dataset: Dataset, options: CompressionOptions) -> int | None:
    """How many training examples keep their label or target, unless all do."""
    total = len(dataset.data.train)
    count = math.ceil(total * labelled_percent(dataset, options) / 100)
    return count if count < total else None


def student_settings(teacher: Model, options: CompressionOptions) -> Settings:
    layers, width = student_shape(teacher, options)
    its_layers, its_width = shape_of(teacher)
    if layers * width**2 >= its_layers * its_width**2:
        shape = {"layers": layers, "width": width}
        raise InputError("shrinking.not_smaller", "width", model=teacher.info.name, **shape)
    network = {"layers": layers, "d_model": width, "d_ff": 4 * width}
    size = None if teacher.task.continues_text else 32
    steps, seed = options.steps, options.seed
    return Settings("tiny", steps=steps, batch_size=size, seed=seed, network=network)


def default_name(method: CompressionMethod, model: Model) -> str:
    return f"{model.info.name[:35]}-{NAME_SUFFIXES[method]}"


def submit(name: str, plan: CompressionPlan, admit: queue.Admission = lambda: None) -> Run:
    """A distilled student gets a baseline: the same student, trained without the teacher."""
    kinds = {name: plan.kind}
    if plan.kind.method == "distil":
        baseline = unique_name(f"{name[: MAX_NAME_LENGTH - 16]}-alone")
        kinds = {
            baseline: replace(plan.kind, teacher_weight=0, other_student=name),
            name: replace(plan.kind, other_student=baseline),
        }
    configs = {each: replace(plan.config, kind=kind) for each, kind in kinds.items()}
    return queue.submit_group(configs, plan.data, admit)[-1]


def plan_for_stage(run: Run, heads: int) -> CompressionPlan:
    """To save another stage of a finished pruning run, whose curve is not measured again."""
    kind, results = compression_of(run), read_results(run)
    counts = [len(stage.heads) for stage in results.stages if stage.heads]
    if kind is None or run.status().state != "finished" or heads not in counts:
        raise InputError("shrinking.no_such_point", "point", count=heads)
    if base_model.has_changed(run):
        raise InputError("shrinking.original_changed", model=base_model.short_name(run))
    kind = replace(kind, heads=heads, earlier_results=results)
    return CompressionPlan(run.config, kind, run.data())
