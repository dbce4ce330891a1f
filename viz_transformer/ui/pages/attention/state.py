"""What the address asks of the Attention page, and the trace that answers it."""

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
from viz_transformer.ui.jobs import Job
from viz_transformer.ui.visit import Visit
from viz_transformer.views.attention import ShownStack
from viz_transformer.views.bertviz import BertVizView
from viz_transformer.views.selection import Selection
from viz_transformer.views.showing import show

Effects = list[tuple[str, int, int, float]]  # (stack, layer, head, change in log-probability)

UNMARK = {"query": None, "key": None}  # for changes that renumber the rows and columns


@dataclass(frozen=True)
class Options:
    target: str | None = None
    sort: str | None = None  # a head score, "effect", or "layer" for the model's own order
    off: str = ""  # the heads that are switched off: cross.2.1,encoder.0.3
    click: Literal["select", "switch"] = "select"  # what a click on a thumbnail does
    text_b: str | None = None  # the other side of a comparison
    model_b: str | None = None
    bertviz: BertVizView | None = None

    @property
    def comparing(self) -> bool:
        return bool(self.text_b or self.model_b)


@dataclass(frozen=True)
class Page:
    visit: Visit
    options: Options
    model: Model
    intact: Trace  # with every head on
    trace: Trace
    shown: ShownStack
    selection: Selection  # with its open choices made
    ranking: Job[Effects] | None
    effects: Effects | None  # once the ranking is done

    @property
    def unmark(self) -> dict[str, None]:
        """On a photo the query is what the picture shows, and no mere mark."""
        return {"key": None} if self.shown.backdrop else UNMARK

    @property
    def is_text(self) -> bool:
        """Whether the stack on screen is one of words, whatever else the model takes."""
        return is_text(self.trace, self.shown.name)


def read_page(visit: Visit) -> Page:
    options, selection, model = visit.read(Options), visit.read(Selection), visit.model()
    off = [head for head in parse_heads(options.off) if head not in model.info.removed]
    intact = visit.trace(model, target=options.target)
    trace = visit.trace(model, target=options.target, ablate=off)
    shown = shown_stack(visit, trace, selection)
    selection = shown.resolve(selection.within(trace.shapes, shown.name))
    ranking = ranking_job(visit, model, intact, options.target)
    effects = ranking.result(patience=0.2 if visit.action else 0) if ranking else None
    effects = effects and [effect for effect in effects if effect[:3] not in trace.removed]
    return Page(visit, options, model, intact, trace, shown, selection, ranking, effects)


def ranking_job(
    visit: Visit, model: Model, trace: Trace, target: str | None
) -> Job[Effects] | None:
    """This visitor's ranking for this input, started or stopped if a button says so."""
    given = (trace.text, trace.pair, target, visit.medium and visit.medium.id)
    key = (visit.visitor, "effects", weakref.ref(model), given)
    if visit.action == "rank":
        return visit.server.jobs.start(
            key, lambda job: head_effects(model, trace, lambda *counts: job.report(counts))
        )
    if visit.action == "stop ranking":
        visit.server.jobs.forget(key)
    return visit.server.jobs.find(key)


def shown_stack(visit: Visit, trace: Trace, selection: Selection) -> ShownStack:
    options = replace(selection, layer=None, head=None, view="heatmap", query=None, key=None)
    return visit.derive(trace, options, lambda: show(trace, options))


def parse_heads(text: str) -> list[Head]:
    names = [re.fullmatch(r"(\w+)\.(\d{1,4})\.(\d{1,4})", name) for name in text.split(",") if name]
    if None in names:
        raise InputError("errors.bad_heads", "off", value=text[:40])
    return [Head(name[1], int(name[2]), int(name[3])) for name in names if name]


def format_heads(heads: Iterable[Head]) -> str | None:
    return ",".join(f"{stack}.{layer}.{head}" for stack, layer, head in sorted(heads)) or None
