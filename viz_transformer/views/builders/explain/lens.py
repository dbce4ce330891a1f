"""The pictures of a logit lens: each layer's predictions, and one token's way through them."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from viz_transformer.explain.lens import DECISIONS, Lens, Predictions, Trajectory
from viz_transformer.strings import Message, Text
from viz_transformer.views.builders.captions import token_label
from viz_transformer.views.specs.base import Axis, Picture
from viz_transformer.views.specs.curves import Curve, Curves
from viz_transformer.views.specs.predictions import PredictionTable, TokenPrediction
from viz_transformer.views.text import percent

MAX_COLUMNS = 40  # in one table
MAX_TICKS = 8


def pictures(lens: Lens) -> dict[str, Picture]:
    """A long text takes several tables. The first is the one with the chosen position."""
    others = [part for part in parts(lens) if lens.chosen.position not in part]
    return {
        "lens": chosen_table(lens),
        "probability": probability_curves(lens),
        "rank": rank_curves(lens),
        **{f"lens_{part.start}": prediction_table(lens, part) for part in others},
    }


def table(lens: Lens) -> Iterator[Sequence[object]]:
    """The top five everywhere, and the chosen token where it is not among them."""
    yield "position", "input", "layer", "rank", "id", "token", "probability"
    chosen, layers = lens.chosen, ["input", *range(len(lens.ids) - 1)]
    for column, position in enumerate(lens.positions):
        for depth, layer in enumerate(layers):
            place = (position, token_label(lens.tokens[position]), layer)
            ids = lens.ids[depth, column].tolist()
            for index, option in enumerate(ids):
                label = token_label(lens.options[column][option])
                yield *place, index + 1, option, label, lens.probabilities[depth, column, index]
            if position == chosen.position and chosen.option not in ids:
                label, probability = token_label(chosen.token), chosen.probabilities[depth]
                yield *place, chosen.ranks[depth], chosen.option, label, probability


def parts(found: Predictions) -> list[range]:
    """The positions of each table, about equally many."""
    count = math.ceil(len(found.positions) / MAX_COLUMNS)
    ends = np.linspace(found.positions.start, found.positions.stop, count + 1, dtype=int)
    return [range(start, stop) for start, stop in pairwise(ends.tolist())]


def chosen_table(lens: Lens) -> PredictionTable:
    part = next(part for part in parts(lens) if lens.chosen.position in part)
    return prediction_table(lens, part, lens.chosen.position)


def prediction_table(found: Predictions, part: range, marked: int | None = None) -> PredictionTable:
    def cell(depth: int, position: int) -> TokenPrediction:
        column = found.positions.index(position)
        ids, shares = found.ids[depth, column].tolist(), found.probabilities[depth, column].tolist()
        labels = [token_label(found.options[column][option]) for option in ids]
        top = list(zip(labels, map(percent, shares), strict=True))
        is_final = bool(ids[0] == found.ids[-1, column, 0])
        return TokenPrediction(labels[0], shares[0], top[0][1], is_final, ids[0], top)

    notes = list(found.notes)
    if len(part) < len(found.tokens):
        notes.append(Message("steps.some_rows", first=part[0], last=part[-1]))
    labels = [token_label(found.tokens[position]) for position in part]
    if found.task == "classification":  # its one column needs no heading
        labels, marked = [""], None
    layers = (Message("lens.after_layer", layer=layer) for layer in range(len(found.ids) - 1))
    return PredictionTable(
        title=Message("lens.title"),
        subtitle=Message("picture.subtitle", stack=what_is_predicted(found), model=found.model),
        notes=notes,
        rows=[Message("lens.at_input"), *layers],
        columns=Axis(labels, "" if found.task in DECISIONS else Message("steps.axis_read"), part),
        cells=[[cell(depth, position) for position in part] for depth in range(len(found.ids))],
        column=None if marked is None else part.index(marked),
        marking=Message("lens.marking"),
    )


def what_is_predicted(found: Predictions) -> Message:
    return Message(f"lens.of_{found.task}")


def trajectories(lens: Lens) -> list[Trajectory]:
    return [lens.chosen] if lens.chosen.option == lens.final.option else [lens.chosen, lens.final]


def curves(lens: Lens, name: str, values: Sequence[Sequence[float]], **axis: object) -> Curves:
    depths, chosen = range(len(lens.ids)), lens.chosen
    token = token_label(chosen.token)
    names: list[Text] = [token, Message("lens.final", token=token_label(lens.final.token))]
    # Counted back from the last layer, which always gets a tick.
    step = math.ceil(len(depths) / MAX_TICKS)
    ticks = [0, *(depth for depth in depths[::-step][::-1] if depth >= step)]
    where = Message("lens.at_token", token=token_label(lens.tokens[chosen.position]))
    return Curves(
        title=Message(f"lens.{name}_of", token=token),
        subtitle="" if lens.task == "classification" else where,
        model=lens.model,
        notes=chosen.notes,
        curves=[
            Curve(names[i], depths, y, dashed=i > 0, markers=True) for i, y in enumerate(values)
        ],
        x_title=Message("picture.layer_axis"),
        y_title=Message(f"lens.{name}"),
        x_ticks=ticks,
        x_labels=[Message("lens.at_input"), *(str(depth - 1) for depth in ticks[1:])],
        **axis,  # type: ignore[arg-type]
    )


def probability_curves(lens: Lens) -> Curves:
    values = [each.probabilities.tolist() for each in trajectories(lens)]
    highest = max(map(max, values)) or 1.0
    highest = 1.0 if highest > 0.5 else highest
    return curves(lens, "probability", values, y_range=(-0.05 * highest, 1.05 * highest))


def rank_curves(lens: Lens) -> Curves:
    values = [each.ranks.tolist() for each in trajectories(lens)]
    worst = max(map(max, values))
    is_wide = worst > 10
    powers = [10**power for power in range(math.ceil(math.log10(worst)) + 1)]
    ticks = powers if is_wide else list(range(1, max(worst, 2) + 1))
    # Upside down, so that in both charts a curve rises as the token becomes more probable.
    reach = (1.4 * ticks[-1], 0.7) if is_wide else (ticks[-1] + 0.3, 0.7)
    return curves(lens, "rank", values, log_y=is_wide, y_range=reach, y_ticks=ticks)
