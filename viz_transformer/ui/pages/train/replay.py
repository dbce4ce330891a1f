"""Replays a run's snapshots: the probe's attention and the sample outputs at a recorded step."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from viz_transformer.analysis.heads import head_scores
from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS, Task
from viz_transformer.trace import Trace
from viz_transformer.training.runs.folder import FROM_SCRATCH, Run
from viz_transformer.training.runs.records import History, Snapshot
from viz_transformer.training.runs.storage import read_snapshot
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Choice,
    Figure,
    Group,
    Paragraph,
    Slider,
    Table,
)
from viz_transformer.ui.components.runs.preview import input_cells, input_header, truncated
from viz_transformer.ui.context import RequestContext
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.captions import stack_name, stack_title
from viz_transformer.views.builders.difference import StackChange
from viz_transformer.views.builders.overview import HeadGrid
from viz_transformer.views.builders.selection import Index, Selection


@dataclass(frozen=True)
class ReplayParams:
    moment: Annotated[int, Field(ge=0)] | None = None  # a snapshot's index; None: the newest
    play: bool = False
    stack: str | None = None
    layer: Index | Literal["mean"] | None = None
    head: Index | Literal["mean"] | None = None


@dataclass(frozen=True)
class Replay:
    context: RequestContext
    run: Run
    history: History
    index: int  # of the snapshot on screen
    is_playing: bool
    selection: Selection

    @classmethod
    def of(cls, context: RequestContext, run: Run, history: History) -> Self:
        options, last = context.read(ReplayParams), len(history.snapshots) - 1
        index = last if options.moment is None else min(options.moment, last)
        if options.play:  # each poll asks for the next frame
            context.update_address(
                **({"moment": index + 1} if index < last else {"moment": None, "play": None})
            )
        wanted = Selection(options.stack or run.config.probe.stack, options.layer, options.head)
        replay = cls(context, run, history, index, options.play and index < last, wanted)
        return replace(replay, selection=replay.resolved(wanted))

    def resolved(self, wanted: Selection) -> Selection:
        """Open choices are made at the newest snapshot, so that the slider stays on one head."""
        newest, probe = self.shown(-1, wanted.stack), self.run.config.probe
        scores = None
        if probe.head_score and newest.name == (probe.stack or "decoder"):
            scores = head_scores(newest.stack, probe.head_score)
        elif self.run.config.settings.model not in FROM_SCRATCH:
            with suppress(InputError):  # its clearest head was there before, and has hardly moved
                scores = self.change(newest.name).distances
        if scores is not None and wanted.layer is None and wanted.head is None:
            layer, head = divmod(int(np.nan_to_num(scores).argmax()), scores.shape[1])
            wanted = replace(wanted, layer=layer, head=head)
        return newest.resolve(wanted)

    def change(self, stack: str | None) -> StackChange:
        """From the first snapshot to the newest."""
        before, after = self.shown(0, stack), self.shown(-1, stack)
        return self.context.cached(after, "change", lambda: StackChange.of(before, after))

    @property
    def snapshot(self) -> Snapshot:
        return self.history.snapshots[self.index]

    def trace(self, index: int) -> Trace:
        path = self.run.snapshot(self.history.snapshots[index].step)
        key = (path, self.run.created)
        return self.context.server.derived.get_or_compute(key, lambda: read_snapshot(path))

    def shown(self, index: int, stack: str | None) -> StackView:
        trace = self.trace(index)
        return self.context.cached(trace, stack, lambda: StackView.of(trace, Selection(stack)))


def replay_card(replay: Replay) -> Block:
    selection, step = replay.selection, replay.snapshot.step
    shown = replay.shown(replay.index, selection.stack)
    trace = replay.trace(replay.index)
    grid = replay.context.cached(shown, "grid", lambda: HeadGrid.of(trace, shown, Selection()))
    overview, places = grid.by_layer(selection)
    overview = replace(overview, subtitle=Message("train.step", step=step))
    choices = [place and {"layer": place[0], "head": place[1]} for place in places]
    matrix = shown.matrix(selection)
    matrix = replace(matrix, subtitle=Message("train.at_step", what=matrix.subtitle, step=step))
    replay.context.drawn = len(shown.stack.keys)
    pictures = [
        Figure("heads", overview, Message("train.replay_caption"), "fill", choices=choices),
        Figure("attention", matrix, style="fill"),
    ]
    return Group("replay card", [replay_controls(replay), Group("pictures", pictures)])


def replay_controls(replay: Replay) -> Block:
    index, last = replay.index, len(replay.history.snapshots) - 1
    if replay.is_playing:
        play = Button(Message("train.pause"), {"play": None, "moment": index})
    else:
        begin = index + 1 if index < last else 0
        play = Button(Message("train.play"), {"play": True, "moment": begin}, disabled=not last)
    label = Message("train.step", step=replay.snapshot.step)
    slider = Slider("moment", label, index, 0, last, also={"play": None})
    newest = Button(Message("train.newest"), {"moment": None, "play": None}, disabled=index == last)
    return Group("scrubber row", [play, slider, newest, stack_choice(replay)])


def stack_choice(replay: Replay) -> Block | None:
    names = {name: stack_name(name) for name in replay.trace(-1).stacks}
    if len(names) == 1:
        return None
    label, forget = stack_title(str(replay.selection.stack)), {"layer": None, "head": None}
    return Choice("stack", label, replay.selection.stack, names, show_label=False, also=forget)


def samples_card(replay: Replay) -> Block:
    first, now = replay.history.snapshots[0], replay.snapshot
    shown, task = [first, now] if now.step else [first], TASKS[replay.run.config.task]
    header: list[Text] = [*input_header(task, replay.history.samples[0]), Message("train.wanted")]
    header += [Message("train.step", step=each.step) for each in shown]
    rows: list[list[Text | Block]] = [
        [
            *input_cells(sample),
            task.readable(truncated(sample.reference)),
            *(output_cell(task, each.outputs[index], sample.reference) for each in shown),
        ]
        for index, sample in enumerate(replay.history.samples)
    ]
    key = "train.samples" if replay.run.config.holds_out else "train.training_samples"
    heading = Paragraph(Message(key), "heading")
    return Group("samples card", [heading, Table(header, rows)])


def output_cell(task: Task, output: str, reference: str, is_right: bool = False) -> Block:
    if is_right or output.split() == reference.split():
        return Paragraph(Message("train.right", output=task.readable(truncated(output))), "right")
    return Paragraph(task.readable(truncated(output, max(30, 2 * len(reference[:70])))))
