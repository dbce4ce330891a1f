"""A run's state, scores and retention as messages, for the page, the terminal and the card."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS, Task
from viz_transformer.training.runs import base_model, queue
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import (
    History,
    RetentionScore,
    RetentionSet,
    RunStatus,
    Sample,
)

CHANGES_SHOWN = 4


def duration(seconds: float) -> Message:
    if seconds < 100:
        return Message("runs.seconds", count=max(1, round(seconds)))
    if seconds < 6000:
        return Message("runs.minutes", count=round(seconds / 60))
    return Message("runs.hours", count=seconds / 3600)


def state(run: Run, status: RunStatus) -> Message:
    steps = {"step": status.step, "steps": status.steps}
    if status.active and run.stop_flag.exists():
        return Message("runs.stopping" if run.kind.trains else "shrinking.stopping")
    match status.state:
        case "queued":
            return queue_position(run)
        case "preparing":
            return Message("runs.preparing")
        case "training" if status.seconds_left is not None:
            return Message("runs.training_for", **steps, left=duration(status.seconds_left))
        case "training":
            return Message("runs.training", **steps)
        case "saving":
            return Message("runs.saving")
        case "finished":
            return Message("runs.finished", **steps, time=duration(status.seconds))
        case "stopped" if run.was_stopped_by_owner:
            return Message("runs.stopped_by_owner" if status.steps else "runs.unqueued", **steps)
        case "stopped":
            return Message("runs.stopped" if status.steps else "runs.stopped_early", **steps)
        case "failed":
            return Message("runs.failed", **steps)
    return Message("runs.interrupted", **steps)


def queue_position(run: Run) -> Message:
    ahead, seconds, is_lower_bound = queue.position(run)
    if not ahead:
        return Message("runs.preparing")
    if seconds is None:
        return Message("runs.queued", place=ahead)
    key = "runs.queued_at_least" if is_lower_bound else "runs.queued_for"
    return Message(key, place=ahead, wait=duration(seconds))


def origin(run: Run) -> Message:
    """Where the run's model came from. A folder is named without its path."""
    return run.kind.origin(run.config, base_model.short_name(run))


def description(run: Run) -> Message:
    """For a list of models."""
    is_published = run.published_flag.exists()
    return Message("runs.published_as", origin=origin(run)) if is_published else origin(run)


def error(run: Run, status: RunStatus) -> Message | None:
    """What went wrong, and from which step the run can resume."""
    if status.resumable and (lost := base_model.resume_error(run)):
        return lost
    cause = Message("runs.was_killed") if status.state == "interrupted" else status.error
    if cause is None or not (status.resumable and status.step):
        return cause
    return Message("runs.resumes_from", cause=cause, step=status.saved_step)


def hyperparameters(run: Run, status: RunStatus) -> Message | None:
    if not status.hyperparameters:
        return None
    fixed = {"clip": run.config.settings.clip, "seed": run.config.settings.seed}
    return Message("train.used", device=status.device.upper(), **status.hyperparameters, **fixed)


def shown_metrics(run: Run, metrics: Mapping[str, float]) -> list[str]:
    """The main one first. Where targets are short, BLEU is 0 even if every output is right."""
    return ["exact_match", "chrf"] if run.config.metric == "exact_match" else list(metrics)


def metric_name(metric: str) -> Message:
    return Message("runs.loss" if metric == "loss" else f"training.{metric}")


def format_metric(metric: str, value: float) -> str:
    if metric in ("loss", "perplexity"):
        return f"{value:.3f}" if value < 1000 else f"{value:.3g}"
    return f"{value:.1f}" + "%" * (metric not in ("bleu", "chrf", "pearson", "spearman"))


def main_score(run: Run, metrics: Mapping[str, float]) -> Message:
    metric = shown_metrics(run, metrics)[0]
    key = "runs.score" if run.config.holds_out else "runs.training_score"
    return Message(key, metric=metric_name(metric), value=format_metric(metric, metrics[metric]))


def latest_score(run: Run) -> Message | None:
    metrics = run.kind.latest_metrics(run)
    return main_score(run, metrics) if metrics else None


def score_lines(run: Run, status: RunStatus, history: History) -> list[Message]:
    key = "runs.held_out" if run.config.holds_out else "runs.trained_on"
    examples = Message(key, count=history.validation_size)
    return [
        Message("runs.before_after", metric=metric, examples=examples, before=before, after=after)
        for metric, before, after in score_rows(run, status, history)
    ]


def score_rows(run: Run, status: RunStatus, history: History) -> list[tuple[Message, Text, str]]:
    """(metric, before, after) on the whole validation set. Empty until there is an after."""
    if history.before is None or history.after is None:
        return []
    before, after = ({**s.metrics, "loss": s.loss} for s in (history.before, history.after))
    rows = []
    for metric in (*shown_metrics(run, history.after.metrics), "loss"):
        first = format_metric(metric, before[metric])
        marked = Message("runs.untrained", value=first) if status.untrained_head else first
        rows.append((metric_name(metric), marked, format_metric(metric, after[metric])))
    return rows


class OutputChange(NamedTuple):
    sample: Sample
    before: str
    after: str
    is_right: bool  # after


class RetentionReport:
    """What was learned or forgotten on one set. `shown` indexes samples that illustrate it."""

    def __init__(
        self, key: str, counts: Message, on: RetentionSet, after: RetentionScore, shown: list[int]
    ) -> None:
        title, before = Message(key), on.before
        old, new = (format_metric(on.metric, each.score) for each in (before, after))
        self.title, self.counts = title, counts
        self.score = Message("runs.from_to", metric=metric_name(on.metric), before=old, after=new)
        self.headline = Message("runs.side", title=title, score=self.score)
        self.summary = Message("runs.side_summary", headline=self.headline, counts=counts)
        self.has_references = bool(on.examples)  # if not, they are the model's earlier outputs
        is_right = [score == 100 for score in after.output_scores]
        changes = list(map(OutputChange, on.samples, before.outputs, after.outputs, is_right))
        self.changes = [changes[index] for index in shown[:CHANGES_SHOWN]]


def retention_reports(run: Run) -> Iterator[RetentionReport]:
    """Nothing until the run has stopped or finished."""
    retention = run.retention()
    if run.history().after is None:
        return
    task = TASKS[run.config.task]
    if retention.new and retention.new.after:
        yield learned(retention.new, retention.new.after, task)
    yield from (forgotten(each, each.after, task) for each in retention.old if each.after)


def learned(new: RetentionSet, after: RetentionScore, task: Task) -> RetentionReport:
    """The examples that are still wrong come first, then those that gained most."""
    scores, first = after.output_scores, new.before.output_scores
    order = sorted(range(len(scores)), key=lambda i: (scores[i] == 100, first[i] - scores[i]))
    wrong = [index for index in order if scores[index] < 100]
    right = order[len(wrong) :]
    shown = wrong[: max(CHANGES_SHOWN // 2, CHANGES_SHOWN - len(right))] + right
    key = "runs.learnt_counts" if task.has_exact_outputs else "runs.learnt_score"
    key = "runs.learnt_text" if new.metric == "perplexity" else key
    counts = Message(key, after=len(right), before=first.count(100), count=len(scores))
    return RetentionReport("runs.learnt", counts, new, after, shown)


def forgotten(old: RetentionSet, after: RetentionScore, task: Task) -> RetentionReport:
    """The examples that lost most come first."""
    gains = [b - a for a, b in zip(old.before.output_scores, after.output_scores, strict=True)]
    worse = sorted((i for i, gain in enumerate(gains) if gain < 0), key=gains.__getitem__)
    keys = {"perplexity": "runs.forgotten_text", "agreement": "runs.forgotten_unanswered"}
    usual = "runs.forgotten_counts" if task.has_exact_outputs else "runs.forgotten_score"
    key, better = keys.get(old.metric, usual), sum(gain > 0 for gain in gains)
    counts = Message(key, source=old.name, count=len(gains), worse=len(worse), better=better)
    shown = worse if task.has_exact_outputs else list(range(len(gains)))
    return RetentionReport("runs.forgotten", counts, old, after, shown)
