"""Texts for a model that the catalog does not list, in the language that it has learnt."""

from pathlib import Path

from viz_transformer.models import catalog
from viz_transformer.models.catalog import Example
from viz_transformer.models.checkpoint import read_description
from viz_transformer.models.loading import is_ours
from viz_transformer.paths import checkpoints_folder
from viz_transformer.strings import Message
from viz_transformer.training.runs.card import example_texts
from viz_transformer.training.runs.folder import Run, run_of_model


def run_examples(run: Run) -> tuple[Example, ...]:
    """One from its data, and its base's if it has kept that model's task."""
    entry = catalog.find(run.base_name)
    if entry and not run.trains:
        return entry.examples
    keeps_task = entry and entry.task == run.order.task and not run.status().untrained_head
    probe = Example(Message("train.probe_example"), run.order.probe.text)
    return (probe, *(entry.examples if entry and keeps_task else ()))


def folder_examples(folder: Path, task: str) -> tuple[Example, ...]:
    """Its run's, or else its card's and those of a shipped model of its language."""
    if run := run_of_model(folder):
        return run_examples(run)
    label = Message("train.card_example")
    own = [Example(label, text) for text in example_texts(folder)[:1]]
    alike = (
        entry.examples
        for entry in catalog.SHIPPED
        if entry.task == task and reads_chinese(checkpoints_folder() / entry.name)
    )
    return (*own, *(next(alike, ()) if reads_chinese(folder) else ()))


def reads_chinese(folder: Path) -> bool:
    text = read_description(folder).get("text", {}) if is_ours(folder.name, folder) else {}
    return str(text.get("source")).startswith("chinese")
