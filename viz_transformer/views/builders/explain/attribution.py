"""The pictures of an attribution: the shaded input, all outputs, the methods, and their curves."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from viz_transformer.explain.attribution.methods import METHODS
from viz_transformer.explain.attribution.result import Attribution, Comparison
from viz_transformer.formatting import visible
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats
from viz_transformer.views.builders.captions import token_axis, token_label
from viz_transformer.views.specs.base import Axis, Picture
from viz_transformer.views.specs.colours import SERIES, Scale
from viz_transformer.views.specs.curves import Curve, Curves
from viz_transformer.views.specs.matrix import Matrix
from viz_transformer.views.specs.media import Overlay
from viz_transformer.views.specs.shaded import ShadedText
from viz_transformer.views.text import format_number, percent

MAX_QUOTED = 40  # characters of a label in a title


def pictures(result: Attribution) -> dict[str, Picture]:
    found = {"matrix": matrix(result)} if len(result.outputs) > 1 and not result.photo else {}
    named: dict[str, Picture] = {**found, "words": shaded_input(result)}
    if result.comparison:
        named |= method_pictures(result, result.comparison)
        named["faithfulness"] = deletion_curves(result, result.comparison)
    return named


def table(result: Attribution) -> Iterator[list[object]]:
    """A row for each score. A comparison adds the other methods', and the points of its curves."""
    comparison, against = result.comparison, result.against or [""] * len(result.outputs)
    header = ["output_index", "output", "against", "method", "position", "token", "score"]
    yield [*header, *(["removed", "value"] if comparison else [])]
    rows = [(index, result.method, scores) for index, scores in enumerate(result.scores)]
    if comparison:
        rows += [
            (result.output, *each) for each in comparison.scores.items() if each[0] != result.method
        ]
    for index, method, scores in rows:
        for position, (label, score) in enumerate(zip(result.inputs, scores, strict=True)):
            about = [index, result.outputs[index], against[index], method]
            yield [*about, position, label, score, *(["", ""] if comparison else [])]
    for method, curve in comparison.curves.items() if comparison else ():
        about = [result.output, result.outputs[result.output], against[result.output], method]
        for count, value in zip(comparison.removed if comparison else (), curve, strict=True):
            yield [*about, "", "", "", count, value]


def method_name(method: str) -> Message:
    return Message(f"attribution.method_{method}")


def short(result: Attribution, label: str) -> str:
    label = label.partition(", ")[0] if result.photo else label  # ImageNet lists synonyms
    return label if len(label) <= MAX_QUOTED else f"{label[: MAX_QUOTED - 1]}…"


def output_labels(result: Attribution) -> list[str]:
    if result.written:
        return [*map(token_label, result.written[-len(result.outputs) :])]
    return [short(result, label) for label in result.outputs]


def output_values(result: Attribution) -> list[str]:
    if result.probabilities is None:
        return [format_number(value, ".4g") for value in result.values]
    return [*map(percent, result.probabilities.tolist())]


def question(result: Attribution) -> Message:
    output = output_labels(result)[result.output]
    if not result.against:
        return Message("attribution.why", output=output)
    return Message("attribution.why_not", output=output, other=short(result, result.against[0]))


def scale(result: Attribution, method: str, scores: Floats) -> Scale:
    if not METHODS[method].signed:
        return Scale(Message("attribution.unit_weight"), 0, float(scores.max()) or 1)
    is_number = result.probabilities is None
    unit = "difference" if result.against else "number" if is_number else "log_odds"
    return Scale.around_zero(scores, Message(f"attribution.unit_{unit}"))


def shared(result: Attribution, *notes: Text) -> dict[str, Any]:
    """What every picture of one output states."""
    found: list[Text] = [*result.notes]
    if before := result.written[: len(result.written) - len(result.outputs) + result.output]:
        text = "".join(token.text for token in before).strip() or before[-1].label
        text = " ".join(map(visible, text.split(" ")))
        text = text if len(text) <= MAX_QUOTED else f"…{text[-MAX_QUOTED:]}"
        found.append(Message("attribution.written_before", text=text))
    return {"model": result.model, "notes": [*found, *notes]}


def completeness_notes(scores: Floats, error: float | None) -> list[Message]:
    if error is None:
        return []
    total, off = (
        format_number(float(x), style) for x, style in ((scores.sum(), ".3g"), (error, ".2g"))
    )
    return [Message("attribution.completeness", total=total, error=off)]


def shaded_input(result: Attribution) -> Picture:
    scores, errors = result.scores[result.output], result.completeness_error
    notes = completeness_notes(scores, None if errors is None else errors[result.output])
    kind = "number" if result.probabilities is None else "pair" if result.against else "probability"
    value, method = output_values(result)[result.output], method_name(result.method)
    about: dict[str, Any] = shared(result, *notes) | {
        "title": question(result),
        "subtitle": Message(f"attribution.with_{kind}", method=method, value=value),
    }
    if result.photo:
        return overlay(result, result.method, scores, **about)
    tokens, colours = token_axis(result.tokens, input_title()), scale(result, result.method, scores)
    return ShadedText(**about, values=scores[None], tokens=tokens, scale=colours)


def input_title() -> Message:
    return Message("attribution.input_token")


def overlay(result: Attribution, method: str, scores: Floats, **about: Any) -> Overlay:
    assert result.photo
    patches = scores[[bool(token.patch) for token in result.tokens]]
    values = patches.reshape(result.photo.rows, result.photo.columns)
    colours, heading = scale(result, method, values), method_name(method)
    return Overlay(
        **about, backdrop=result.photo, values=values, scale=colours, heading=heading, query=0
    )


def matrix(result: Attribution) -> Matrix:
    notes: list[Text] = [*result.notes]
    if result.written:
        notes.append(Message("attribution.earlier_fixed"))
    if (errors := result.completeness_error) is not None:
        largest = format_number(float(np.abs(errors).max()), ".2g")
        notes.append(Message("attribution.largest_error", error=largest))
    return Matrix(
        title=Message("attribution.every_output"),
        subtitle=method_name(result.method),
        model=result.model,
        notes=notes,
        values=result.scores,
        rows=Axis(output_labels(result), Message("attribution.output")),
        columns=token_axis(result.tokens, input_title()),
        scale=scale(result, result.method, result.scores),
        decimals=1 if np.abs(result.scores).max() >= 3 else 2,
    )


def area(comparison: Comparison, method: str) -> Message:
    return Message("attribution.area", area=format_number(comparison.areas[method], ".2f"))


def method_pictures(result: Attribution, comparison: Comparison) -> dict[str, Picture]:
    """One for a text, and for an image one named after each method."""
    scores, error = comparison.scores, comparison.completeness_error
    notes = completeness_notes(scores.get("integrated_gradients", np.zeros(0, np.float32)), error)
    if result.photo:
        return {
            method: overlay(
                result,
                method,
                found,
                title=question(result),
                subtitle=area(comparison, method),
                alone=True,
                **shared(result, *(notes if method == "integrated_gradients" else ())),
            )
            for method, found in scores.items()
        }
    picture = ShadedText(
        title=Message("attribution.methods"),
        subtitle=question(result),
        **shared(result, *notes),
        values=np.stack(list(scores.values())),
        tokens=token_axis(result.tokens, input_title()),
        scale=Scale(Message("attribution.unit_share"), -1, 1, "diverging"),
        names=[*map(method_name, scores)],
        details=[area(comparison, method) for method in scores],
    )
    return {"methods": picture}


def deletion_curves(result: Attribution, comparison: Comparison) -> Curves:
    colours = {method: index for index, method in enumerate(METHODS)} | {"random": len(SERIES) - 1}
    curves = [
        Curve(
            method_name(method),
            comparison.removed,
            values.tolist(),
            dashed=method == "random",
            markers=method != "random",  # they tell apart the curves that coincide
            highlighted=method == result.method,
            colour=colours[method],
        )
        for method, values in comparison.curves.items()
    ]
    is_number, output = result.probabilities is None, output_labels(result)[result.output]
    y_title = "y_number" if is_number else "y_pair" if result.against else "y_probability"
    return Curves(
        title=Message("attribution.faithfulness"),
        subtitle=Message("attribution.random_area", area=area(comparison, "random")),
        model=result.model,
        curves=curves,
        x_title=Message(
            "attribution.patches_removed" if result.photo else "attribution.tokens_removed"
        ),
        y_title=Message(f"attribution.{y_title}", output=output),
        y_range=None if is_number else (-0.03, 1.03),
        x_ticks=comparison.removed,
    )
