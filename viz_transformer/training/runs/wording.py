"""A run's state in words, the same on the page and on the command line."""

from viz_transformer.strings import Message, Text
from viz_transformer.training.runs import base_model, queue
from viz_transformer.training.runs.folder import FROM_SCRATCH, Run
from viz_transformer.training.runs.records import History, Score, Status


def duration(seconds: float) -> Message:
    if seconds < 100:
        return Message("runs.seconds", count=max(1, round(seconds)))
    if seconds < 6000:
        return Message("runs.minutes", count=round(seconds / 60))
    return Message("runs.hours", count=seconds / 3600)


def state_of(run: Run, status: Status) -> Message:
    steps = {"step": status.step, "steps": status.steps}
    if status.active and run.stop_flag.exists():
        return Message("runs.stopping" if run.trains else "shrinking.stopping")
    if status.state == "stopped" and run.was_stopped_by_owner:
        return Message("runs.stopped_by_owner" if status.steps else "runs.unqueued", **steps)
    match status.state:
        case "queued":
            return place_of(run)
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
        case "stopped":
            return Message("runs.stopped" if status.steps else "runs.stopped_early", **steps)
        case "failed":
            return Message("runs.failed", **steps)
    return Message("runs.interrupted", **steps)


def origin(run: Run) -> Message:
    """Where the run's model came from. A folder is named without its path."""
    settings, wish = run.order.settings, run.shrinking
    if wish:
        key = f"shrinking.origin_{'alone' if run.trains and not wish.weight else wish.method}"
    elif settings.model in FROM_SCRATCH:
        key = "train.origin_scratch"
    else:
        key = "train.origin_lora" if settings.lora else "train.origin_tuned"
    model = base_model.short_name(run)
    return Message(key, model=model, source=run.order.source, heads=wish and wish.heads)


def described(run: Run) -> Message:
    """For a list of models."""
    is_published = run.published_flag.exists()
    return Message("runs.published_as", origin=origin(run)) if is_published else origin(run)


def place_of(run: Run) -> Message:
    ahead, seconds, is_least = queue.place(run)
    if not ahead:
        return Message("runs.preparing")
    if seconds is None:
        return Message("runs.queued", place=ahead)
    key = "runs.queued_at_least" if is_least else "runs.queued_for"
    return Message(key, place=ahead, wait=duration(seconds))


def problem_of(run: Run, status: Status) -> Message | None:
    """What went wrong, and from where the run can go on."""
    if status.resumable and (obstacle := base_model.obstacle(run)):
        return obstacle
    cause = Message("runs.was_killed") if status.state == "interrupted" else status.problem
    if cause is None or not (status.resumable and status.step):
        return cause
    return Message("runs.resumes_from", cause=cause, step=status.saved_step)


def metrics_of(run: Run, score: Score) -> list[str]:
    """The leading one first."""
    if run.order.metric == "exact_match":  # answers so short that BLEU is 0 even when all are right
        return ["exact_match", "chrf"]
    return list(score.metrics)


def metric_name(metric: str) -> Message:
    return Message("runs.loss" if metric == "loss" else f"training.{metric}")


def figure(metric: str, value: float) -> str:
    if metric in ("loss", "perplexity"):
        return f"{value:.3f}" if value < 1000 else f"{value:.3g}"
    return f"{value:.1f}" + "%" * (metric not in ("bleu", "chrf"))


def headline(run: Run, score: Score) -> Message:
    metric = metrics_of(run, score)[0]
    value = figure(metric, score.metrics[metric])
    key = "runs.score" if run.order.holds_out else "runs.training_score"
    return Message(key, metric=metric_name(metric), value=value)


def scored_on(run: Run, count: int) -> Message:
    return Message("runs.held_out" if run.order.holds_out else "runs.trained_on", count=count)


def latest_headline(run: Run) -> Message | None:
    """A run that trains nothing has a score once its model is measured."""
    score = run.history().latest
    if not run.trains and (measures := run.findings().measures) and measures[-1].metrics:
        score = Score(0, 0.0, measures[-1].metrics)
    return headline(run, score) if score else None


def settings_used(run: Run, status: Status) -> Message | None:
    if not status.plan:
        return None
    used = {**status.plan, "clip": run.order.settings.clip, "seed": run.order.settings.seed}
    return Message("train.used", device=status.device.upper(), **used)


def score_lines(run: Run, status: Status, history: History) -> list[Message]:
    examples = scored_on(run, history.held_out)
    return [
        Message("runs.before_after", metric=metric, examples=examples, before=before, after=after)
        for metric, before, after in before_and_after(run, status, history)
    ]


def before_and_after(run: Run, status: Status, history: History) -> list[tuple[Message, Text, str]]:
    """(metric, before, after) on all held-out examples. Empty until there is an after."""
    if history.before is None or history.after is None:
        return []
    before, after = ({**s.metrics, "loss": s.loss} for s in (history.before, history.after))
    rows = []
    for metric in (*metrics_of(run, history.after), "loss"):
        first = figure(metric, before[metric])
        marked = Message("runs.untrained", value=first) if status.untrained_head else first
        rows.append((metric_name(metric), marked, figure(metric, after[metric])))
    return rows
