"""What a run records, and what it keeps when something goes wrong."""

import errno
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

import viz_transformer as vt
from tests.runs.small import configured, finished, weights, worked_here
from tests.shrinking.small import random_model
from viz_transformer.models.native.checkpoint import Checkpoint
from viz_transformer.models.smaller import prune
from viz_transformer.nn import PRESETS
from viz_transformer.training.examples import Labelled, Passage, Tagged
from viz_transformer.training.loop import Trainer
from viz_transformer.training.runs import folder
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.storage import read_snapshot
from viz_transformer.training.runs.worker import Worker, error_message
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.difference import StackChange
from viz_transformer.views.builders.selection import Selection

LABELLED = [Labelled(f"{word} {n}", word) for n in range(10) for word in ("good", "bad")]
TAGGED = [Tagged(("Lu", "wrote", str(n)), ("B-PER", "O", "O")) for n in range(20)]
PASSAGES = [Passage("to be or not to be\n" * 30)]


@pytest.mark.parametrize(
    ("examples", "metric"),
    [(LABELLED, "accuracy"), (TAGGED, "entity_f1"), (PASSAGES, "perplexity")],
)
def test_each_task_ends_with_a_model_whose_attention_was_recorded(examples, metric):
    run = finished("mine", 4, examples)
    history, probe = run.history(), run.config.probe
    assert run.status().state == "finished" and not run.checkpoint.exists()
    assert (history.before.step, history.after.step) == (0, 4) and metric in history.after.metrics
    assert [len(moment.outputs) for moment in history.snapshots] == [len(history.samples)] * 5
    live, stored = vt.load("mine", device="cpu").trace(probe.text), read_snapshot(run.snapshot(4))
    [stack] = live.stacks
    np.testing.assert_allclose(stored.attention(stack), live.attention(stack), atol=1e-6)
    assert stored.keys(stack) == live.keys(stack)


def test_a_tuned_pruned_model_is_replayed_without_its_removed_heads(tmp_path):
    prune(random_model(), [("cross", 1, 2)], tmp_path / "pruned")
    run = finished("tuned", 2, model=str(tmp_path / "pruned"), network={})
    shown = StackView.of(read_snapshot(run.snapshot(2)), Selection("cross"))
    assert shown.matrix(Selection("cross", 1, 2)).removed
    means = shown.matrix(Selection("cross", 1, "mean")).values
    np.testing.assert_allclose(means.sum(-1), 1, atol=1e-5)


def test_recording_changes_nothing_that_is_learned(request):
    run = finished("watched", 30)
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(run.status().threads)
    bare = Trainer(run.data(), run.config.settings, "cpu")
    bare.advance(30)
    saved = vt.load("watched", device="cpu").network.state_dict()
    for name, tensor in bare.learner.network.state_dict().items():
        assert torch.equal(saved[name], tensor)
    assert run.history().after.loss == bare.evaluate().loss
    for moment in run.history().snapshots:  # dropout would leave rows that do not sum to 1
        rows = read_snapshot(run.snapshot(moment.step)).attention("cross").sum(-1)
        np.testing.assert_allclose(rows, 1, atol=1e-5)


def test_a_stopped_run_has_a_model_and_resumes_to_the_same_weights():
    run = worked_here(Run.create("paused", *configured(20)), stop_at=7)
    status, early = run.status(), weights(run)
    assert (status.state, status.resumable, status.saved_step) == ("stopped", True, status.step)
    assert run.history().after.step == status.step < 20
    assert weights(worked_here(run)) == weights(finished("unbroken", 20)) != early
    assert [point.step for point in run.history().logs] == list(range(1, 21))


def test_the_change_of_each_head_is_after_minus_before():
    run = finished("moved", 10)
    first, last = (read_snapshot(run.snapshot(step)) for step in (0, 10))
    change = StackChange.of(*(StackView.of(trace, Selection("cross")) for trace in (first, last)))
    before, after = first.attention("cross")[0, 1], last.attention("cross")[0, 1]
    picture = change.matrix(Selection("cross", 0, 1))
    np.testing.assert_allclose(picture.values, after - before)
    assert picture.rows.labels == [*run.config.probe.target, "</s>"]
    kept = np.minimum(before, after).sum(-1).mean()
    assert change.distances[0, 1] == pytest.approx(1 - kept, abs=1e-5)


def test_the_time_limit_keeps_what_was_learned_and_is_final():
    config, data = configured(1_000_000)
    run = Run.create("late", replace(config, max_seconds=1e-9), data)
    status = worked_here(run).status()
    assert (status.state, status.error.key) == ("stopped", "runs.out_of_time")
    assert not status.resumable


def test_a_disk_that_fills_while_the_model_is_saved_leaves_none_to_load(monkeypatch):
    def half_saved(checkpoint, where, dtype):
        where.mkdir()
        (where / "config.json").write_text("{", encoding="utf-8")
        raise OSError(errno.ENOSPC, "No space left on device")

    run = Run.create("full", *configured(5))
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", half_saved)
        patch.setattr(Worker, "execute", lambda worker: worked_here(run))
        Worker(run).work()
    assert (run.status().state, run.status().error.key) == ("failed", "runs.disk_full")
    assert not list(run.folder.glob("model*")) and not (run.folder / "reserve").exists()
    assert weights(worked_here(run)) == weights(finished("unbroken", 5))


def test_running_out_of_memory_is_named():
    with pytest.raises(RuntimeError) as caught:
        torch.empty(2**55)
    assert error_message(caught.value).key == "runs.out_of_memory"


def test_the_lstm_is_scored_but_not_kept():
    run = finished("baseline", 3, LABELLED, model="lstm")
    assert run.history().after.step == 3 and not run.history().snapshots and not run.model.exists()


@pytest.mark.parametrize(
    "name", ["zh-en", "ZH-EN", "gpt2", "tiny", "Mine", "../x", "a b", "nul", ""]
)
def test_no_name_can_overwrite_or_hide_another_model(name):
    Run.create("mine", *configured(1))
    with pytest.raises(vt.InputError) as caught:
        Run.create(name, *configured(1))
    assert caught.value.field == "name"
    assert [run.name for run in folder.all_runs()] == ["mine"]


def test_every_preset_is_known_without_torch():
    assert set(folder.FROM_SCRATCH) == {*PRESETS, "lstm"}


def test_another_format_version_is_refused():
    run = Run.create("newer", *configured(1))
    (run.folder / "run.json").write_text('{"format_version": 4}', encoding="utf-8")
    with pytest.raises(vt.InputError, match="another version"):
        _ = run.config
    assert folder.readable_runs() == {}
