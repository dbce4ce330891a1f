"""A run's curves, alone or over those of other runs."""

from collections.abc import Mapping

from viz_transformer.strings import Message, Text
from viz_transformer.training.runs import wording
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import History
from viz_transformer.ui.blocks import Figure
from viz_transformer.views.pictures import Curve, Curves

Histories = Mapping[Run, History]  # the page's own run first

METRICS_DRAWN = 2
HELD_OUT_COLOUR = 1


def figure(name: str, title: Text, curves: list[Curve], caption: Text, log: bool = False) -> Figure:
    picture = Curves(title=title, curves=curves, x_title=Message("train.step_axis"), log_y=log)
    return Figure(name, picture, caption, "curve")


def loss_figure(histories: Histories) -> Figure:
    curves, is_alone = [], len(histories) == 1
    for colour, (run, history) in enumerate(histories.items()):
        steps, losses = [p.step for p in history.points], [p.loss for p in history.points]
        name = Message("train.training_loss") if is_alone else run.name
        curves.append(Curve(name, steps, losses, colour=colour))
        steps, losses = [s.step for s in history.scores], [s.loss for s in history.scores]
        name = Message("train.held_out_loss" if is_alone else "train.held_out_of", name=run.name)
        ink = HELD_OUT_COLOUR if is_alone else colour
        curves.append(Curve(name, steps, losses, dashed=True, markers=is_alone, colour=ink))
    return figure("loss", Message("runs.loss"), curves, "")


def metric_figure(histories: Histories) -> Figure:
    """Of the runs that have the first run's metric."""
    run, history = next(iter(histories.items()))
    metrics = wording.metrics_of(run, history.scores[0])[: 1 if run.order.metric else METRICS_DRAWN]
    lines: list[tuple[Text, History, str]]
    if len(histories) == 1:
        lines = [(wording.metric_name(metric), history, metric) for metric in metrics]
    else:
        lines = [(other.name, its, metrics[0]) for other, its in histories.items()]
    curves = []
    for colour, (name, its, metric) in enumerate(lines):
        if scores := [score for score in its.scores if metric in score.metrics]:
            steps, values = [s.step for s in scores], [s.metrics[metric] for s in scores]
            curves.append(Curve(name, steps, values, markers=True, colour=colour))
    title = Message("train.held_out_metric", metric=wording.metric_name(metrics[0]))
    return figure("metric", title, curves, "", log=metrics[0] == "perplexity")


def optimizer_figures(histories: Histories) -> list[Figure]:
    return [
        figure(
            name,
            Message(f"train.{name}"),
            [
                Curve(run.name, [p.step for p in h.points], [getattr(p, name) for p in h.points])
                for run, h in histories.items()
            ],
            Message(f"train.{name}_caption"),
        )
        for name in ("learning_rate", "gradient_norm")
    ]
