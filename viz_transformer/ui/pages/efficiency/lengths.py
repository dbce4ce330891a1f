"""Long sequences: time and memory against length, for five kinds of attention."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from viz_transformer.models.devices import pick_device
from viz_transformer.models.experiments import lengths
from viz_transformer.models.experiments.lengths import D_HEAD, HEADS, METHODS, Cost, Limits, Method
from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.blocks import Block, Choice, Figure, Group, Paragraph, Table
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.components.sharing import call
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.efficiency import methods
from viz_transformer.ui.pages.efficiency.measurement import (
    NOISE,
    VISITOR_SECONDS,
    device_name,
    read_measurement,
)
from viz_transformer.ui.server import hosting
from viz_transformer.views.builders.efficiency import cost_curves, method_name
from viz_transformer.views.export.arrays import csv_bytes

VISITOR_LIMITS = Limits(call_seconds=0.5, total_seconds=VISITOR_SECONDS, bytes=600_000_000)

Longest = Literal["1024", "4096", "16384", "65536"]
Span = Literal["64", "128", "256", "512"]


@dataclass(frozen=True)
class LengthParams:
    longest: Longest = "16384"
    span: Span = "128"

    @property
    def lengths(self) -> list[int]:
        return [length for length in lengths.LENGTHS if length <= int(self.longest)]


def render(context: RequestContext) -> Iterator[Block]:
    options = context.read(LengthParams)
    limits = lengths.DEFAULT_LIMITS if context.is_owner else VISITOR_LIMITS

    def work(check: Callable[[], None]) -> Iterator[tuple[Cost, ...]]:
        costs: tuple[Cost, ...] = ()
        span = int(options.span)
        for cost in lengths.measure(options.lengths, span, limits, hosting.device(), check):
            yield (costs := (*costs, cost))

    measurement = read_measurement(context, "lengths", options, work)
    costs, used = measurement.result or (), measurement.settings or options
    about = "efficiency.invitation" if context.is_owner else "efficiency.invitation_public"
    controls = [
        menu("longest", options.longest, get_args(Longest)),
        menu("span", options.span, get_args(Span)),
        *measurement.controls(share_done(costs, used)),
    ]
    invitation = Paragraph(Message(about, seconds=limits.total_seconds), "hint")
    yield Group("measure card", [Group("row", controls), None if costs else invitation])
    yield Group("column", list(results(context, costs, used, limits)) if costs else [])
    yield from methods.render(context)


def menu(name: str, value: str, values: Sequence[str]) -> Block:
    return Choice(name, Message(f"efficiency.{name}"), value, {v: v for v in values})


def share_done(costs: Sequence[Cost], options: LengthParams) -> float:
    return len(costs) / (len(METHODS) * len(options.lengths))


def results(
    context: RequestContext, costs: Sequence[Cost], options: LengthParams, limits: Limits
) -> Iterator[Block]:
    device, span = device_name(pick_device(hosting.device())), int(options.span)
    setting = Message("efficiency.setting", device=device, heads=HEADS, width=D_HEAD, span=span)
    figures = [
        Figure(name, picture, Message(f"efficiency.read_{name}"))
        for name, picture in cost_curves(costs, setting).items()
    ]
    yield Group("panels measured", [Group("card", [figure]) for figure in figures])
    header = ["method", "measured_to", "time_there", "memory_there", "against_full"]
    rows = [summary(method, costs, limits) for method in METHODS]
    table = Table([Message(f"efficiency.{name}") for name in header], rows, numeric=(1, 2, 3))
    yield Group("findings card", [table, Paragraph(Message("efficiency.method_note"), "hint")])
    context.python_lines = [  # `save_view` cannot redraw these curves: a link measures nothing
        f"for cost in {call('vt.experiments.lengths.measure', options.lengths, span=span)}:",
        "    print(cost)",
    ]
    if context.action == "csv":
        about = [span, HEADS, D_HEAD, str(device)]
        lines = [[c.method, c.length, *numbers(c), c.skipped or "", *about] for c in costs]
        columns = "method length seconds peak_bytes skipped keys_per_query heads d_head device"
        context.send_file("long-sequences.csv", csv_bytes([columns.split(), *lines]))


def numbers(cost: Cost) -> tuple[object, object]:
    return ("", "") if cost.skipped else (cost.seconds, cost.bytes)


def summary(method: Method, costs: Sequence[Cost], limits: Limits) -> list[Text | Block]:
    own = [cost for cost in costs if cost.method == method]
    remarks = [*against_full(method, costs), *(skipped(c, limits) for c in own if c.skipped)]
    cells = ["–"] * 3
    if measured := [cost for cost in own if not cost.skipped]:
        last = measured[-1]
        cells = [str(last.length), f"{1e3 * last.seconds:,.1f}", f"{last.bytes / 1e6:,.1f}"]
    return [method_name(method), *cells, Group("remarks", list(map(Paragraph, remarks)))]


def against_full(method: Method, costs: Sequence[Cost]) -> Iterator[Message]:
    """Where the method loses, and then how it does at the longest length that both reached."""
    seconds = {(cost.method, cost.length): cost.seconds for cost in costs if not cost.skipped}
    ratios = {
        length: time / seconds["full", length]
        for (name, length), time in seconds.items()
        if name == method != "full" and ("full", length) in seconds
    }
    if slower := [length for length, ratio in ratios.items() if ratio > NOISE]:
        where = ", ".join(map(str, slower))
        yield Message("efficiency.slower_at", lengths=where, ratio=max(ratios.values()))
    if ratios and (longest := max(ratios)) not in slower:
        if 1 / ratios[longest] > NOISE:
            yield Message("efficiency.faster_at", length=longest, ratio=1 / ratios[longest])
        else:
            yield Message("efficiency.alike_at", length=longest)


def skipped(cost: Cost, limits: Limits) -> Message:
    return Message(
        f"efficiency.skipped_{cost.skipped}",
        length=cost.length,
        gigabytes=cost.bytes / 1e9,
        seconds=cost.seconds,
        call=limits.call_seconds,
        total=limits.total_seconds,
    )


PAGE = Page(render, bar=None)
