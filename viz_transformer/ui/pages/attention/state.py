"""The Attention page's parameters, and the traces that they lead to."""

import re
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from viz_transformer.analysis.heads import is_text
from viz_transformer.errors import InputError
from viz_transformer.models.ablation import head_effects
from viz_transformer.models.base import Model
from viz_transformer.trace import Head, Trace
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.server.jobs import JobStatus
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.export.bertviz import BertVizView

Effects = list[tuple[str, int, int, float]]  # (stack, layer, head, change in log-probability)

RANKING_TIMEOUT = 0.2  # seconds that a request waits for the ranking before it shows the progress
CLEAR_MARKS = {"query": None, "key": None}  # for changes that renumber the rows and columns


@dataclass(frozen=True)
class AttentionParams:
    target: str | None = None
    sort: str | None = None  # a head score, "effect", "change", or "layer" for no sorting
    off: str = ""  # the ablated heads: cross.2.1,encoder.0.3
    click: Literal["select", "switch"] = "select"  # what a click on a thumbnail does
    text_b: str | None = None  # the other side of a comparison
    model_b: str | None = None
    marked: Literal["a", "b"] = "a"  # the side whose tokens `query` and `key` count
    bertviz: BertVizView | None = None

    @property
    def comparing(self) -> bool:
        return bool(self.text_b or self.model_b)


@dataclass(frozen=True)
class AttentionState:
    context: RequestContext
    options: AttentionParams
    model: Model
    intact: Trace  # with no head ablated
    trace: Trace
    shown: StackView
    selection: Selection  # with the app's choices filled in
    ranking: JobStatus[Effects] | None
    effects: Effects | None  # once the ranking is done

    @property
    def clear_marks(self) -> dict[str, None]:
        """On an image the query chooses what the picture shows, so it stays."""
        return {"key": None} if self.shown.backdrop else CLEAR_MARKS

    @property
    def shown_intact(self) -> StackView:
        """Heads are sorted on this, so that ablating one moves none under the pointer."""
        return self.context.stack_view(self.intact, replace(self.asked, norms=False))

    @property
    def shown_weights(self) -> StackView:
        """Without any norms, which differ too much between layers to sort heads by."""
        return self.context.stack_view(self.trace, replace(self.asked, norms=False))

    @property
    def is_ablating(self) -> bool:
        return self.options.click == "switch" and not self.selection.rollout

    @property
    def asked(self) -> Selection:
        return self.context.read(Selection)

    @property
    def has_fixed_tokens(self) -> bool:
        """Whether the stack keeps its rows and columns whichever heads are ablated."""
        is_generated = self.shown.name != "encoder" and "cross" in self.trace.stacks
        return not is_generated or bool(self.options.target or self.shown.backdrop)

    @property
    def head_is_chosen(self) -> bool:
        """Whether the address names a head. If not, the app chooses one."""
        return any(self.context.parameters.get(name) for name in ("layer", "head"))

    @property
    def is_text(self) -> bool:
        """Whether the stack on screen is one of words, whatever else the model takes."""
        return is_text(self.trace, self.shown.name)


def read_state(context: RequestContext) -> AttentionState:
    options, selection = context.read(AttentionParams), context.read(Selection)
    model = context.model()
    off = [head for head in parse_heads(options.off) if head not in model.info.removed]
    intact = context.trace(model, target=options.target, norms=selection.norms)
    trace = context.trace(model, target=options.target, ablate=off, norms=selection.norms)
    shown = context.stack_view(trace, selection)
    if options.comparing and is_text(trace, shown.name):
        selection = replace(selection, query=None, key=None)  # compare.py places them
    selection = shown.resolve(selection.within(trace.shapes, shown.name))
    ranking = ranking_status(context, model, intact, options)
    effects = ranking.result() if ranking else None
    effects = effects and [effect for effect in effects if effect[:3] not in trace.removed]
    return AttentionState(
        context, options, model, intact, trace, shown, selection, ranking, effects
    )


def pin_head(page: AttentionState) -> None:
    """Write the head that the app chose into the address, so that it stays until the user picks."""
    is_open = not page.head_is_chosen
    waits = page.ranking and page.effects is None  # for the head that matters most
    # Two image models each show their own default head, which one address cannot name.
    if is_open and not waits and not (page.options.comparing and page.context.media_kind):
        page.context.update_address(layer=page.selection.layer, head=page.selection.head)


def can_rank(model: Model, trace: Trace) -> bool:
    return bool(trace.answer and trace.answer.choices) and not model.info.weights_only


def ranking_status(
    context: RequestContext, model: Model, trace: Trace, options: AttentionParams
) -> JobStatus[Effects] | None:
    """This visitor's ranking for this input, which runs for as long as the address asks for it."""
    given = (trace.text, trace.pair, options.target, context.media_file and context.media_file.id)
    key = (context.visitor, "effects", weakref.ref(model), given)
    if context.action == "stop ranking":
        context.server.jobs.forget(key)
    if options.sort != "effect" or not can_rank(model, trace):
        return None
    job = context.start_job(
        key, lambda job: head_effects(model, trace, lambda *done: job.report(done))
    )
    return job.poll(RANKING_TIMEOUT)


def parse_heads(text: str) -> list[Head]:
    names = [re.fullmatch(r"(\w+)\.(\d{1,4})\.(\d{1,4})", name) for name in text.split(",") if name]
    if None in names:
        raise InputError("errors.bad_heads", "off", value=text[:40])
    return [Head(name[1], int(name[2]), int(name[3])) for name in names if name]


def format_heads(heads: Iterable[Head]) -> str | None:
    return ",".join(f"{stack}.{layer}.{head}" for stack, layer, head in sorted(heads)) or None
