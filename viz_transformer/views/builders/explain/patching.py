"""The picture and the table of activation patching."""

from collections.abc import Iterator

import numpy as np

from viz_transformer.explain.contrast_texts import differing_parts, quoted
from viz_transformer.explain.patching import Patching
from viz_transformer.strings import Message
from viz_transformer.views.builders.captions import token_label
from viz_transformer.views.builders.explain import contrast as shared
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.matrix import Matrix

SMALL_GAP = 0.5  # between the two logit differences: the odds change by less than 1.7 times


def pictures(result: Patching) -> dict[str, Matrix]:
    contrast, stack = result.contrast, result.stack
    clean_part, corrupt_part = differing_parts(contrast.clean.tokens, result.corrupt.tokens)
    notes = [
        Message(
            "heads.two_runs",
            clean=shared.number(result.clean_difference),
            corrupt=shared.number(result.corrupt_difference),
            clean_part=quoted(contrast.clean.tokens, clean_part),
            corrupt_part=quoted(result.corrupt.tokens, corrupt_part),
        )
    ]
    if abs(result.clean_difference - result.corrupt_difference) < SMALL_GAP:
        notes.append(Message("heads.small_gap"))
    if result.over == "heads":
        columns = shared.head_axis(contrast, stack, result.scores.shape[1])
    else:
        labels = [a if a == b else f"{a} / {b}" for a, b in position_labels(result)]
        side = "decoder" if stack == "cross" else stack
        columns = Axis(labels, shared.in_stack(contrast, side, Message("heads.position")))
    what = "cross" if stack == "cross" and result.over == "attention" else result.over
    picture = shared.layer_grid(
        result.model,
        contrast,
        stack,
        result.scores,
        columns,
        title=Message(f"heads.patching_{what}"),
        unit=Message("heads.share_restored"),
        notes=notes,
        removed=result.removed if result.over == "heads" else (),
    )
    return {"patching": picture}


def position_labels(result: Patching) -> list[tuple[str, str]]:
    """The clean and the corrupt token at each position."""
    texts = (each.queries(result.stack) for each in (result.contrast.clean, result.corrupt))
    return [(token_label(a), token_label(b)) for a, b in zip(*texts, strict=True)]


def table(result: Patching) -> Iterator[tuple[object, ...]]:
    if result.over == "heads":
        yield "stack", "layer", "head", "share_restored"
        yield from shared.head_rows(result.stack, result.scores, result.removed)
        return
    yield "stack", "layer", "position", "clean_token", "corrupt_token", "share_restored"
    labels = position_labels(result)
    for (layer, position), score in np.ndenumerate(result.scores):
        yield result.stack, layer, position, *labels[position], float(score)
