"""format2*.zip hold runs that version 0.2.0 wrote.

Most were made from a zh-en that has since been replaced: a tiny one, whose config.json and
tokenizer.json are in the zip too. Those of format2-compression.zip were made from the run "parity".
A run named "…finished" is the unbroken twin of those that were stopped or interrupted on the way.
"""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
import torch

import viz_transformer as vt
from tests.runs.small import worked_here
from viz_transformer.models.native.checkpoint import read_checkpoint
from viz_transformer.paths import home_folder
from viz_transformer.training.runs import base_files, migration, queue
from viz_transformer.training.runs.folder import all_runs, find_run
from viz_transformer.training.runs.storage import read_snapshot
from viz_transformer.training.shrinking import benchmark
from viz_transformer.training.shrinking.records import compression_of, read_results
from viz_transformer.ui.context import PageRequest
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState

RELEASED = migration.RELEASED


@pytest.fixture(autouse=True)
def old_runs(own_home, released_dropout, monkeypatch):
    for file in Path(__file__).parent.glob("format2*.zip"):
        with zipfile.ZipFile(file) as archive:
            archive.extractall(home_folder())
    monkeypatch.setattr(migration, "RELEASED", home_folder() / "released")
    monkeypatch.setattr(queue, "launch", worked_here)


def page_of(name):
    wish = compression_of(find_run(name))
    place = {"page": "efficiency", "view": wish.method} if wish else {"page": "train"}
    reply = json.dumps(
        handle_request(ServerState(Access(public=False)), PageRequest({**place, "run": name}), True)
    )
    assert '"wrong_field": null' in reply and "went wrong" not in reply
    return reply


def resumed(name):
    assert f"resume {name}" in page_of(name)
    queue.resume(run := find_run(name))
    assert run.status().state == "finished" and not run.base_copy
    return vt.load(name, device="cpu")


def assert_alike(model, twin):
    assert (
        model.checkpoint.vocabulary.tokenizer.get_vocab()
        == twin.checkpoint.vocabulary.tokenizer.get_vocab()
    )
    for name, weights in model.network.state_dict().items():
        if not name.endswith("w_k.bias"):  # it has no effect, so its gradient is rounding error
            torch.testing.assert_close(weights, twin.network.state_dict()[name], atol=2e-5, rtol=0)


def test_every_run_opens():
    for run in all_runs():
        assert run.name in page_of(run.name)
        assert not run.model.is_dir() or vt.load(run.name, device="cpu").trace("一二").answer
        assert run.data().train and run.retention().new is None
        for moment in run.history().snapshots:
            assert read_snapshot(run.snapshot(moment.step)).text == run.config.probe.text


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("stopped", "finished"),
        ("interrupted", "finished"),
        ("classifier", "classifier-finished"),
        ("child", "child-finished"),
        ("latin", "latin-finished"),  # a tagger from scratch, whose cleaning removed every space
        ("verse", "verse-finished"),  # a language model from scratch
    ],
)
def test_a_run_resumes_to_where_the_unbroken_one_ended(name, twin):
    assert_alike(resumed(name), vt.load(twin, device="cpu"))
    assert find_run(name).status().untrained_head == (name in ("classifier", "latin", "verse"))


@pytest.mark.parametrize("method", ["prune", "quantise", "distil"])
def test_a_compression_run_resumes_to_the_unbroken_ones_model_and_results(method, monkeypatch):
    monkeypatch.setattr(benchmark, "MIN_SECONDS", 1e-4)
    names = f"{method}-stopped", f"{method}-finished"
    assert_alike(resumed(names[0]), vt.load(names[1], device="cpu"))
    new, old = (read_results(find_run(name)) for name in names)
    assert new.stages == old.stages and bool(old.stages) == (method == "prune")
    assert len(old.benchmarks) == (3 if method == "distil" else 2)
    for mine, its in zip(new.benchmarks, old.benchmarks, strict=True):
        assert (mine.role, mine.parameters, mine.metrics) == (its.role, its.parameters, its.metrics)


@pytest.mark.parametrize("name", ["queued", "unsaved"])
def test_a_run_that_had_saved_nothing_starts_from_the_new_model_and_says_so(name, translator):
    model, run = resumed(name), find_run(name)
    assert model.info.stacks == read_snapshot_shapes(run) == translator.info.stacks
    assert "began again" in page_of(name)


def read_snapshot_shapes(run):
    first = read_snapshot(run.snapshot(0))
    return {stack: first.attention(stack).shape[:2] for stack in first.stacks}


def test_the_stand_in_is_never_trained_without_the_checkpoint(monkeypatch):
    monkeypatch.setattr(queue, "launch", lambda run: None)
    queue.resume(run := find_run("interrupted"))
    run.checkpoint.unlink()
    with pytest.raises(vt.InputError, match="changed or deleted"):
        worked_here(run)


@pytest.mark.parametrize("name", ["pruning", "student", "student-alone"])
def test_shrinking_cannot_go_on_with_another_original(name):
    page = page_of(name)
    assert "cannot resume" in page and '"resume ' not in page
    with pytest.raises(vt.InputError, match="zh-en has since been changed"):
        queue.resume(find_run(name))


@pytest.mark.parametrize("name", ["pruned", "int8"])
def test_a_smaller_model_is_not_compared_with_another_original(name):
    page = page_of(name)
    assert "Compare with" not in page and "the earlier zh-en" in page


def test_an_original_that_is_a_run_is_compared_until_it_is_deleted():
    assert "Compare with finished" in page_of("child-pruned")
    queue.delete(find_run("finished"))
    assert "Compare with" not in page_of("child-pruned")
    assert_alike(resumed("child"), vt.load("child-finished", device="cpu"))


def test_after_an_older_version_deleted_the_base_only_a_stopped_run_can_resume():
    shutil.rmtree(find_run("finished").folder)
    assert_alike(resumed("child-stopped"), vt.load("child-finished", device="cpu"))
    assert "cannot resume" in page_of("child") and '"resume ' not in page_of("child")


@pytest.mark.parametrize(
    ("name", "checksum"),
    [
        ("zh-en", "4f7154b1"),
        ("en-zh", "fd47bc07"),
        ("intent-zh", "00def1e6"),
        ("ner-zh", "e83f3472"),
        ("shakespeare", "58f4307d"),
    ],
)
def test_the_released_models_are_described_as_they_were_shipped(name, checksum):
    assert base_files.checksum(RELEASED / name).startswith(checksum)
    assert len(read_checkpoint(RELEASED / name, with_weights=False).vocabulary) > 60
