"""The data on which a model is compressed and evaluated: its run's, a built-in set or a file."""

from collections.abc import Sequence
from dataclasses import replace

from viz_transformer.models.base import Model
from viz_transformer.strings import Message
from viz_transformer.tasks import CausalLM, Task
from viz_transformer.training.examples import Example, Passage, Splits
from viz_transformer.training.runs import eval_sets
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.shrinking.records import CompressionMethod
from viz_transformer.training.splitting import hold_out

RANKING_SHARE = 0.6  # of an evaluation's examples rank the heads, since a backward pass costs more


def usual_material(model: Model, run: Run | None = None) -> Dataset:
    """The default dataset: that of the `run` that made the model, or else a built-in one."""
    if run is None:
        return eval_sets.set_for(model)
    data = run.data()
    if data.train[0] in data.dev:  # the run had no validation set
        data = hold_out(data.dev)
    return Dataset(data, run.config.data_name, tuple(run.config.notes))


def scored_task(model: Model) -> Task:
    """For reading a file. A model without a task head is given running text."""
    return model.task if model.task.example_type else CausalLM()


def split_for(method: CompressionMethod, dataset: Dataset) -> Dataset:
    """A file's examples. Pruning ranks heads on one half, and quantisation evaluates on all."""
    data, examples = dataset.data, dataset.unsplit
    if method != "distil":
        data = hold_out(examples, 0.5) if method == "prune" else Splits(examples[:1], examples)
    notes = (*dataset.notes, Message("shrinking.may_be_trained_on"))
    return replace(dataset, data=data, notes=notes)


def size_of(examples: Sequence[Example]) -> Message:
    if isinstance(examples[0], Passage):
        return Message("shrinking.characters", count=sum(len(e.text) for e in examples))
    return Message("shrinking.examples", count=len(examples))
