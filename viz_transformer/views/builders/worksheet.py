"""Builds the worksheet of the blackboard example: as an exercise, or with its solution."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from viz_transformer.models.experiments.blackboard import HEADS, Numbers
from viz_transformer.models.experiments.forward_pass import ForwardPass
from viz_transformer.strings import Message
from viz_transformer.trace import Floats
from viz_transformer.views.specs.worksheet import Section, Worksheet, WorksheetGrid


def worksheet(
    forward_pass: ForwardPass, numbers: Numbers, loss: Floats, seed: Message, solved: bool
) -> Worksheet:
    assert forward_pass.output
    labels = {"E": forward_pass.output.column_labels, "P": ["0", "1", "2"]}
    given = [WorksheetGrid(name, grid, labels.get(name, ())) for name, grid in numbers.items()]
    tasks = list(solution(forward_pass, loss))
    if not solved:
        tasks = [replace(task, grids=list(map(emptied, task.grids))) for task in tasks]
    return Worksheet(
        title=Message("blackboard.answers" if solved else "blackboard.exercise"),
        subtitle=Message("blackboard.subtitle", text=forward_pass.trace.text, seed=seed),
        notes=[Message("blackboard.rounding")],
        sections=[Section(Message("blackboard.given"), given), *tasks],
    )


def emptied(grid: WorksheetGrid) -> WorksheetGrid:
    return replace(grid, values=np.full(grid.values.shape, np.nan))


def solution(forward_pass: ForwardPass, loss: Floats) -> Iterator[Section]:
    trace, output = forward_pass.trace, forward_pass.output
    seen, tokens = trace.internals, trace.queries("decoder")
    assert output

    def grid(name: str, point: str) -> WorksheetGrid:
        values = seen["decoder", None if point == "input" else 0, point]
        return WorksheetGrid(name, np.hstack(list(values)) if values.ndim == 3 else values, tokens)

    projections = [grid(f"{name} = X W_{name}", name.lower()) for name in "QKV"]
    yield Section(Message("blackboard.task_project"), [grid("X = 2E + P", "input"), *projections])
    for head in range(HEADS):
        steps = forward_pass.head("decoder", 0, head, forward_pass.scales["decoder", 0])
        grids = [
            WorksheetGrid("S = Q Kᵀ", steps.scores, tokens, tokens),
            WorksheetGrid("S″ = S / √2 + M", steps.masked, tokens, tokens),
            WorksheetGrid("A = softmax(S″)", steps.weights, tokens, tokens),
            WorksheetGrid(f"Z_{head} = A V", seen["decoder", 0, "heads"][head], tokens),
        ]
        columns = {"first": 2 * head, "last": 2 * head + 1}
        yield Section(Message("blackboard.task_head", number=2 + head, head=head, **columns), grids)
    grids = [
        grid("O = [Z_0, Z_1] W_O", "attention_output"),
        grid("Y = Norm(X + O)", "after_attention"),
        grid("U = max(0, Y W_1)", "feed_forward_hidden"),
        grid("F = U W_2", "feed_forward_output"),
    ]
    yield Section(Message("blackboard.task_layer"), grids)
    following = [f"→{label}" for _, label in output.targets.values()]
    grids = [
        grid("H = Norm(Y + F)", "output"),
        WorksheetGrid("L = H Eᵀ", output.logits, tokens, output.column_labels),
        WorksheetGrid("p = softmax(L)", output.probabilities, tokens, output.column_labels),
        WorksheetGrid("−ln p", loss, following),
    ]
    yield Section(Message("blackboard.task_output"), grids)
