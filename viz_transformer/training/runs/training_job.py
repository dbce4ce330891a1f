"""`TrainingJob`, which drives a `Trainer`: when to log, evaluate, snapshot, save and stop."""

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
from viz_transformer.training.runs import base_model, forgetting, migration, samples
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.job import Job
from viz_transformer.training.runs.records import EvalLog, RunState, RunStatus, Snapshot, TrainLog
from viz_transformer.training.runs.storage import write_snapshot
from viz_transformer.training.settings import Settings

LOGS = 120
SNAPSHOTS = 24
CHAT_SNAPSHOTS = 5  # a chat model takes as long to answer the samples as to train for several steps
QUICK_EVAL_EXAMPLES = 200
CHUNK_SECONDS = 0.3  # of training between two looks at the stop flag
REPORT_SECONDS = 0.5
CHECKPOINT_SECONDS = 10.0
MAX_WIDTH_FOR_ONE_THREAD = 64  # splitting such small matrix products costs what it saves


def spaced_steps(steps: int, count: int, power: float, growth: float) -> set[int]:
    """From 0 to `steps`. A `power` above 1 sets more at first, where attention changes fastest.

    A long run gets extra ones, each `growth` times the last, so that its page is never long empty.
    """
    regular = [round(steps * (n / count) ** power) for n in range(count + 1)]
    early = (round(10 * growth**n) for n in range(60))
    return {*regular, *(step for step in early if step * growth < regular[1])}


class Throttle:
    """Limits work beside training to a `share` of the time."""

    def __init__(self, share: float, min_gap: float = 0.0) -> None:
        self.share, self.min_gap = share, min_gap
        self.next_time = time.monotonic() + min_gap

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self.next_time

    @contextmanager
    def timed(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        took = time.monotonic() - began
        self.next_time = time.monotonic() + max(self.min_gap, took / self.share)


class TrainingJob(Job):
    """Nothing here touches the weights, so its timing cannot change what is learned."""

    def __init__(self, run: Run, status: RunStatus, stop_requested: Callable[[], bool]) -> None:
        super().__init__(run, status, stop_requested)
        self.data, self.history = migration.training_data(run), run.history()
        # Those that the run began with, since an older version had other defaults.
        earlier = {"rehearsal": 0, **status.hyperparameters} if status.hyperparameters else {}
        settings = replace(run.config.settings, **earlier)
        self.trainer = trainer = self.new_trainer(self.data, settings)
        is_narrow = trainer.learner.backend.d_model <= MAX_WIDTH_FOR_ONE_THREAD
        status.threads = status.threads or (1 if is_narrow else torch.get_num_threads())
        torch.set_num_threads(status.threads)  # this process is the run's own
        if run.checkpoint.exists():
            trainer.load_state(run.checkpoint)
        self.history.truncate(trainer.step)
        self.history.samples = self.history.samples or samples.choose(self.data)
        self.history.validation_size = len(self.data.dev)
        status.step = status.saved_step = trainer.step
        status.steps, status.hyperparameters = trainer.plan.steps, trainer.plan._asdict()
        status.device, status.untrained_head = trainer.device.type, trainer.learner.untrained_head
        status.add_notes(*trainer.notes)
        snapshots = CHAT_SNAPSHOTS if trainer.learner.task.needs_chat_template else SNAPSHOTS
        self.snapshot_steps = spaced_steps(status.steps, snapshots, power=1.5, growth=2)
        self.log_steps = sorted(self.snapshot_steps | spaced_steps(status.steps, LOGS, 1, 1.25))
        self.has_attention = run.config.settings.model != "lstm"
        self.evaluating, self.saving = Throttle(0.25), Throttle(0.05, CHECKPOINT_SECONDS)
        self.reporting = Throttle(0.05, REPORT_SECONDS)
        self.chunks: list[tuple[TrainingProgress, int]] = []  # since the last log, with their steps

    def new_trainer(self, data: Splits, settings: Settings) -> Trainer:
        def build() -> Learner:
            learner = make_learner(data, settings, self.base)
            learner.untrained_head |= self.status.untrained_head  # a substitute has the new head
            return learner

        return Trainer(data, settings, self.run.config.device, build)

    def execute(self) -> RunState:
        if self.history.before is None:
            self.record_snapshot()
            self.report("preparing")
            self.record_retention()
            self.history.before = self.evaluate(None)
        self.report("training")
        try:
            self.train()
        finally:
            self.write_history()  # the curves that led up to a NaN are what explains it
        self.save_and_evaluate()
        return self.finish() if self.trainer.finished else "stopped"

    def train(self) -> None:
        trainer, chunk = self.trainer, 1
        first_step, began = trainer.step, time.monotonic()
        while not trainer.finished and not self.should_stop():
            next_log = self.log_steps[bisect_right(self.log_steps, trainer.step)]
            steps, chunk_began = min(chunk, next_log - trainer.step), time.monotonic()
            self.chunks.append((trainer.advance(steps), steps))
            chunk = max(1, int(CHUNK_SECONDS * steps / (time.monotonic() - chunk_began + 1e-4)))
            if trainer.step == next_log:
                self.record_log()
            if trainer.step in self.snapshot_steps:
                self.record_snapshot()
            if self.saving.is_due:
                self.save_checkpoint()
            if self.reporting.is_due:
                per_step = (time.monotonic() - began) / (trainer.step - first_step)
                left = per_step * (trainer.plan.steps - trainer.step)
                self.status.seconds_left = min(left, self.seconds_allowed())
                self.report("training")

    def save_and_evaluate(self) -> None:
        self.report("saving")
        self.save_checkpoint()
        if self.has_attention and self.trainer.step:
            self.save_model(self.trainer.learner.save)
        if self.chunks:
            self.record_log()
        self.record_snapshot(last=True)
        if self.trainer.step:
            self.history.after = self.evaluate(None)
            self.record_retention()
        self.status.seconds_left = None
        self.report("saving")

    def record_log(self) -> None:
        chunks, steps = zip(*self.chunks, strict=True)
        loss = fmean([progress.loss for progress in chunks], steps)
        norm = fmean([progress.gradient_norm for progress in chunks], steps)
        self.history.logs.append(TrainLog(self.trainer.step, loss, chunks[-1].learning_rate, norm))
        self.chunks.clear()

    def record_snapshot(self, last: bool = False) -> None:
        step, history = self.trainer.step, self.history
        if self.has_attention and step not in [each.step for each in history.snapshots]:
            self.record_probe()
        if (last or self.evaluating.is_due) and step not in [log.step for log in history.evals]:
            # An untrained model generates up to the length limit, so step 0 is unusually slow.
            with self.evaluating.timed() if step else nullcontext():
                history.evals.append(self.evaluate(QUICK_EVAL_EXAMPLES))

    def record_probe(self) -> None:
        model, probe = self.trainer.learner.model(self.run.name), self.run.config.probe
        try:
            trace = samples.trace_probe(model, probe, self.trainer.learner.task)
        except InputError as error:  # no reason to give up the training
            self.status.add_notes(Message("runs.no_probe", reason=error.message))
            return
        # A new head is expected to be untrained at step 0, and the scores say so.
        notes = tuple(note for note in trace.notes if note.key != "hub.untrained_head")
        write_snapshot(self.run.snapshot(self.trainer.step), replace(trace, notes=notes))
        outputs = samples.outputs(model, self.history.samples)
        self.history.snapshots.append(Snapshot(self.trainer.step, outputs))

    def record_retention(self) -> None:
        """For a model that keeps its task: before the first step, and after the last."""
        learner, results = self.trainer.learner, self.run.retention()
        if learner.start == "scratch" or learner.untrained_head:
            return
        if self.trainer.step:
            forgetting.evaluate_after(learner, results)
        else:
            name = base_model.short_name(self.run)
            results = forgetting.evaluate_before(self.trainer, name, self.data)
        self.run.write("retention.json", results)

    def evaluate(self, limit: int | None) -> EvalLog:
        step, latest = self.trainer.step, self.history.evals[-1:]
        is_whole = len(self.trainer.evaluator.data.rows) <= QUICK_EVAL_EXAMPLES
        if is_whole and latest and latest[0].step == step:
            return latest[0]
        scores = self.trainer.evaluate(limit)
        return EvalLog(step, scores.loss, scores.metrics)

    def save_checkpoint(self) -> None:
        with self.saving.timed():
            self.write_history()  # first, so that the curves always reach the checkpoint
            self.trainer.save_state(self.run.checkpoint)
        self.status.saved_step = self.trainer.step
        self.report(self.status.state)

    def write_history(self) -> None:
        self.status.step = self.trainer.step
        self.run.write("history.json", self.history)

    def report(self, state: RunState) -> None:
        with self.reporting.timed():
            self.write_history()
            super().report(state)
