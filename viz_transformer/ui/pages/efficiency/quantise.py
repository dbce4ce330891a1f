"""The Quantise tab: a weight matrix beside its int8 form, and what that does to attention."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor, nn

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.nn.int8 import HALF_RANGE, Int8Linear, is_linear, weight_of
from viz_transformer.strings import Message
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.shrinking import plans, report
from viz_transformer.training.shrinking.records import CompressionResults
from viz_transformer.ui.components.blocks import Block, Choice, Figure, Group, Paragraph
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.efficiency import compression
from viz_transformer.ui.pages.efficiency.compression import head_matrix
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.matrix import Matrix
from viz_transformer.views.text import format_number

ROWS, COLUMNS = 6, 5


def render(context: RequestContext) -> Iterator[Block]:
    tab = compression.CompressionTab("quantise", preview, controls, pictures)
    return compression.render_tab(context, tab)


def controls(
    model: Model, dataset: Dataset | None, options: plans.CompressionOptions
) -> list[Block]:
    modes = {"0": Message("shrinking.weights"), "1": Message("shrinking.and_activations")}
    return [
        Choice("activations", Message("shrinking.rounded"), str(int(options.activations)), modes),
        Paragraph(report.quantisation_note(options.activations), "hint"),
    ]


def preview(context: RequestContext, model: Model) -> Iterator[Block]:
    layers: dict[str, nn.Module] = {n: m for n, m in model.network.named_modules() if is_linear(m)}
    if not layers:
        raise InputError("shrinking.nothing_to_round", "model", model=model.info.name)
    name = context.parameters.get("matrix", "")
    name = name if name in layers else next(iter(layers))
    weight = weight_of(layers[name])
    yield Choice("matrix", Message("shrinking.matrix"), name, {n: n for n in layers}, "menu")
    yield from quantised_matrix(model, weight[:ROWS].detach().float().cpu(), len(weight))


def quantised_matrix(model: Model, rows: Tensor, height: int) -> Iterator[Block]:
    """Whole rows, since a row's scale comes from its largest entry."""
    layer = Int8Linear(rows)
    floats, integers = rows.numpy()[:, :COLUMNS], layer.weight.numpy()[:, :COLUMNS]
    scales = layer.row_scales.numpy()
    subtitle = Message("shrinking.corner", rows=height, columns=rows.size(1))

    def figure(name: str, values: np.ndarray, scale: Scale, decimals: int) -> Figure:
        matrix = Matrix(
            title=Message(f"shrinking.as_{name}"),
            subtitle=subtitle,
            model=model.info.name,
            values=values,
            rows=Axis.numbered(len(values), Message("shrinking.output")),
            columns=Axis.numbered(values.shape[1], Message("shrinking.input")),
            scale=scale,
            decimals=decimals,
        )
        return Figure(name, matrix, style="small")

    reach = Scale.around_zero(float(f"{rows.abs().max():.2g}"))
    whole = Scale.around_zero(128)
    yield Group(
        "columns", [figure("float32", floats, reach, 2), figure("int8", integers, whole, 0)]
    )
    yield Paragraph(
        Message(
            "shrinking.worked",
            largest=format_number(scales[0, 0] * HALF_RANGE, ".6f"),
            scale=format_number(scales[0, 0], ".7f"),
            weight=format_number(floats[0, 0], ".6f"),
            integer=format_number(float(integers[0, 0]), ".0f"),
            back=format_number(integers[0, 0] * scales[0, 0], ".6f"),
        )
    )


def pictures(context: RequestContext, run: Run, results: CompressionResults) -> Iterator[Block]:
    if not results.attention_shift:
        return
    shares = report.head_shifts(run, results)
    pruned = [head for head, share in shares.items() if share is None]
    matrix = head_matrix(
        {head: 100 * (share or 0) for head, share in shares.items()},
        context.language,
        Message("shrinking.moved_scale"),
        pruned,
        title=Message("shrinking.moved"),
        subtitle=Message("shrinking.moved_on", model=run.name, count=results.traced_texts),
        notes=[Message("shrinking.were_removed")] if pruned else [],
    )
    yield Group("card", [Figure("moved", matrix, Message("shrinking.moved_caption"))])


PAGE = Page(render, bar="model")
