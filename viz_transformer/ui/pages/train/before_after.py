"""What a run changed: its scores, what it learned and forgot, and every head's attention."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS, Task
from viz_transformer.training.examples import Passage
from viz_transformer.training.runs import messages
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import History, RunStatus
from viz_transformer.ui.components.blocks import Block, Button, Figure, Group, Paragraph, Table
from viz_transformer.ui.components.runs.preview import input_cells, input_header, truncated
from viz_transformer.ui.pages.train.replay import Replay, output_cell
from viz_transformer.views.builders.captions import head_title, stack_name, stack_title

HEADS_SHOWN = 6


def scores_card(run: Run, status: RunStatus, history: History) -> Block | None:
    rows = messages.score_rows(run, status, history)
    if not rows:
        return None
    header: list[Text] = ["", Message("train.before"), Message("train.after")]
    is_running_text = issubclass(TASKS[run.config.task].example_type or object, Passage)
    key = "train.scored_on_text" if is_running_text else "train.scored_on"
    key = key if run.config.holds_out else "train.scored_on_training"
    return Group(
        "scores card",
        [
            Paragraph(Message("train.scores"), "heading"),
            Table(header, rows, numeric=(1, 2)),
            Paragraph(Message(key, count=history.validation_size), "hint"),
        ],
    )


def retention_card(run: Run) -> Block | None:
    columns = [
        retention_column(TASKS[run.config.task], report)
        for report in messages.retention_reports(run)
    ]
    if not columns:
        return None
    if not columns[1:]:
        columns.append(Paragraph(Message("train.nothing_known"), "hint"))
    caption = Paragraph(Message("train.forgetting"), "hint")
    return Group("retention card", [Group("columns", columns), caption])


def retention_column(task: Task, report: messages.RetentionReport) -> Block:
    names = [*["wanted"] * report.has_references, "before", "after"]
    inputs = input_header(task, report.changes[0].sample) if report.changes else []
    header = [*inputs, *(Message(f"train.{name}") for name in names)]
    rows: list[list[Text | Block]] = [
        [
            *input_cells(sample),
            *[task.readable(truncated(sample.reference))] * report.has_references,
            task.readable(truncated(before)),
            output_cell(task, after, sample.reference, is_right),
        ]
        for sample, before, after, is_right in report.changes
    ]
    heading = Group("row", [Paragraph(report.title, "heading"), Paragraph(report.score, "large")])
    return Group(
        "column", [heading, Paragraph(report.counts), Table(header, rows) if rows else None]
    )


def change_card(replay: Replay) -> Block:
    heading = Paragraph(Message("train.change"), "heading")
    try:
        return Group("change card", [heading, *change_blocks(replay)])
    except InputError as error:  # a probe without a fixed translation may share no row
        return Group("change card", [heading, Paragraph(error.message, "hint")])


def change_blocks(replay: Replay) -> Iterator[Block]:
    selection = replay.selection
    change = replay.change(selection.stack)
    yield Group(
        "row", [Paragraph(Message("train.moved_most"), "label"), *most_changed_heads(replay)]
    )
    overview, places = change.overview(selection)
    overview = replace(
        overview, title=Message("train.every_change"), subtitle=change.after.subtitle
    )
    choices = [{"layer": layer, "head": head} for layer, head in places]
    figures = []
    head = Message(
        "train.head_of", stack=stack_title(change.after.name), head=head_title(selection)
    )
    for name, shown, index in (("before", change.before, 0), ("after", change.after, -1)):
        matrix, step = shown.matrix(selection), replay.history.snapshots[index].step
        subtitle = Message("train.at_step", what=head, step=step)
        figures.append(
            Figure(name, replace(matrix, title=Message(f"train.{name}"), subtitle=subtitle))
        )
    changes = Figure("changes", overview, Message("train.change_caption"), choices=choices)
    difference = replace(change.matrix(selection), title=Message("train.difference"), subtitle=head)
    yield Group("pictures", [*figures, changes, Figure("difference", difference)])


def most_changed_heads(replay: Replay) -> Iterator[Block]:
    """Over all stacks."""
    stacks = replay.trace(-1).stacks
    shares = {
        (stack, layer, head): float(share)
        for stack in stacks
        for (layer, head), share in np.ndenumerate(replay.change(stack).distances)
    }
    current = replay.selection
    for place in sorted(shares, key=lambda place: -shares[place])[:HEADS_SHOWN]:
        stack, layer, head = place
        name = stack_name(stack)
        yield Button(
            Message("train.mover", stack=name, layer=layer, head=head, share=shares[place]),
            {"stack": stack, "layer": layer, "head": head},
            style="chip selected"
            if place == (current.stack, current.layer, current.head)
            else "chip",
        )
