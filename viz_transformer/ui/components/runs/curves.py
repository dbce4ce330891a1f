"""A run's learning curves, alone or overlaid on those of other runs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from viz_transformer.strings import Message, Text
from viz_transformer.training.runs import messages
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import History
from viz_transformer.ui.components.blocks import Figure
from viz_transformer.views.specs.curves import Curve, Curves

Histories = Mapping[Run, History]  # the page's own run first

SECOND_METRICS = {
    "bleu": "chrf",
    "accuracy": "macro_f1",
    "micro_f1": "macro_f1",
    "answer_f1": "exact_match",
    "pearson": "spearman",
}
PERCENTAGES = (-4, 104)  # with room for a marker at either end
CORRELATIONS = (-104, 104)


def figure(name: str, title: Text, curves: list[Curve], caption: Text = "", **axis: Any) -> Figure:
    picture = Curves(title=title, curves=curves, x_title=Message("train.step_axis"), **axis)
    return Figure(name, picture, caption, "curve")


def loss_figures(histories: Histories) -> list[Figure]:
    """One run's two losses share a picture. Those of several runs would crowd it."""
    training, validation = [], []
    for run, history in histories.items():
        logs, evals = history.logs, history.evals
        training.append(Curve(run.name, [p.step for p in logs], [p.loss for p in logs]))
        steps, losses = [s.step for s in evals], [s.loss for s in evals]
        validation.append(Curve(curve_name(run), steps, losses, markers=True))
    if len(histories) > 1:
        return [
            figure("loss", Message("train.training_loss"), training),
            figure("held-out-loss", validation_title("loss"), validation),
        ]
    both = [
        replace(training[0], name=Message("train.training")),
        replace(validation[0], name=split_name(next(iter(histories))), dashed=True),
    ]
    return [figure("loss", Message("runs.loss"), both)]


def split_name(run: Run) -> Message:
    return Message("train.held_out" if run.config.holds_out else "train.scored_in_full")


def curve_name(run: Run) -> Text:
    """Among other runs, whose curves are on a validation set."""
    return run.name if run.config.holds_out else Message("train.on_training", name=run.name)


def validation_title(metric: str) -> Message:
    return Message("train.held_out_metric", metric=messages.metric_name(metric))


def metric_figure(histories: Histories) -> Figure:
    """Of the runs that have the first run's metric."""
    run, history = next(iter(histories.items()))
    main = messages.shown_metrics(run, history.evals[0].metrics)[0]
    lines: list[tuple[Text, History, str]]
    lines = [(curve_name(other), its, main) for other, its in histories.items()]
    title = validation_title(main)
    if len(histories) == 1 and main in SECOND_METRICS:
        lines = [(messages.metric_name(m), history, m) for m in (main, SECOND_METRICS[main])]
        title = Message("train.held_out_score")
    if len(histories) == 1 and not run.config.holds_out:
        what = Message("train.score") if lines[1:] else messages.metric_name(main)
        title = Message("train.on_training", name=what)
    curves = []
    for colour, (name, its, metric) in enumerate(lines):
        if scores := [score for score in its.evals if metric in score.metrics]:
            steps, values = [s.step for s in scores], [s.metrics[metric] for s in scores]
            curves.append(Curve(name, steps, values, markers=True, colour=colour))
    if main == "perplexity":  # a new model's is the size of its vocabulary
        return figure("metric", title, curves, log_y=curves[0].y[0] > 200)
    is_signed = any(value < 0 for curve in curves for value in curve.y)  # a correlation may be
    return figure("metric", title, curves, y_range=CORRELATIONS if is_signed else PERCENTAGES)


def optimizer_figures(histories: Histories) -> list[Figure]:
    return [
        figure(
            name,
            Message(f"train.{name}"),
            [
                Curve(run.name, [p.step for p in h.logs], [getattr(p, name) for p in h.logs])
                for run, h in histories.items()
            ],
            Message(f"train.{name}_caption"),
        )
        for name in ("learning_rate", "gradient_norm")
    ]
