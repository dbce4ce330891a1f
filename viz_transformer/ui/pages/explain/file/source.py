"""The tab's parameters, the data that they choose, and the job that runs a model over it."""

import weakref
from collections.abc import Callable, Generator, Hashable
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from viz_transformer.data.files import ReadOptions
from viz_transformer.errors import InputError
from viz_transformer.explain import result as explain
from viz_transformer.explain.report_data import EvalSet, builtin_set, held_out_name, held_out_set
from viz_transformer.models.base import Model
from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS
from viz_transformer.training.runs.folder import Run
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import Block, Change, Choice, Group, Paragraph
from viz_transformer.ui.components.runs.data import (
    RESET_OPTIONS,
    DataChoice,
    chosen_data,
    own_input,
    read_option_controls,
)
from viz_transformer.ui.components.sharing import call
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.explain import background
from viz_transformer.ui.parameters import LANGUAGES
from viz_transformer.ui.server import jobs, quotas

Value = TypeVar("Value")
Index = Annotated[int, Field(ge=0)]
Order = Literal["worst", "number", "text", "expected", "predicted", "probability", "score"]

RUN = "run:"  # before a run's name in `data`
NO_FILTER: Change = dict.fromkeys(["true_class", "predicted_class", "contains", "first_row"])


@dataclass(frozen=True)
class FileParams:
    data: str = ""  # file, pasted or run:NAME; by default the model's own run, or a built-in set
    part: Literal["predictions", "heads"] = "predictions"
    order: Order = "worst"
    descending: bool = False
    true_class: Index | None = None  # these two index the report's labels
    predicted_class: Index | None = None
    contains: Annotated[str, Field(max_length=200)] = ""
    first_row: Index = 0
    all_classes: bool = False
    head_score: str = "previous"
    score_stack: str | None = None
    score_layer: Index | None = None
    score_head: Index | None = None


@dataclass(frozen=True)
class Source:
    context: RequestContext
    menu: Choice
    own: DataChoice  # the user's file or pasted rows, as far as there are any
    data: EvalSet | None  # None if they cannot be read
    key: Hashable = None
    arguments: tuple[tuple[object, ...], dict[str, object]] = ((), {})  # of `model.evaluate`

    @property
    def is_builtin(self) -> bool:
        return self.key == "builtin"

    def fits(self, model: Model) -> bool:
        return bool(self.data and self.data.fits(model))

    def blocks(self, switch: Block | None) -> list[Block | None]:
        """The upload is always at hand, so that a file takes one click or one drop."""
        own, given = self.own, own_input(self.context, self.own)
        given = replace(given, also={**RESET_OPTIONS, **NO_FILTER, "data": own.name})  # type: ignore[type-var]
        is_waiting = self.menu.value in ("file", "pasted") and not own.files and not own.error
        options = list(read_option_controls(self.context, own)) if own.files else []
        return [
            Group("row", [switch, self.menu, given]),
            Group("row", options) if options else None,
            Paragraph(own.error, "error") if own.error else None,
            Paragraph(Message("report.waiting"), "notice") if is_waiting else None,
            Paragraph(Message("train.formats"), "hint") if is_waiting or own.error else None,
        ]

    def python_lines(self, method: str) -> list[str]:
        positional, named = self.arguments
        loading = call("vt.load", self.context.model_name)
        if any(languages := [self.context.parameters.get(name, "") for name in LANGUAGES]):
            loading += call(".in_language", *languages)
        return [f"model = {loading}", f"report = {call(f'model.{method}', *positional, **named)}"]

    def computed(
        self, model: Model, label: Message, work: Callable[[explain.Progress], Value]
    ) -> Generator[Block, None, Value | None]:
        """A user's file goes on while the browser's tab is hidden, but not once it is replaced."""
        context, key = self.context, (label.key, self.key)
        if self.is_builtin:
            return (yield from background.computed(context, model, key, label, work))
        # For each visitor, the one job that is still wanted.
        wanted: list[object] = context.server.derived.get_or_compute(
            (context.visitor, "file"), list
        )
        wanted[:] = own = [weakref.ref(model), key]

        def while_wanted(progress: explain.Progress) -> Value:
            def report(done: int, total: int) -> None:
                if wanted != own:
                    raise jobs.JobCancelled
                progress(done, total)

            return work(report)

        waiting = background.computed(context, model, key, label, while_wanted, jobs.MAX_IDLE)
        return (yield from waiting)


def chosen_source(context: RequestContext, model: Model) -> Source:
    name = context.read(FileParams).data
    own_run = context.run_owner.own_model_run(context.model_name)
    runs = [run for run in context.run_owner.model_runs() if can_use(context, model, run)]
    default = held_out_name(own_run) if own_run else builtin(context, model).name
    options: dict[str, Text] = {"": default}
    options |= {RUN + run.name: held_out_name(run) for run in runs if run != own_run}
    options |= {"file": Message("train.file"), "pasted": Message("train.pasted")}
    if name not in options and not (own_run and name == RUN + own_run.name):
        raise InputError("report.no_such_data", "data", name=name[:40])
    reset = {**RESET_OPTIONS, **NO_FILTER}
    shown = name if name in options else ""
    menu = Choice("data", Message("shrinking.data"), shown, options, "menu", also=reset)
    source = Source(context, menu, DataChoice(name="file"), None)
    if name in ("file", "pasted"):
        own = chosen_data(context, model.task if model.task.example_type else None)
        # Training needs rows to hold out, and an evaluation needs only one.
        source = replace(source, own=replace(own, error=None) if own.parsed else own)
        if own.files or own.error:
            return with_file(source)
    if run := next((run for run in runs if RUN + run.name == name), own_run):
        key = ("run", run.name, run.created)
        data = context.cached(model, key, lambda: within_quota(context, held_out_set(run)))
        return replace(source, data=data, key=key, arguments=((), {"run": run.name}))
    return replace(source, data=builtin(context, model), key="builtin")


def can_use(context: RequestContext, model: Model, run: Run) -> bool:
    """A published run shows its model, but its data stays its owner's."""
    return context.run_owner.owns(run) and TASKS[run.config.task].fits(model.task)


def builtin(context: RequestContext, model: Model) -> EvalSet:
    return context.cached(model, "built-in set", lambda: builtin_set(model))


def with_file(source: Source) -> Source:
    context, own = source.context, source.own
    if (parsed := own.parsed) is None:
        return source
    name: Text = " + ".join(own.files) if own.name == "file" else Message("train.pasted_name")
    try:
        data = within_quota(context, EvalSet(parsed.examples, name, parsed.notes))
    except InputError as error:
        return replace(source, own=replace(own, error=error.message))
    options = context.read(ReadOptions)
    given = {n: value for n, value in asdict(options).items() if value != getattr(ReadOptions, n)}
    files = own.files if own.name == "file" else ("rows.txt",)
    content = context.form.get("files" if own.name == "file" else "rows")
    arguments = (files[0] if len(files) == 1 else list(files),), given
    return replace(source, data=data, key=(own.name, hash(content), options), arguments=arguments)


def within_quota(context: RequestContext, data: EvalSet) -> EvalSet:
    return data if context.is_owner else data.within(quotas.FILE_ROWS, quotas.FILE_CHARACTERS)


def leaving(context: RequestContext, *kept: str) -> Change:
    """Removes what an earlier text left in the address, such as another tab's chosen word."""
    return bar.reset_except(context, "model", *LANGUAGES, *kept)
