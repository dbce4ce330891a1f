"""The picture and the table of ablating each head in turn."""

from collections.abc import Iterator

from viz_transformer.explain.patching import Ablation
from viz_transformer.strings import Message
from viz_transformer.views.builders.explain import contrast as shared
from viz_transformer.views.specs.matrix import Matrix


def pictures(result: Ablation) -> dict[str, Matrix]:
    notes = [Message("heads.intact", value=shared.number(result.logit_difference))]
    if result.replacement == "mean":
        notes.append(Message("heads.averaged", count=result.averaged))
    picture = shared.layer_grid(
        result.model,
        result.contrast,
        result.stack,
        result.scores,
        shared.head_axis(result.contrast, result.stack, result.scores.shape[1]),
        title=Message(f"heads.method_{result.replacement}"),
        unit=Message("heads.fall"),
        notes=notes,
        removed=result.removed,
    )
    return {"ablation": picture}


def table(result: Ablation) -> Iterator[tuple[object, ...]]:
    yield "stack", "layer", "head", "fall_in_logit_difference"
    yield from shared.head_rows(result.stack, result.scores, result.removed)
