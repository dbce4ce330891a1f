"""The output logits at each position, cut down to what a picture can show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from viz_transformer.models.text import TextModel
from viz_transformer.tasks.base import OUTCOMES_SHOWN, UNUSED
from viz_transformer.trace import Floats, Outcome, Trace

MAX_ROWS = 32
MIN_COLUMNS = 10


@dataclass(frozen=True, eq=False)
class OutputLogits:
    """A vocabulary is too wide to draw, so `logits` holds some rows and their top columns."""

    log_probs: Tensor  # (position, option), whole
    focus: int  # the position that the answer is read from
    rows: range
    columns: Sequence[int]
    column_labels: Sequence[str]
    logits: Floats  # (row, column)
    best: Sequence[Sequence[Outcome]]  # for each of `rows`, the most probable first
    targets: dict[int, tuple[int, str]]  # position → the option that is the loss's target

    @property
    def probabilities(self) -> Floats:
        return self.log_probs[self.rows.start : self.rows.stop, self.columns].exp().numpy()


def last_stack(trace: Trace) -> str:
    return "decoder" if "decoder" in trace.stacks else "encoder"


def option_labels(model: TextModel, options: Sequence[int]) -> list[str]:
    if model.task.has_labels:
        return [model.task.labels[option] for option in options]
    return [model.processor.tokens_of_ids([option])[0].label for option in options]


def window(focus: int, size: int, length: int) -> range:
    start = max(0, min(focus - size // 2, length - size))
    return range(start, min(length, start + size))


def read_output(model: TextModel, trace: Trace) -> OutputLogits | None:
    recorded = trace.internals.get((last_stack(trace), None, "logits"))
    task, answer = model.info.task, trace.answer
    is_regression = task == "classification" and answer and not answer.outcomes
    if recorded is None or task == "question_answering" or is_regression:
        return None
    logits = torch.tensor(np.atleast_2d(recorded))
    log_probs = model.task.log_probabilities(logits)
    if not torch.allclose(log_probs[0], logits[0].log_softmax(-1), atol=1e-4):
        return None  # each label has a sigmoid of its own
    targets = target_options(model, trace)
    focus = len(logits) - 1 if model.task.continues_text else min(targets, default=0)
    rows = window(focus, MAX_ROWS, len(logits))
    shown = log_probs[rows.start : rows.stop]
    top = shown.topk(min(MIN_COLUMNS, shown.size(1)))
    columns = list(dict.fromkeys(top.indices[:, 0].tolist()))
    runners_up = [i for i in top.indices[focus - rows.start].tolist() if i not in columns]
    columns += runners_up[: max(OUTCOMES_SHOWN - 1, MIN_COLUMNS - len(columns))]
    if shown.size(1) <= MIN_COLUMNS:
        columns = list(range(shown.size(1)))
    best = [
        list(map(Outcome, option_labels(model, ids[:OUTCOMES_SHOWN]), probabilities))
        for ids, probabilities in zip(top.indices.tolist(), top.values.exp().tolist(), strict=True)
    ]
    part = logits[rows.start : rows.stop, columns].numpy()
    return OutputLogits(
        log_probs, focus, rows, columns, option_labels(model, columns), part, best, targets
    )


def target_options(model: TextModel, trace: Trace) -> dict[int, tuple[int, str]]:
    """The loss's targets: the next tokens if the model generates, and else its own prediction."""
    stack = trace.stack(last_stack(trace))
    if model.task.generates:
        following = stack.predicted or stack.keys[1:]
        return {position: (token.id, token.label) for position, token in enumerate(following)}
    choices = trace.answer.choices if trace.answer else ()
    positions = model.task.decision_positions(trace.stack(trace.stacks[0]).keys)
    return {
        position: (choice, option_labels(model, [choice])[0])
        for position, choice in zip(positions or range(len(choices)), choices, strict=True)
        if choice != UNUSED
    }
