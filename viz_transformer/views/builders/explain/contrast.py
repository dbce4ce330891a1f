"""What the pictures of patching, ablation and contributions share: a grid with a row a layer."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from viz_transformer.explain.contrast import Contrast
from viz_transformer.formatting import visible
from viz_transformer.paths import short_name
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats, Head
from viz_transformer.views.builders.captions import stack_name
from viz_transformer.views.specs.base import Axis, Provenance
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.specs.matrix import Matrix
from viz_transformer.views.text import format_number

MAX_CHARACTERS_QUOTED = 80
MIN_REACH = 0.01  # of a colour scale; one fitted to rounding errors would show them as effects


def number(value: float) -> str:
    return format_number(value, ".2f")


def measure_name(contrast: Contrast) -> Message:
    """Such as: logit of “Mary” − logit of “John”."""
    answer, against = contrast.answer.label, contrast.against
    name = Message("heads.logit", answer=answer)
    if against:
        name = Message("heads.difference", answer=answer, against=against.label)
    if len(contrast.decisions) == 1:
        return name
    decision = contrast.decisions[contrast.decision]
    return Message("heads.at_decision", measure=name, decision=decision)


def text_note(contrast: Contrast) -> Message:
    """The text's end is kept, since that is what a language model continues."""
    text = " ".join(filter(None, [contrast.clean.text, contrast.clean.pair]))
    if contrast.output:
        written = "".join(token.text for token in contrast.output[: contrast.decision])
        text = f"{text} → {written.strip()}…"
    if len(text) > MAX_CHARACTERS_QUOTED:
        text = f"…{text[-MAX_CHARACTERS_QUOTED:]}"
    return Message("heads.text", text=" ".join(map(visible, text.split(" "))))


def head_axis(contrast: Contrast, stack: str, count: int) -> Axis:
    return Axis.numbered(count, in_stack(contrast, stack, Message("heads.head")))


def in_stack(contrast: Contrast, stack: str, name: Message) -> Message:
    """The stack is named only if the model has several."""
    if not contrast.clean.decoder_tokens:
        return name
    return Message("heads.in_stack", stack=stack_name(stack), name=name)


def layer_grid(
    model: str,
    contrast: Contrast,
    stack: str,
    values: Floats,
    columns: Axis,
    *,
    title: Text,
    unit: Text,
    notes: Sequence[Text],
    removed: Collection[Head] = (),
) -> Matrix:
    present = np.ones(values.shape, bool)
    for head in removed:
        if head.stack == stack:
            present[head.layer, head.head] = False
    reach = max(MIN_REACH, float(f"{np.abs(values).max():.2g}"))  # as the bar's end is labelled
    return Matrix(
        title=title,
        subtitle=Message("heads.subtitle", model=short_name(model), measure=measure_name(contrast)),
        source=Provenance(model, stack),
        notes=[text_note(contrast), *notes, *contrast.notes],
        values=values,
        rows=Axis.numbered(len(values), Message("heads.layer")),
        columns=columns,
        scale=Scale.around_zero(reach, unit),
        mask=None if present.all() else present,
        removed=not present.all(),
    )


def head_rows(
    stack: str, scores: Floats, removed: Collection[Head]
) -> Iterator[tuple[str, int, int, float]]:
    for (layer, head), score in np.ndenumerate(scores):
        if (stack, layer, head) not in removed:
            yield stack, layer, head, float(score)
