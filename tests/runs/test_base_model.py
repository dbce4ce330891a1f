"""A run keeps the model that it starts from, and knows when the original has changed."""

import shutil

import pytest

import viz_transformer as vt
from tests.runs.small import REVERSALS, configured, finished, weights, worked_here
from tests.shrinking.conftest import no_workers  # noqa: F401
from tests.shrinking.small import EXAMPLES, random_model, saved
from viz_transformer.training.runs import base_files, base_model, queue
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.shrinking import plans
from viz_transformer.training.shrinking.records import read_results
from viz_transformer.training.splitting import hold_out

pytestmark = pytest.mark.usefixtures("no_workers")


def replaced(base):
    queue.delete(base)
    return finished(base.name, 2, seed=5)


@pytest.mark.parametrize("fate", [queue.delete, replaced])
@pytest.mark.parametrize("stop_at", [None, 2])
def test_a_fine_tune_ends_the_same_whatever_becomes_of_its_base(fate, stop_at):
    base = finished("first", 2)
    unbroken = finished("unbroken", 4, model="first")
    run = Run.create("second", *configured(4, model="first"))
    if stop_at:
        worked_here(run, stop_at)
    assert not base_model.has_changed(run)
    fate(base)
    assert base_model.has_changed(run) and queue.can_resume(run, run.status())
    assert weights(worked_here(run)) == weights(unbroken)
    assert not run.base_copy


@pytest.mark.parametrize("method", ["prune", "quantise", "distil"])
def test_a_smaller_model_is_measured_beside_the_original_that_it_came_from(method):
    base, dataset = finished("first", 2), Dataset(hold_out(REVERSALS), "numbers")
    model, asked = vt.load("first", device="cpu"), plans.CompressionOptions(steps=2)
    run = plans.submit("smaller", plans.make_plan(method, model, "first", dataset, asked))
    assert not base_model.has_changed(run)
    scores = base.history().after.metrics
    replaced(base)
    for each in run.group:
        worked_here(each)
    original = read_results(run).benchmarks[0]
    assert (original.name, original.metrics) == ("first", scores)
    assert base_model.has_changed(run)
    if method == "prune":
        with pytest.raises(vt.InputError, match="changed or deleted"):
            plans.plan_for_stage(run, 2)


def test_a_folder_that_is_saved_over_has_changed(tmp_path):
    random_model().checkpoint.save(tmp_path / "mine")
    run = Run.create("tuned", *configured(2, model=str(tmp_path / "mine"), network={}))
    random_model(layers=1).checkpoint.save(tmp_path / "mine")
    assert base_model.has_changed(run)
    assert vt.load(worked_here(run).name).info.stacks["encoder"] == (2, 4)


def test_a_large_base_is_linked_and_its_overwriting_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(base_files, "MAX_COPIED_BYTES", 0)
    folder = saved(tmp_path / "bert", "bert", "SequenceClassification")
    asked = configured(2, EXAMPLES["classifier"], model=str(folder), network={}, lora=True)
    first, second = Run.create("first", *asked), Run.create("second", *asked)
    assert (first.base_copy / "model.safetensors").samefile(folder / "model.safetensors")
    shutil.rmtree(folder)
    assert worked_here(first).status().state == "finished"
    with (second.base_copy / "model.safetensors").open("ab") as file:
        file.write(b"other weights")
    with pytest.raises(vt.InputError, match="bert has since been changed"):
        worked_here(second)
