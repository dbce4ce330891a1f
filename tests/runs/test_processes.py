"""Real workers: the queue, and every way in which a process can end."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

import viz_transformer as vt
from tests.runs.small import ENDLESS, ended, finished, submitted, until, weights
from viz_transformer.cli import main
from viz_transformer.training.runs import messages, queue
from viz_transformer.training.runs.folder import find_run, runs_folder
from viz_transformer.training.runs.records import RunStatus
from viz_transformer.training.runs.storage import write_json

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def training(run, past=0):
    until(lambda: run.status().step > past or not run.status().active)
    assert run.status().state == "training", (run.folder / "worker.log").read_text("utf-8")
    return run.worker(run.status())


def test_stop_and_kill_both_resume_to_the_weights_of_an_unbroken_run():
    run = submitted("broken", 2000)
    training(run)
    queue.stop(run)
    stopped = ended(run)
    assert stopped.state == "stopped" and vt.load("broken").predict(["1234"])
    queue.resume(run)
    training(run, past=stopped.step).kill()
    killed = ended(run)
    assert killed.state == "interrupted" and killed.saved_step < killed.step
    assert f"resume from step {killed.saved_step}" in str(messages.error(run, killed))
    (run.folder / "checkpoint.pt.partial").write_bytes(b"as if killed while saving")
    queue.resume(run)
    reference = finished("unbroken", 2000)
    assert ended(run).state == "finished"
    assert weights(run) == weights(reference)
    steps = [point.step for point in run.history().logs]
    assert steps == sorted(set(steps))


def test_runs_wait_in_order_and_a_killed_one_frees_the_queue():
    first, second, third = (submitted(name, ENDLESS) for name in ("first", "second", "third"))
    worker = training(first)
    assert [run.name for run, _ in queue.active_runs()] == ["first", "second", "third"]
    assert queue.position(second) == (1, pytest.approx(first.status().seconds_left, rel=0.9), False)
    assert "Number 2 in the queue, at least" in str(messages.state(third, third.status()))
    with pytest.raises(vt.InputError, match="already"):
        queue.resume(first)
    queue.stop(second)
    assert ended(second).state == "stopped" and not second.model.exists()
    worker.kill()
    until(lambda: third.status().state != "queued")
    last = third.worker(third.status())
    queue.delete(third)
    until(lambda: not last.is_running())
    assert queue.active_runs() == [] and not third.folder.exists()


def test_a_reused_process_number_is_not_taken_for_the_worker():
    run = finished("old", 1)
    write_json(run.folder / "status.json", RunStatus("training", pid=os.getpid()))
    assert run.status().state == "interrupted"


def test_nan_stops_the_run_and_says_why(capsys):
    arguments = ["train", "sentiment", "--name", "wild", "--learning-rate", "1e9", "--clip", "0"]
    assert main(arguments) == 2
    assert "NaN" in capsys.readouterr().err
    run = find_run("wild")
    assert run.status().state == "failed" and not run.model.exists()
    assert main(["runs", "resume", "wild"]) == 2


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux's limits")
def test_a_checkpoint_that_cannot_be_written_leaves_the_last_one_whole():
    run = submitted("cramped", ENDLESS)
    training(run).rlimit(psutil.RLIMIT_FSIZE, (40_000, 40_000))
    run.checkpoint.write_bytes(b"the last one")
    queue.stop(run)
    status = ended(run)
    assert (status.state, status.error.key) == ("failed", "runs.cannot_write")
    assert status.resumable and run.checkpoint.read_bytes() == b"the last one"
    assert not list(run.folder.glob("*.partial"))


@posix_only
def test_a_run_outlives_its_starter_and_ctrl_c_keeps_what_was_learned(tmp_path, capsys):
    def command(*words):
        line = [sys.executable, "-m", "viz_transformer", *words]
        return subprocess.Popen(line, stdout=subprocess.PIPE, text=True, process_group=0)

    data = tmp_path / "评论.csv"
    rows = "".join(f"{word}{n};{word}\r\n" for n in range(20) for word in ("好", "差"))
    data.write_bytes(f"文本;标签\r\n{rows}".encode("gbk"))
    options = ["--encoding", "gbk", "--model", "tiny", "--steps", str(ENDLESS)]
    with command("train", "--data", str(data), *options) as starter:
        until((runs_folder() / "评论" / "status.json").exists)
        os.killpg(starter.pid, signal.SIGKILL)
    run = find_run("评论")
    worker = training(run)
    assert main(["runs"]) == 0 and "评论  |  Step " in capsys.readouterr().out
    worker.terminate()
    step = ended(run).step
    with command("runs", "resume", "评论") as follower:
        follower.stdout.readline()
        training(run, past=step)
        os.killpg(follower.pid, signal.SIGINT)
        said = follower.stdout.read()
    assert follower.returncode == 0 and "Stopped at step" in said and "(untrained) before" in said
    assert vt.load("评论").predict(["好7"])[0] in "好差"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["train"], "Give either --data"),
        (["train", "nonsense"], "neither a recipe file"),
        (["train", "dates", "--name", "zh-en"], "never overwritten"),
        (["train", "dates", "--steps", "0"], "steps must be"),
        (["train", "dates", "--model", "zh-ne"], "zh-en"),
        (["train", "--data", "missing.csv"], "Cannot read missing.csv"),
        (["runs", "delete", ".."], "no run called"),
        (["runs", "stop"], "Name the run"),
    ],
)
def test_a_mistake_is_one_line_and_starts_nothing(words, cause, capsys):
    assert main(words) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line and not list(runs_folder().glob("*/run.json"))


def test_a_recipes_held_out_texts_are_not_trained_on(tmp_path, monkeypatch, capsys):
    files = {
        "mine.toml": '[data]\ntrain = ["a.csv"]\ndev = ["b.csv"]\n[settings]\nsteps = 9',
        "a.csv": "text,label\ngood,yes\nbad,no",
        "b.csv": "text,label\nGood!,yes\ndull,no",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(queue, "launch", lambda run: None)
    assert main(["train", "mine.toml", "--seed", "3", "--detach"]) == 0
    run = find_run("mine")
    assert [example.text for example in run.data().dev] == ["dull"]
    assert (run.config.settings.steps, run.config.settings.seed) == (9, 3)
    assert "left out: 1" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("lora", [[], ["--lora"]])
def test_a_fine_tuned_hub_model_opens_in_plain_transformers(lora, hub_model):
    import transformers

    base = "distilbert/distilbert-base-uncased"
    hub_model(base)
    assert main(["train", "sentiment", "--model", base, "--steps", "20", *lora]) == 0
    run, texts = find_run("sentiment"), ["The soup was delicious.", "The film was awful."]
    plain = transformers.pipeline("text-classification", str(run.model))
    assert [answer["label"] for answer in plain(texts)] == ["positive", "negative"]
    assert vt.load("sentiment").predict(texts) == ["positive", "negative"]
    assert run.status().untrained_head and len(run.history().snapshots) > 10


def test_a_waiting_worker_has_not_imported_torch():
    program = f"import sys, {queue.WORKER}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
