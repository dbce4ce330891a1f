"""The steps after the last layer: logits, probabilities and loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from viz_transformer.models.experiments.output_logits import OutputLogits
from viz_transformer.nn.losses import cross_entropy, smoothed
from viz_transformer.nn.models import (
    Embedding,
    MaskedLanguageModel,
    Network,
    SequenceClassifier,
    TokenClassifier,
)
from viz_transformer.strings import Message
from viz_transformer.tasks import Task
from viz_transformer.tasks.classification import Classification
from viz_transformer.trace import Floats, Outcome
from viz_transformer.ui.components.answer import answer_blocks
from viz_transformer.ui.components.blocks import (
    Block,
    Chip,
    Chips,
    Choice,
    Figure,
    Group,
    Paragraph,
    Slider,
)
from viz_transformer.ui.components.code_listing import quote
from viz_transformer.ui.pages.steps.state import StepsState
from viz_transformer.ui.pages.steps.view import (
    Row,
    StepView,
    editor,
    figure,
    numbered,
    pointable,
    queries,
)
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import Scale
from viz_transformer.views.text import percent


def labels_whole_text(page: StepsState) -> bool:
    return isinstance(page.task, Classification)


def row_labels(page: StepsState, positions: Sequence[int]) -> list[str]:
    if labels_whole_text(page):
        return [Message("steps.whole_text").render(page.context.language)]
    labels = queries(page).labels
    return [labels[position] for position in positions]


def output_figure(
    page: StepsState, output: OutputLogits, name: str, values: Floats, **options: Any
) -> Figure:
    length, width = output.log_probs.shape
    notes = []
    if len(output.columns) < width:
        notes.append(Message("steps.some_columns", shown=len(output.columns), all=width))
    if len(output.rows) < length:
        notes.append(Message("steps.some_rows", first=output.rows[0], last=output.rows[-1]))
    rows = Axis(row_labels(page, output.rows), Message("steps.axis_read") if length > 1 else "")
    columns = Axis(output.column_labels, Message("steps.axis_candidate"))
    return figure(page, name, values, rows, columns, shape=(length, width), notes=notes, **options)


def logits_figure(page: StepsState, output: OutputLogits) -> Figure:
    """Only differences within a row matter, and GPT-2's logits all lie near −100."""
    low, high = float(output.logits.min()), float(output.logits.max())
    scale = Scale(low=4 * (low // 4), high=4 * (high // 4 + 1))  # whole ticks
    return output_figure(page, output, "logits", output.logits, scale=scale)


def logits(page: StepsState) -> StepView:
    output, config = page.forward_pass.output, page.forward_pass.config
    row: Row = []
    if (page.step.side, None, "output") in page.trace.internals:
        row += [figure(page, "output", page.of_stack("output")), "→"]
    if not output:
        values = np.atleast_2d(page.of_stack("logits"))
        rows = Axis(row_labels(page, range(len(values))))
        row.append(
            figure(page, "logits", values, rows, numbered(values.shape[1], "steps.axis_out"))
        )
        answer = Group("row", answer_blocks(page.trace))
        return StepView("logits_other", r"L = \text{Head}(H)", row, below=[answer])
    row.append(logits_figure(page, output))
    about, formula, quotes = "logits_other", r"L = \text{Head}(H)", []
    if config and config.architecture == "classifier":
        about, formula = "logits_class", r"L = \tanh(h_0 W_P + b_P) \, W + b"
        quotes = [quote(SequenceClassifier.forward, "HookPoint(")]
        pooled = page.of_stack("pooled")[None]
        row[2:2] = [figure(page, "pooled", pooled, Axis(queries(page).labels[:1])), "→"]
    elif config and config.architecture == "tagger":
        about, formula, quotes = (
            "logits_tags",
            "L = H W + b",
            [quote(TokenClassifier.forward, "HookPoint(")],
        )
    elif config and config.architecture == "masked_lm":
        about, formula = "logits_masked", r"L = \text{Norm}(\text{GELU}(H W + b)) \, E^{\mathsf{T}}"
        quotes = [quote(MaskedLanguageModel.forward, "HookPoint("), quote(Embedding.scores)]
    elif config:
        about, formula = "logits", r"L = H E^{\mathsf{T}}"
        quotes = [quote(Network.unembed), quote(Embedding.scores)]
    if page.numbers:
        row[1:2] = ["·", editor(page, "E"), "="]
    return StepView(about, formula, row, quotes, values={"options": output.log_probs.size(1)})


def chip(outcome: Outcome, style: str = "") -> Chip:
    return Chip(outcome.text, percent(outcome.probability), outcome.probability, style)


def probabilities(page: StepsState) -> StepView:
    output = page.forward_pass.output
    assert output
    row = page.marked("query", len(output.rows), output.focus - output.rows.start)
    shown = output_figure(
        page, output, "probabilities", output.probabilities, scale=Scale(), row=row
    )
    label = Message("steps.likeliest", token=row_labels(page, output.rows)[row])
    best = Group("row", [Paragraph(label, "label"), Chips(list(map(chip, output.best[row])))])
    return StepView(
        "probabilities" if page.task.generates else "probabilities_labels",
        r"p_{ij} = \frac{\exp \, L_{ij}}{\sum_m \exp \, L_{im}}",
        [logits_figure(page, output), "→", pointable(shown, "column")],
        [quote(Task.log_probabilities)],
        [best],
    )


def token_losses(log_probs: Tensor, labels: Tensor, smoothing: float) -> Floats:
    """(position, 2): training's own loss, without and with smoothing, for each position alone."""

    def both(log_probs: Tensor, label: Tensor) -> Tensor:
        plain = cross_entropy(log_probs, label)
        return torch.stack([plain, smoothed(plain, log_probs, label, smoothing)])

    return torch.vmap(both)(log_probs[: len(labels)], labels).numpy()


def losses(output: OutputLogits, targets: dict[int, tuple[int, str]], smoothing: float) -> Floats:
    labels = [targets.get(position, (-1, ""))[0] for position in range(max(targets) + 1)]
    return token_losses(output.log_probs, torch.tensor(labels), smoothing)[list(targets)]


def loss(page: StepsState) -> StepView:
    output, options = page.forward_pass.output, page.options
    assert output
    targets = output.targets
    controls: list[Block] = [
        Slider("smoothing", Message("steps.smoothing"), options.smoothing, 0, 0.5, 0.05)
    ]
    if labels_whole_text(page):
        index = page.marked("label", len(output.columns), output.columns.index(targets[0][0]))
        targets = {0: (output.columns[index], output.column_labels[index])}
        classes = {str(i): name for i, name in enumerate(output.column_labels)}
        controls.append(Choice("label", Message("steps.right_class"), index, classes, "menu"))
    table = losses(output, targets, options.smoothing)
    answers = Axis([label for _, label in targets.values()], Message("steps.axis_right"))
    kinds = Axis(["−log p", f"ε = {options.smoothing:g}"])
    highest = 4 * (float(table.max()) // 4 + 1)
    colours = Scale(Message("steps.square_root"), high=highest, square_root=True)
    both = [
        figure(page, "right", np.exp(-table[:, :1]).T, Axis(["p"]), answers, Scale(), decimals=2),
        figure(page, "loss", table.T, kinds, answers, colours, decimals=2),
    ]
    plain, smooth = table.mean(0)
    controls.append(Paragraph(Message("steps.mean_loss", plain=plain, smooth=smooth)))
    return StepView(
        "loss" if page.task.generates else "loss_labels",
        r"\ell = -\log \, p_y \quad \ell_\varepsilon = (1 - \varepsilon) \, \ell"
        r" - \frac{\varepsilon}{C} \sum_c \log \, p_c",
        [Group("strips", both)],
        [quote(cross_entropy), quote(smoothed, "1 - smoothing")],
        [Group("switch row", controls)],
    )
