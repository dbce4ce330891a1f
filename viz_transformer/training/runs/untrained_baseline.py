"""A fine-tune beside its untrained twin: the same network, tokenizer and data, but random weights.

The difference between their scores is what pre-training buys.
"""

import math
from dataclasses import replace

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.examples import Splits
from viz_transformer.training.runs import messages, queue
from viz_transformer.training.runs.folder import MAX_NAME_LENGTH, Run, unique_name
from viz_transformer.training.runs.records import FROM_SCRATCH, RunConfig, TwinRuns
from viz_transformer.training.settings import DEFAULTS, Settings


def check(settings: Settings) -> None:
    if settings.model in FROM_SCRATCH:
        raise InputError("runs.twin_of_preset", "twin", model=settings.model)


def shared_settings(settings: Settings, examples: int) -> Settings:
    """Both get the same batches, and each the learning rate that suits its weights."""
    usual = DEFAULTS["shipped"]
    batch_size = settings.batch_size or usual.batch_size
    steps = usual.epochs * math.ceil(examples / batch_size)
    steps = settings.steps or min(max(steps, usual.least_steps), usual.most_steps)
    return replace(settings, steps=steps, batch_size=batch_size)


def twin_configs(name: str, config: RunConfig, data: Splits) -> dict[str, RunConfig]:
    """By name."""
    check(config.settings)
    settings = shared_settings(config.settings, len(data.train))
    untrained = replace(settings, random_weights=True, lora=False, rehearsal=None)
    names = name, unique_name(f"{name[: MAX_NAME_LENGTH - 20]}-untrained")
    return {
        each: replace(config, settings=its, kind=TwinRuns(names))
        for each, its in zip(names, (settings, untrained), strict=True)
    }


def submit(
    name: str, config: RunConfig, data: Splits, admit: queue.Admission = lambda: None
) -> Run:
    return queue.submit_group(twin_configs(name, config, data), data, admit)[0]


def twins_of(run: Run) -> list[Run]:
    """The pretrained one first. Empty if the run has no twin, or no longer."""
    group = run.group if isinstance(run.kind, TwinRuns) else []
    return group if len(group) == 2 else []


def comparison(run: Run) -> Message | None:
    """Once both have finished."""
    twins = twins_of(run)
    if not twins or any(each.status().state != "finished" for each in twins):
        return None
    tuned, untrained = (each.kind.latest_metrics(each) for each in twins)
    metric = messages.shown_metrics(run, tuned)[0]
    return Message(
        "runs.twin_scores",
        metric=messages.metric_name(metric),
        tuned=messages.format_metric(metric, tuned[metric]),
        untrained=messages.format_metric(metric, untrained[metric]),
    )
