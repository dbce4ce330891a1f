"""Drives the training loop for a run: when to measure, record, save and stop."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from statistics import fmean

import torch

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.examples import Splits
from viz_transformer.training.learners import make_learner
from viz_transformer.training.learners.base import Learner
from viz_transformer.training.loop import Trainer, TrainingProgress
from viz_transformer.training.runs import base_model, migration, retention, samples
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.job import Job
from viz_transformer.training.runs.records import Moment, Point, Score, State, Status
from viz_transformer.training.runs.snapshots import write_snapshot
from viz_transformer.training.runs.storage import write_json
from viz_transformer.training.settings import Settings

POINTS = 120
MOMENTS = 24
QUICK_EXAMPLES = 200
STRIDE_SECONDS = 0.3  # between looks at the stop flag
REPORT_SECONDS = 0.5
CHECKPOINT_SECONDS = 10.0
WIDEST_FOR_ONE_THREAD = 64  # sharing out such small products costs what it saves


def spaced(steps: int, count: int, power: float, growth: float) -> set[int]:
    """From 0 to `steps`. A `power` above 1 sets more at first, where attention changes fastest.

    A long run gets extra ones, each `growth` times the last, so that its page is never long empty.
    """
    regular = [round(steps * (n / count) ** power) for n in range(count + 1)]
    early = (round(10 * growth**n) for n in range(60))
    return {*regular, *(step for step in early if step * growth < regular[1])}


class Throttle:
    """Work beside training, done only as often as keeps it to a `share` of the time."""

    def __init__(self, share: float, least_gap: float = 0.0) -> None:
        self.share, self.least_gap = share, least_gap
        self.next_time = time.monotonic() + least_gap

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self.next_time

    @contextmanager
    def doing(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        took = time.monotonic() - began
        self.next_time = time.monotonic() + max(self.least_gap, took / self.share)


class TrainingJob(Job):
    """Nothing here touches the weights, so its timing cannot change what is learned."""

    def __init__(
        self, run: Run, status: Status, report: Callable[[State], None], stop: Callable[[], bool]
    ) -> None:
        super().__init__(run, status, report, stop)
        self.base = base_model.source(run)
        self.data, self.history = migration.as_it_was_read(run, run.data()), run.history()
        # The plan that the run began with, since an older version had other defaults.
        plan = {"rehearsal": 0, **status.plan} if status.plan else {}
        self.trainer = self.new_trainer(self.data, replace(run.order.settings, **plan))
        is_narrow = self.trainer.learner.width <= WIDEST_FOR_ONE_THREAD
        status.threads = status.threads or (1 if is_narrow else torch.get_num_threads())
        torch.set_num_threads(status.threads)  # this process is the run's own
        if run.checkpoint.exists():
            self.trainer.load_state(run.checkpoint)
        self.history.go_back_to(self.trainer.step)
        self.history.samples = self.history.samples or samples.choose(self.data)
        self.history.held_out = len(self.data.dev)
        self.moments = spaced(self.trainer.plan.steps, MOMENTS, power=1.5, growth=2)
        self.marks = sorted(self.moments | spaced(self.trainer.plan.steps, POINTS, 1, 1.25))
        self.has_model = run.order.settings.model != "lstm"
        self.scoring, self.saving = Throttle(0.25), Throttle(0.05, CHECKPOINT_SECONDS)
        self.reporting = Throttle(0.05, REPORT_SECONDS)
        self.strides: list[
            tuple[TrainingProgress, int]
        ] = []  # since the last point, with their steps
        self.describe()

    def new_trainer(self, data: Splits, settings: Settings) -> Trainer:
        def build() -> Learner:
            learner = make_learner(data, settings, self.base)
            learner.untrained_head |= self.status.untrained_head  # a stand-in has the new head
            return learner

        return Trainer(data, settings, self.run.order.device, build)

    def conclude(self) -> None:
        """What a kind of run has left to do once its model is trained and saved."""

    def describe(self) -> None:
        status, trainer = self.status, self.trainer
        status.step = status.saved_step = trainer.step
        status.steps, status.plan = trainer.plan.steps, trainer.plan._asdict()
        status.device = trainer.device.type
        status.notes = list(dict.fromkeys([*status.notes, *trainer.notes]))
        status.untrained_head = trainer.learner.untrained_head

    def follow(self) -> State:
        if self.history.before is None:
            self.record_moment()
            self.tell("preparing")
            self.record_retention()
            self.history.before = self.score(None)
        self.tell("training")
        try:
            self.train()
        finally:
            self.write_history()  # the curves that led up to a NaN are what explains it
        return self.finish()

    def train(self) -> None:
        trainer, stride = self.trainer, 1
        first_step, began = trainer.step, time.monotonic()
        while not trainer.finished and not self.must_stop():
            mark = self.marks[bisect_right(self.marks, trainer.step)]
            steps, stride_began = min(stride, mark - trainer.step), time.monotonic()
            self.strides.append((trainer.advance(steps), steps))
            stride = max(1, int(STRIDE_SECONDS * steps / (time.monotonic() - stride_began + 1e-4)))
            if trainer.step == mark:
                self.record_point()
            if trainer.step in self.moments:
                self.record_moment()
            if self.saving.is_due:
                self.save_checkpoint()
            if self.reporting.is_due:
                each = (time.monotonic() - began) / (trainer.step - first_step)
                self.status.seconds_left = min(
                    each * (trainer.plan.steps - trainer.step), self.seconds_allowed()
                )
                self.tell("training")

    def finish(self) -> State:
        trainer = self.trainer
        self.tell("saving")
        self.save_checkpoint()
        if self.has_model and trainer.step:
            self.save_model(trainer.learner.save)
        if self.strides:
            self.record_point()
        self.record_moment(last=True)
        self.history.after = self.score(None) if trainer.step else None
        if trainer.step:
            self.record_retention()
        self.status.seconds_left = None
        self.tell("saving")
        if not trainer.finished:
            return "stopped"
        self.conclude()
        return self.end()

    def record_point(self) -> None:
        taken, steps = zip(*self.strides, strict=True)
        loss = fmean([progress.loss for progress in taken], steps)
        norm = fmean([progress.gradient_norm for progress in taken], steps)
        self.history.points.append(Point(self.trainer.step, loss, taken[-1].learning_rate, norm))
        self.strides.clear()

    def record_moment(self, last: bool = False) -> None:
        step, history = self.trainer.step, self.history
        if self.has_model and step not in [moment.step for moment in history.moments]:
            self.record_probe()
        if (last or self.scoring.is_due) and step not in [score.step for score in history.scores]:
            # An untrained model rambles on, so the first scoring says nothing about the others'.
            with self.scoring.doing() if step else nullcontext():
                history.scores.append(self.score(QUICK_EXAMPLES))

    def record_probe(self) -> None:
        model, probe = self.trainer.learner.model(self.run.name), self.run.order.probe
        try:
            trace = model.trace(probe.text, target=probe.target)
        except InputError as error:  # no reason to give up the training
            note = Message("runs.no_probe", reason=error.message)
            self.status.notes = list(dict.fromkeys([*self.status.notes, note]))
            return
        # That a new head is untrained at step 0 is no news here, and the scores say it.
        notes = tuple(note for note in trace.notes if note.key != "hub.untrained_head")
        write_snapshot(self.run.snapshot(self.trainer.step), replace(trace, notes=notes))
        outputs = samples.outputs(model, self.history.samples)
        self.history.moments.append(Moment(self.trainer.step, outputs))

    def record_retention(self) -> None:
        """For a model that keeps its task: before the first step, and after the last."""
        trainer, found = self.trainer, self.run.retention()
        if trainer.learner.start == "scratch" or trainer.learner.untrained_head:
            return
        if trainer.step:
            retention.after(trainer.learner, found)
        else:
            name = base_model.short_name(self.run)
            found = retention.before(trainer.learner, name, self.data, trainer.rows.examples)
        write_json(self.run.folder / "retention.json", found)

    def score(self, limit: int | None) -> Score:
        step, latest = self.trainer.step, self.history.scores[-1:]
        is_whole = len(self.trainer.scorer.made.rows) <= QUICK_EXAMPLES
        if is_whole and latest and latest[0].step == step:
            return latest[0]
        scores = self.trainer.evaluate(limit)
        return Score(step, scores.loss, scores.metrics)

    def save_checkpoint(self) -> None:
        with self.saving.doing():
            self.write_history()  # first, so that the curves always reach the checkpoint
            self.trainer.save_state(self.run.checkpoint)
        self.status.saved_step = self.trainer.step
        self.tell(self.status.state)

    def write_history(self) -> None:
        self.status.step, self.status.seconds = self.trainer.step, time.monotonic() - self.started
        write_json(self.run.folder / "history.json", self.history)

    def tell(self, state: State) -> None:
        with self.reporting.doing():
            self.write_history()
            self.report(state)
