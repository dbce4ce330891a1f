"""Example texts for a model that the catalog does not list, in the language it was trained on."""

from pathlib import Path

from viz_transformer.models import catalog
from viz_transformer.models.catalog import ExampleInput
from viz_transformer.models.info import ModelInfo
from viz_transformer.strings import Message
from viz_transformer.training.runs.folder import Run, run_of_model
from viz_transformer.training.runs.model_card import example_texts


def run_examples(run: Run) -> tuple[ExampleInput, ...]:
    """One from its data, and its base's if it has kept that model's task."""
    entry = catalog.find(run.base_name)
    if entry and not run.kind.trains:
        return entry.examples
    keeps_task = entry and entry.task == run.config.task and not run.status().untrained_head
    probe = ExampleInput(
        Message("train.probe_example"), run.config.probe.text, run.config.probe.pair
    )
    return (probe, *(entry.examples if entry and keeps_task else ()))


def folder_examples(folder: Path, info: ModelInfo) -> tuple[ExampleInput, ...]:
    """Its run's. Else its card's, and if it reads Chinese, those of a listed model that does."""
    if run := run_of_model(folder):
        return run_examples(run)
    own = [ExampleInput(Message("train.card_example"), *each) for each in example_texts(folder)[:1]]
    alike = catalog.model_for("chinese", info.task)
    is_alike = info.scripts == ("chinese",) and alike.task == info.task
    return (*own, *(alike.examples if is_alike else ()))
