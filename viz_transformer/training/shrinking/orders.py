"""From a model and data to the runs that shrink it, the same way for the page and the commands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import Field

from viz_transformer.errors import InputError
from viz_transformer.models import smaller
from viz_transformer.models.base import Model
from viz_transformer.models.native.base import OwnModel
from viz_transformer.strings import Message
from viz_transformer.training.examples import Splits
from viz_transformer.training.learners.base import labels_of
from viz_transformer.training.runs import base_model, queue
from viz_transformer.training.runs.folder import LONGEST_NAME, Run, free_name
from viz_transformer.training.runs.orders import Dataset, lasting_name
from viz_transformer.training.runs.records import Method, Order, Shrinking
from viz_transformer.training.settings import Settings
from viz_transformer.training.shrinking import importance, sets

LABELS_NAMED = 6
MANY_OPTIONS = 1000
ENDINGS: dict[Method, str] = {"prune": "pruned", "quantise": "int8", "distil": "student"}


@dataclass(frozen=True)
class CompressionOptions:
    """What is left empty is chosen to fit the model."""

    remove: Annotated[int, Field(ge=1)] | None = None  # heads
    activations: bool = False  # whether int8 layers round their inputs too
    layers: Annotated[int, Field(ge=1, le=12)] | None = None  # of the student
    width: Annotated[int, Field(ge=8, le=1024, multiple_of=8)] | None = None
    steps: Annotated[int, Field(ge=1, le=10_000_000)] = 600
    temperature: Annotated[float, Field(ge=1, le=20)] | None = None
    weight: Annotated[float, Field(gt=0, le=1)] = 0.7  # of the teacher in the student's loss
    labelled: Annotated[int, Field(ge=1, le=100)] | None = None  # % of the training examples
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


@dataclass(frozen=True)
class CompressionPlan:
    order: Order
    wish: Shrinking
    data: Splits


def check_model(method: Method, model: Model) -> None:
    if method == "prune":
        smaller.prunable(model)
        if not most_removable(model):
            raise InputError("shrinking.nothing_to_prune", "model", model=model.info.name)
    elif method == "quantise":
        smaller.check_quantisable(model)
    else:
        smaller.check_text_model(model)
        if not isinstance(model, OwnModel) and model.info.task != "classification":
            raise InputError("shrinking.no_teacher", "model", model=model.info.name)


def most_removable(model: Model) -> int:
    return len(importance.removable(importance.present_heads(model.info)))


def make_plan(
    method: Method, model: Model, name: str, material: Dataset, asked: CompressionOptions
) -> CompressionPlan:
    """`name` is what the worker will load `model` by."""
    check_model(method, model)
    train, dev = material.data.train, material.data.dev
    data = Splits(sets.in_models_words(model, train), sets.in_models_words(model, dev))
    wish = Shrinking(method, lasting_name(name))
    settings = Settings(wish.original)
    if method != "quantise":
        check_answers(model, data, every_label=method == "distil")
    if method == "prune":
        wish = replace(wish, heads=heads_to_remove(model, asked.remove))
    if method == "quantise":
        wish = replace(wish, activations=asked.activations)
    if method == "distil":
        heat, answers = temperature_for(model, asked), answers_kept(material, asked)
        wish = replace(wish, temperature=heat, weight=asked.weight, answers=answers)
        settings = student_settings(model, data, asked)
        if sets.FRAMED in material.notes:
            material = replace(material, notes=(*material.notes, Message("shrinking.only_frames")))
    order = replace(material, data=data).order(settings)
    return CompressionPlan(replace(order, lesson=""), wish, data)


def check_answers(model: Model, data: Splits, every_label: bool) -> None:
    if data.task != model.info.task:
        raise InputError("shrinking.needs_answers", "data", model=model.info.name)
    known: Sequence[str] = getattr(model, "labels", ())
    unknown = [label for label in labels_of([*data.train, *data.dev]) if label not in known]
    if not sets.answers_fit(model, data) or (every_label and unknown):
        labels, its = (", ".join(names[:LABELS_NAMED]) for names in (unknown, known))
        raise InputError("shrinking.other_labels", "data", labels=labels, known=its)


def heads_to_remove(model: Model, asked: int | None) -> int:
    most = most_removable(model)
    if asked and asked > most:
        raise InputError("shrinking.too_many_heads", "remove", model=model.info.name, most=most)
    return asked or min(most, max(1, len(importance.present_heads(model.info)) // 4))


def shape_of(model: Model) -> tuple[int, int]:
    """(layers, width)"""
    config: Any = model.network.config
    width = config.d_model if isinstance(model, OwnModel) else config.hidden_size
    return max(layers for layers, _ in model.info.stacks.values()), width


def student_shape(teacher: Model, asked: CompressionOptions) -> tuple[int, int]:
    """(layers, width): by default `tiny`, or half of a teacher that is no larger than that."""
    layers, width = shape_of(teacher)
    return asked.layers or min(2, layers), asked.width or max(8, min(64, width // 16 * 8))


def temperature_for(teacher: Model, asked: CompressionOptions) -> float:
    """Over thousands of tokens, a T of 2 would leave nearly all weight on the unlikely ones."""
    return asked.temperature or (1.0 if teacher.intermediates.logits > MANY_OPTIONS else 2.0)


def labelled_share(material: Dataset, asked: CompressionOptions) -> int:
    """In percent. With every answer to a few dozen frames, a student has no need of a teacher."""
    if material.data.task == "language_model":
        return 100  # running text is its own answer
    return asked.labelled or (10 if sets.FRAMED in material.notes else 100)


def answers_kept(material: Dataset, asked: CompressionOptions) -> int | None:
    """How many training examples keep their answer, unless all do."""
    count = len(material.data.train)
    kept = math.ceil(count * labelled_share(material, asked) / 100)
    return kept if kept < count else None


def student_settings(teacher: Model, data: Splits, asked: CompressionOptions) -> Settings:
    layers, width = student_shape(teacher, asked)
    its_layers, its_width = shape_of(teacher)
    if layers * width**2 >= its_layers * its_width**2:
        shape = {"layers": layers, "width": width}
        raise InputError("shrinking.not_smaller", "width", model=teacher.info.name, **shape)
    network = {"layers": layers, "d_model": width, "d_ff": 4 * width}
    size = None if data.task == "language_model" else 32
    return Settings("tiny", steps=asked.steps, batch_size=size, seed=asked.seed, network=network)


def usual_name(method: Method, model: Model) -> str:
    return f"{model.info.name[:35]}-{ENDINGS[method]}"


def submit(name: str, plan: CompressionPlan, admit: queue.Admission = lambda: None) -> Run:
    """A student gets a twin, which trains first and without the teacher."""
    if plan.wish.method != "distil":
        return queue.submit_together({name: plan.wish}, plan.order, plan.data, admit)[0]
    twin = free_name(f"{name[: LONGEST_NAME - 16]}-alone")
    wishes = {twin: replace(plan.wish, weight=0, twin=name), name: replace(plan.wish, twin=twin)}
    return queue.submit_together(wishes, plan.order, plan.data, admit)[1]


def another_cut(run: Run, heads: int) -> CompressionPlan:
    """To keep another point of a finished curve, which need not be measured again."""
    wish, findings = run.shrinking, run.findings()
    counts = [len(cut.heads) for cut in findings.cuts if cut.heads]
    if wish is None or run.status().state != "finished" or heads not in counts:
        raise InputError("shrinking.no_such_point", "point", count=heads)
    if base_model.has_changed(run):
        raise InputError("shrinking.original_changed", model=base_model.short_name(run))
    return CompressionPlan(run.order, replace(wish, heads=heads, measured=findings), run.data())
