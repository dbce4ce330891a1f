"""The pictures and the table of direct logit attribution."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from viz_transformer.explain.contributions import Contributions
from viz_transformer.strings import Message
from viz_transformer.trace import Floats
from viz_transformer.views.builders.explain import contrast as shared
from viz_transformer.views.specs.matrix import Matrix


def pictures(result: Contributions) -> dict[str, Matrix]:
    """A translator has two, with its cross-attention first. Both also show the MLPs."""
    if not result.cross_heads.size:
        return {"contributions": with_mlps(result, result.stack, result.heads)}
    return {
        "cross": with_mlps(result, "cross", result.cross_heads),
        "decoder": with_mlps(result, "decoder", result.heads),
    }


def with_mlps(result: Contributions, stack: str, heads: Floats) -> Matrix:
    terms = {
        "heads": result.heads.sum(),
        "cross": result.cross_heads.sum(),
        "mlps": result.mlps.sum(),
        "embedding": result.embedding,
        "biases": result.biases,
        "total": result.logit_difference,
    }
    written = {name: shared.number(value) for name, value in terms.items()}
    notes = [Message("heads.sum_with_cross" if result.cross_heads.size else "heads.sum", **written)]
    if not result.is_linear:
        notes.append(Message("heads.not_linear"))
    columns = shared.head_axis(result.contrast, stack, heads.shape[1])
    return shared.layer_grid(
        result.model,
        result.contrast,
        stack,
        np.column_stack([heads, result.mlps]),
        replace(columns, labels=[*columns.labels, "MLP"]),
        title=Message("heads.contributions"),
        unit=Message("heads.logits_added"),
        notes=notes,
        removed=result.removed,
    )


def table(result: Contributions) -> Iterator[tuple[object, ...]]:
    """Its last column sums to the logit difference."""
    yield "part", "stack", "layer", "head", "contribution"
    for stack, heads in ((result.stack, result.heads), ("cross", result.cross_heads)):
        yield from (("head", *row) for row in shared.head_rows(stack, heads, result.removed))
    for layer, value in enumerate(result.mlps.tolist()):
        yield "mlp", result.stack, layer, "", value
    yield "embedding", result.stack, "", "", result.embedding
    yield "biases", result.stack, "", "", result.biases
