"""Builds the pictures of attention's cost: on long inputs, and with and without the KV cache."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from viz_transformer.models.experiments.caching import TimedStep
from viz_transformer.models.experiments.lengths import EXACT, METHODS, Cost, Inputs, Method
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Token
from viz_transformer.views.builders.attention import weight_scale
from viz_transformer.views.builders.captions import token_axis
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import BinaryScale, Scale
from viz_transformer.views.specs.curves import Curve, Curves
from viz_transformer.views.specs.matrix import Matrix
from viz_transformer.views.text import format_number

PROMPT_SHOWN = 8  # of a long prompt, the last tokens
MAX_TICKS = 6


def method_name(method: Method) -> Message:
    return Message(f"efficiency.name_{method}")


def pattern_matrix(inputs: Inputs, method: Method, by_bucket: bool = False) -> Matrix:
    weights = inputs.pattern(method)
    picture = Matrix(
        title=method_name(method),
        subtitle=Message("efficiency.random"),
        notes=[] if method in EXACT else [Message("efficiency.different")],
        values=weights,
        mask=weights != 0,  # a softmax of such scores gives 0 only to a pair that it never sees
        rows=Axis.numbered(len(weights), Message("positions.query_position")),
        columns=Axis.numbered(len(weights), Message("positions.key_position")),
        scale=weight_scale(Selection(boost=True)),
    )
    if method == "low_rank":
        low, high = (format_number(total, ".2f") for total in np.sort(weights.sum(axis=1))[[0, -1]])
        notes = [*picture.notes, Message("efficiency.row_sums", low=low, high=high)]
        scale = Scale.around_zero(weights, Message("efficiency.effective_weight"))
        return replace(picture, notes=notes, mask=None, scale=scale)
    if method == "hashed" and by_bucket:
        order = inputs.bucket_order()
        ordered = weights[np.ix_(order, order)]
        return replace(
            picture,
            values=ordered,
            mask=ordered != 0,
            rows=replace(picture.rows, title=Message("efficiency.sorted_queries")),
            columns=replace(picture.columns, title=Message("efficiency.sorted_keys")),
        )
    return picture


def cost_curves(costs: Sequence[Cost], setting: Text) -> dict[str, Curves]:
    """Time and memory. A skipped length has no point: an estimate is not a measurement."""
    measured = [cost for cost in costs if not cost.skipped]
    lengths = sorted({cost.length for cost in measured})

    def curves(quantity: str, value: Callable[[Cost], float]) -> Curves:
        def curve(method: Method) -> Curve:
            own = [cost for cost in measured if cost.method == method]
            x, y = [cost.length for cost in own], list(map(value, own))
            return Curve(method_name(method), x, y, dashed=method not in EXACT, markers=True)

        return Curves(
            title=Message(f"efficiency.{quantity}"),
            subtitle=setting,
            notes=[Message("efficiency.dashed")],
            curves=list(map(curve, METHODS)),
            x_title=Message("efficiency.length_axis"),
            y_title=Message(f"efficiency.{quantity}_axis"),
            log_x=True,
            log_y=True,
            x_ticks=lengths[:: 1 + (len(lengths) > MAX_TICKS)],
        )

    return {
        "time": curves("time", lambda cost: 1e3 * cost.seconds),
        "memory": curves("memory", lambda cost: cost.bytes / 1e6),
    }


def kv_cache_matrix(
    prompt: Sequence[Token], generated: Sequence[Token], cached: bool, model: str
) -> Matrix:
    """A row for each step: 1 where it computes a token's key and value, 0 where it reuses them."""
    read = [*prompt, *generated[:-1]]
    step, position = np.ogrid[: len(generated), : len(read)]
    newest = len(prompt) - 1 + step
    computed = (position <= newest) & ((position == newest) | (step == 0) | (not cached))
    left_out = max(0, len(prompt) - PROMPT_SHOWN)
    return Matrix(
        title=Message("efficiency.cached" if cached else "efficiency.uncached"),
        subtitle=Message("efficiency.work", model=model, count=int(computed.sum())),
        notes=[Message("efficiency.left_out", count=left_out)] if left_out else [],
        values=computed[:, left_out:].astype(np.float32),
        mask=(position <= newest)[:, left_out:],
        rows=token_axis(generated, Message("efficiency.writes")),
        columns=token_axis(read[left_out:], Message("efficiency.reads")),
        scale=BinaryScale(Message("efficiency.one_computed")),
        decimals=0,
    )


def cache_curves(steps: Sequence[TimedStep], setting: Text) -> dict[str, Curves]:
    x = list(range(1, len(steps) + 1))
    times_by_mode = {
        Message("efficiency.cached"): [1e3 * step.seconds for step in steps],
        Message("efficiency.uncached"): [1e3 * step.uncached_seconds for step in steps],
    }

    def curves(title: str, y_title: str, lines: dict[Message, list[float]]) -> Curves:
        return Curves(
            title=Message(title),
            subtitle=setting,
            curves=[Curve(name, x, y, markers=len(x) < 32) for name, y in lines.items()],
            x_title=Message("efficiency.written_axis"),
            y_title=Message(y_title),
            y_range=(0, 1.08 * max(map(max, lines.values()))),  # from 0, so that ratios are true
        )

    totals = {
        name: [total / 1e3 for total in accumulate(times)] for name, times in times_by_mode.items()
    }
    sizes = {Message("efficiency.cached"): [step.cache_bytes / 1e6 for step in steps]}
    return {
        "token-time": curves("efficiency.token_time", "efficiency.milliseconds", times_by_mode),
        "total-time": curves("efficiency.total_time", "efficiency.seconds", totals),
        "cache-size": curves("efficiency.cache_size", "efficiency.megabytes", sizes),
    }
