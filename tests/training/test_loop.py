import math
import os

import numpy as np
import pytest
import torch
from torch.nn import functional

import viz_transformer as vt
from tests.training.samples import trained, trainer
from viz_transformer.nn import losses
from viz_transformer.tasks.tokenization import IGNORED, Row
from viz_transformer.training import loop
from viz_transformer.training.batches import BatchSampler
from viz_transformer.training.settings import Settings

TASKS = ["translation", "classification", "tagging", "language_model"]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]


def same_weights(one, other):
    ours, theirs = one.learner.trainable(), other.learner.trainable()
    return all(torch.equal(ours[name], theirs[name]) for name in ours)


@pytest.mark.parametrize("device", DEVICES)
def test_a_model_that_reverses_shows_that_rows_are_not_off_by_one(device):
    network = {"d_model": 48, "dropout": 0.0}
    made = trained(
        "translation", device=device, count=3000, steps=500, batch_size=32, network=network,
        learning_rate=6e-3,
    )  # fmt: skip
    assert made.evaluate().metrics["exact_match"] > 95

    trace = made.learner.model().trace("cafdb")
    cross = trace.stack("cross")
    assert trace.keys("cross") == [*"cafdb", "</s>"]
    assert trace.queries("cross") == ["<s>", *"bdfac"]
    assert [token.label for token in cross.predicted] == [*"bdfac", "</s>"]
    # With one layer, a row can learn its letter only by looking at that very letter.
    looked_at = trace.attention("cross")[0].mean(0).argmax(-1)
    assert [trace.keys("cross")[key] for key in looked_at[:5]] == [*"bdfac"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", ["tiny", "lstm"])
@pytest.mark.parametrize("task", TASKS[1:])
def test_each_task_is_learned(task, model, device):
    scores = trained(task, model=model, device=device, steps=120, learning_rate=1e-2).evaluate()
    main = next(iter(scores.metrics.values()))
    assert main < 1.2 if task == "language_model" else main > 90


@pytest.mark.parametrize("task", TASKS)
def test_resuming_gives_the_weights_of_an_unbroken_run(task, tmp_path):
    settings = {"steps": 24, "consistency": 1.0, "averaging": 0.9, "unknown_rate": 0.1}
    first = trainer(task, **settings)
    first.advance(3)
    first.evaluate()
    torch.rand(5)
    first.advance(4)
    first.save_state(tmp_path / "state.pt")

    resumed = trainer(task, **settings)
    resumed.load_state(tmp_path / "state.pt")
    assert resumed.advance(100).step == 24
    assert same_weights(resumed, trained(task, **settings))
    assert not same_weights(resumed, trained(task, **settings, seed=1))


@needs_cuda
def test_a_state_saved_on_the_gpu_resumes_on_either_device(tmp_path):
    first = trainer("translation", "cuda", averaging=0.9)
    first.advance(30)
    first.save_state(tmp_path / "state.pt")
    for device in ("cuda", "cpu"):
        resumed = trainer("translation", device, averaging=0.9)
        resumed.load_state(tmp_path / "state.pt")
        assert resumed.evaluate().loss == pytest.approx(first.evaluate().loss, rel=1e-3)
        resumed.advance(30)
        assert resumed.evaluate().loss < first.evaluate().loss


def test_training_leaves_the_callers_random_numbers_alone():
    before = torch.get_rng_state()
    trained("classification", steps=2)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_failed_save_leaves_the_last_state(tmp_path, monkeypatch):
    made = trainer("classification")
    made.advance(2)
    made.save_state(tmp_path / "state.pt")
    made.advance(2)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        made.save_state(tmp_path / "state.pt")
    assert [path.name for path in tmp_path.iterdir()] == ["state.pt"]
    made.load_state(tmp_path / "state.pt")
    assert made.step == 2


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_state_is_refused(tmp_path, kept):
    made, path = trainer("classification"), tmp_path / "state.pt"
    made.save_state(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(vt.InputError, match=r"cannot resume from state\.pt"):
        made.load_state(path)


@pytest.mark.parametrize("device", DEVICES)
def test_nan_stops_training_and_spares_the_weights(device):
    made, twin = trainer("tagging", device), trainer("tagging", device)
    made.advance(5)
    twin.learner.network.load_state_dict(made.learner.network.state_dict())
    made.learner.network.head.register_forward_hook(lambda _, __, logits: logits * math.nan)
    with pytest.raises(vt.InputError, match=r"step 6.*NaN.*learning rate"):
        made.advance(3)
    assert same_weights(made, twin)


def test_an_absurd_learning_rate_is_named_as_the_cause():
    with pytest.raises(vt.InputError, match="learning rate"):
        trained("translation", learning_rate=1e9)


def test_probes_between_steps_have_no_dropout():
    made = trainer("translation", network={"dropout": 0.5, "attention_dropout": 0.5})
    made.advance(3)
    first, second = (made.learner.model().trace("abc", target="cba") for _ in range(2))
    assert np.array_equal(first.attention("cross"), second.attention("cross"))
    assert math.isfinite(made.advance(1).loss)


def test_without_the_look_ahead_mask_the_loss_collapses_and_writing_fails():
    made = trained(
        "translation", count=2000, steps=400, look_ahead_mask=False, learning_rate=1e-2,
        network={"dropout": 0.0},
    )  # fmt: skip
    scores = made.evaluate()
    assert scores.loss < 0.3
    assert scores.metrics["exact_match"] < 20
    assert np.triu(made.learner.model().trace("abcd", target="dcba").attention("decoder"), 1).any()


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [("linear", [0.25, 1, 1, 1 / 12]), ("inverse_sqrt", [0.25, 1, 0.8**0.5, 0.5])],
)
def test_the_learning_rate_warms_up_and_falls(schedule, rates):
    made = trainer("tagging", steps=16, warmup_steps=4, learning_rate=1.0, schedule=schedule)
    assert [made.learning_rate(step) for step in (1, 4, 5, 16)] == pytest.approx(rates)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_smoothed_loss_and_its_gradient_equal_torchs(monkeypatch, device, smoothing):
    monkeypatch.setattr(losses, "LOGITS_PER_CHUNK", 35)  # 12 positions, as 5 + 5 + 2
    logits = torch.randn(4, 3, 7, device=device, requires_grad=True)
    labels = torch.randint(7, (4, 3), device=device)
    labels[::2, 2] = IGNORED
    plain, ours = losses.FusedCrossEntropy.apply(logits, labels, smoothing)
    theirs = functional.cross_entropy(logits.transpose(1, 2), labels, label_smoothing=smoothing)
    torch.testing.assert_close(plain, functional.cross_entropy(logits.transpose(1, 2), labels))
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        losses.smoothed(plain, logits.log_softmax(-1), labels, smoothing), ours
    )
    torch.testing.assert_close(*(torch.autograd.grad(3 * each, logits) for each in (ours, theirs)))


@pytest.mark.parametrize("task", TASKS)
def test_micro_batches_give_the_gradient_of_the_whole_batch(monkeypatch, task):
    def first_step():
        progress = trainer(task, batch_size=13, network={"dropout": 0.0}).advance()
        return progress.loss, progress.gradient_norm

    whole = first_step()
    monkeypatch.setattr(loop, "MICRO_BATCH_TOKENS", 8)
    assert first_step() == pytest.approx(whole, rel=1e-4)


def test_the_disagreement_is_torchs_symmetric_divergence():
    logits, labels = torch.randn(4, 3, 7), torch.randint(7, (2, 3)).repeat(2, 1)
    labels[::2, 2] = IGNORED
    log_probs = logits.log_softmax(-1)
    p, q = (half[labels[:2] >= 0] for half in log_probs.chunk(2))
    both = [
        functional.kl_div(a, b, reduction="batchmean", log_target=True) for a, b in [(p, q), (q, p)]
    ]
    torch.testing.assert_close(losses.r_drop(logits, labels), sum(both) / 2)


def test_an_epoch_reads_each_row_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(1, 60, 1003)
    rows = [Row(np.full(length, index), np.zeros(1)) for index, length in enumerate(lengths)]
    batches = BatchSampler(rows, 16, seed=0)
    first, second = ([batches[63 * epoch + step] for step in range(63)] for epoch in (0, 1))
    for epoch in (first, second):
        assert sorted(row.inputs[0] for batch in epoch for row in batch) == list(range(1003))
    assert first[0][0] is not second[0][0]
    padded = sum(len(batch) * max(len(row.inputs) for row in batch) for batch in first)
    assert padded < 1.1 * lengths.sum()


@pytest.mark.parametrize(
    "wrong",
    [
        {"steps": 0},
        {"steps": 1.5},
        {"learning_rate": math.nan},
        {"batch_size": "8"},
        {"seed": None},
        {"schedule": "cosine"},
    ],
)
def test_a_bad_setting_is_named(wrong):
    with pytest.raises(vt.InputError) as caught:
        Settings(**wrong)
    assert caught.value.field in wrong
    assert caught.value.field in caught.value.message.render("zh")
