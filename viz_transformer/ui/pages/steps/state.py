"""The Step by step page's parameters, and the recorded forward pass that they select from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from viz_transformer import nn
from viz_transformer.errors import InputError
from viz_transformer.models.architecture import StackArchitecture
from viz_transformer.models.experiments import blackboard
from viz_transformer.models.experiments.forward_pass import (
    ForwardPass,
    HeadIntermediates,
    record_forward_pass,
)
from viz_transformer.models.experiments.rerun import kept_heads
from viz_transformer.strings import Message
from viz_transformer.tasks import Task
from viz_transformer.trace import Floats, Trace, check_position
from viz_transformer.ui.components.blocks import Change
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.steps.boxes import Box, Step, diagram_boxes
from viz_transformer.views.builders.selection import Index, Mean, Selection

MARKS = ("query", "key", "column")
MAX_SEED = 999_999


@dataclass(frozen=True)
class StepsParams:
    step: str = ""  # like cross.scores
    layer: Index | Mean = 0  # "mean" may come along from the Attention page
    head: Index | Mean = 0
    query: Index | None = None  # the cell that is pointed at
    key: Index | None = None
    column: Index | None = None  # where the columns are not keys
    target: str | None = None
    unscaled: bool = False  # no division by √d_k
    by_d_model: bool = False  # a common mistake: divide by √d_model instead
    smoothing: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    label: Index | None = None  # the class that the loss counts as right
    example: Literal["text", "blackboard"] = "text"
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 1


@dataclass(frozen=True)
class StepsState:
    context: RequestContext
    options: StepsParams
    forward_pass: ForwardPass
    numbers: blackboard.Numbers  # empty unless this is the blackboard
    boxes: Sequence[Box]
    step: Step
    layer: int
    head: int
    heads: Sequence[int]  # of this layer

    @property
    def trace(self) -> Trace:
        return self.forward_pass.trace

    @property
    def task(self) -> Task:
        return self.forward_pass.task

    @property
    def factor(self) -> float | None:
        return self.forward_pass.factor

    @property
    def steps(self) -> list[Step]:
        return [step for box in self.boxes for step in box.steps]

    @property
    def box(self) -> Box:
        return next(box for box in self.boxes if self.step in box.steps)

    @property
    def architecture(self) -> StackArchitecture:
        return self.forward_pass.architectures[self.step.side]

    @property
    def own_scale(self) -> float:
        return self.forward_pass.scales[self.step.stack, self.layer]

    def go_to(self, step: Step) -> Change:
        """The marked cell stays marked from one step of attention to the next."""
        return {"step": str(step)} | dict.fromkeys(["column"] if step in self.box.steps else MARKS)

    def of_stack(self, name: str) -> Floats:
        return self.trace.internals[self.step.side, None, name]

    def of_layer(self, name: str) -> Floats:
        return self.trace.internals[self.step.stack, self.layer, name]

    def of_head(self, name: str) -> Floats:
        return self.of_layer(name)[self.head]

    def head_steps(self, factor: float | None = None) -> HeadIntermediates:
        """As the model ran, or else with the scores multiplied by `factor`."""
        at = (self.step.stack, self.layer, self.head, factor or self.factor or self.own_scale)
        return self.context.cached(self.forward_pass, at, lambda: self.forward_pass.head(*at))

    def marked(self, name: str, count: int, default: int) -> int:
        index = getattr(self.options, name)
        check_position(name, index or 0, count)
        return default if index is None else index


def read_page(context: RequestContext, known: Collection[str] = ()) -> StepsState:
    """A `known` step that this model lacks, as after the blackboard, gives way to its first."""
    options = context.read(StepsParams)
    numbers = read_numbers(context, options.seed) if options.example == "blackboard" else {}
    if numbers:
        forward_pass = blackboard_pass(context, numbers, factor_of(options, blackboard.CONFIG))
    else:
        forward_pass = text_pass(context, options)
    boxes = diagram_boxes(forward_pass)
    step = find_step([step for box in boxes for step in box.steps], options.step, known)
    place = Selection(layer=options.layer, head=options.head)
    layer, head = place.one_head(forward_pass.trace.shapes, step.stack)
    heads = kept_heads(forward_pass.trace.shapes, forward_pass.trace.removed, step.stack, layer)
    head = head if head in heads else heads[0]
    return StepsState(context, options, forward_pass, numbers, boxes, step, layer, head, heads)


def find_step(steps: Sequence[Step], wanted: str, known: Collection[str]) -> Step:
    stack, _, name = wanted.rpartition(".")
    named = [step for step in steps if step.name == name]
    if wanted and not named and name not in known:
        raise InputError("steps.no_such_step", "step", step=wanted[:40])
    return next((step for step in named if step.stack == stack), (named or steps)[0])


def factor_of(options: StepsParams, config: object) -> float | None:
    if options.unscaled:
        return 1.0
    if not options.by_d_model:
        return None
    if not isinstance(config, nn.Config):
        raise InputError("steps.only_our_models", "by_d_model")
    return config.d_model**-0.5


def text_pass(context: RequestContext, options: StepsParams) -> ForwardPass:
    model = context.text_model()
    factor = factor_of(options, model.network.config)
    inputs = (context.text, context.pair or None, options.target, factor)
    if options.unscaled and model.info.weights_only:
        raise InputError("hub.cannot_change", "unscaled", model=model.info.name)
    return context.cached(
        model, ("forward pass", *inputs), lambda: record_forward_pass(model, *inputs)
    )


def read_numbers(context: RequestContext, seed: int) -> blackboard.Numbers:
    """The seed's numbers, and over them those that the user has edited."""
    drawn = context.server.derived.get_or_compute(
        ("numbers", seed), lambda: blackboard.draw_numbers(seed)
    )
    edited = {name: context.parameters[name] for name in drawn if context.parameters.get(name)}
    return drawn | {
        name: blackboard.parse_grid(name, text, drawn[name]) for name, text in edited.items()
    }


def blackboard_words(context: RequestContext) -> list[str]:
    return Message("blackboard.words").render(context.language).split()


def blackboard_model(context: RequestContext, numbers: blackboard.Numbers) -> blackboard.Blackboard:
    name = Message("blackboard.name").render(context.language)
    return blackboard.Blackboard(name, numbers, blackboard_words(context))


def blackboard_pass(
    context: RequestContext, numbers: blackboard.Numbers, factor: float | None = None
) -> ForwardPass:
    def forward_pass() -> ForwardPass:
        model = blackboard_model(context, numbers)
        return record_forward_pass(model, model.text, factor=factor)

    key = ("blackboard", context.language, factor, *(grid.tobytes() for grid in numbers.values()))
    return context.server.derived.get_or_compute(key, forward_pass)
