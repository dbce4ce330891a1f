"""The key/value cache: what each step computes with it and without, and what that costs."""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from viz_transformer.decoding.settings import MAX_NEW_TOKENS, Settings
from viz_transformer.models import catalog
from viz_transformer.models.experiments import caching
from viz_transformer.models.experiments.caching import CacheComparison, TimedStep
from viz_transformer.models.experiments.lengths import DEFAULT_LIMITS
from viz_transformer.models.text import TextModel
from viz_transformer.nn import KeyValueCache
from viz_transformer.paths import short_name
from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Block, Figure, Group, Paragraph, Slider
from viz_transformer.ui.components.experiments import not_applicable_card, switch_button
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.components.sharing import call
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.efficiency.measurement import (
    NOISE,
    VISITOR_SECONDS,
    Measurement,
    device_name,
    read_measurement,
)
from viz_transformer.ui.pages.efficiency.methods import source
from viz_transformer.views.builders.efficiency import cache_curves, kv_cache_matrix
from viz_transformer.views.export.arrays import as_text, csv_bytes
from viz_transformer.views.text import format_number

STEPS_DRAWN = 10
LONG_OUTPUT_MODEL = "shakespeare"  # shipped, and writes for as long as it is asked to


@dataclass(frozen=True)
class CacheParams:
    tokens: Annotated[int, Field(ge=1, le=MAX_NEW_TOKENS)] = 200


def render(context: RequestContext) -> Iterator[Block]:
    model, text, tokens = context.text_model(), context.text, context.read(CacheParams).tokens
    if not caching.generates_text(model):
        name = short_name(model.info.name)
        yield not_applicable_card(context, Message("efficiency.needs_writer", model=name))
        return
    work = context.cached(model, ("cache work", text), lambda: computation_panels(model, text))
    seconds = DEFAULT_LIMITS.total_seconds if context.is_owner else VISITOR_SECONDS
    measurement = read_measurement(
        context,
        "cache",
        tokens,
        lambda _: caching.compare(model, text, tokens, seconds),
        subject=(weakref.ref(model), text),
    )
    found: CacheComparison | None = measurement.result
    controls = [
        Slider("tokens", Message("efficiency.tokens"), tokens, 1, MAX_NEW_TOKENS),
        *measurement.controls(found.share if found else None),
    ]
    invitation = Paragraph(Message("efficiency.cache_invitation"), "hint")
    yield Group("measure card", [Group("row", controls), None if found else invitation])
    yield Group("column", list(results(context, model, measurement)) if found else [])
    yield work
    idea = Paragraph(Message("efficiency.idea_cache"))
    yield Group("idea card", [idea, source(KeyValueCache.extend, KeyValueCache.once)])


def computation_panels(model: TextModel, text: str) -> Block:
    ids, first_steps = model.prompt_ids(text), Settings(beams=1, max_new_tokens=STEPS_DRAWN)
    context = model.generator.rules(ids, first_steps).context
    generated = model.generator.generate([ids], first_steps)[0]
    # Together, since a character may span both.
    tokens = model.processor.tokens_of_ids(context + generated)

    def panel(way: str) -> Block:
        read, new = tokens[: len(context)], tokens[len(context) :]
        picture = kv_cache_matrix(read, new, way == "cached", short_name(model.info.name))
        return Group("card", [Figure(way, picture, Message(f"efficiency.read_{way}"), "fill")])

    return Group("panels work", [panel("uncached"), panel("cached")] if generated else [])


def results(context: RequestContext, model: TextModel, measurement: Measurement) -> Iterator[Block]:
    steps, device = measurement.result.steps, device_name(model.device)
    asked = measurement.settings
    setting = Message("efficiency.cache_setting", model=short_name(model.info.name), device=device)
    figures = [Figure(name, picture) for name, picture in cache_curves(steps, setting).items()]
    yield Group("panels three measured", [Group("card", [figure]) for figure in figures])
    findings = [
        Paragraph(speed(steps), "heading"),
        agreement(steps),
        Paragraph(model.generator.output_text([step.token for step in steps]), "code"),
        None if measurement.running else early_end_notice(context, measurement, asked),
        Paragraph(Message("efficiency.cache_note", rounds=caching.ROUNDS), "hint"),
    ]
    yield Group("findings card", findings)
    context.python_lines = [  # `save_view` cannot redraw these curves: a link measures nothing
        f"model = {call('vt.load', context.model_name)}",
        f"*_, comparison = vt.experiments.caching.compare(model, {context.text!r}, tokens={asked})",
        "print(*comparison.steps, sep='\\n')",
    ]
    if context.action == "csv":
        tokens = model.processor.tokens_of_ids([step.token for step in steps])
        rows = [[i + 1, as_text(tokens[i].label), *vars(s).values()] for i, s in enumerate(steps)]
        header = ["step", "text", *vars(steps[0])]
        context.send_file("key-value-cache.csv", csv_bytes([header, *rows]))


def speed(steps: tuple[TimedStep, ...]) -> Message:
    cached = sum(step.seconds for step in steps)
    uncached = sum(step.uncached_seconds for step in steps)
    ratio = max(cached, uncached) / min(cached, uncached)
    verdict = "alike" if ratio < NOISE else "faster" if cached < uncached else "slower"
    return Message(
        "efficiency.totals",
        count=len(steps),
        cached=1e3 * cached,
        uncached=1e3 * uncached,
        verdict=Message(f"efficiency.cache_{verdict}", ratio=ratio),
    )


def agreement(steps: tuple[TimedStep, ...]) -> Block:
    difference = format_number(max(step.difference for step in steps), ".1g")
    if steps[-1].token == steps[-1].uncached_token:
        return Paragraph(Message("efficiency.agree", difference=difference))
    parted = Message("efficiency.parted", step=len(steps), difference=difference)
    return Paragraph(parted, "notice")


def early_end_notice(context: RequestContext, measurement: Measurement, asked: int) -> Block | None:
    """Why there is less than was asked for."""
    if measurement.stopped or measurement.error:
        return None  # the controls say so
    if measurement.result.rounds < caching.ROUNDS:
        return Paragraph(Message("efficiency.out_of_time"), "notice")
    last = measurement.result.steps[-1]
    if len(measurement.result.steps) == asked or last.token != last.uncached_token:
        return None
    offered = context.model_name != LONG_OUTPUT_MODEL and catalog.find(LONG_OUTPUT_MODEL)
    button = switch_button(context, LONG_OUTPUT_MODEL) if offered else None
    return Group("row", [Paragraph(Message("efficiency.ended_early")), button])


PAGE = Page(render)
