"""Runs that take a moment, and ways to watch them."""

import time
from dataclasses import replace

import torch

from viz_transformer.training.examples import Pair
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import RunStatus
from viz_transformer.training.settings import Settings
from viz_transformer.training.splitting import hold_out

PATIENCE_SECONDS = 300
ENDLESS = 1_000_000
REVERSALS = [Pair(str(number), str(number)[::-1]) for number in range(1000, 1400, 7)]
NETWORK = {"layers": 1, "d_model": 16, "heads": 2, "d_ff": 32}


def configured(steps, examples=REVERSALS, **changes):
    dataset = Dataset(hold_out(examples), "test data")
    settings = Settings("tiny", steps=steps, batch_size=8, network=NETWORK)
    return replace(dataset.run_config(replace(settings, **changes)), device="cpu"), dataset.data


def submitted(name, steps, **changes):
    return queue.submit(name, *configured(steps, **changes))


def worked_here(run, stop_at=ENDLESS):
    """What a worker does, without the seconds that a new process needs to import torch."""
    status, job, threads = run.read("status.json", RunStatus()), None, torch.get_num_threads()

    def stop_requested():
        return job and (job.trainer.step if run.kind.trains else status.step) >= stop_at

    try:
        job = run.kind.job_class()(run, status, stop_requested)
        run.set_state(status, job.execute())
    finally:
        torch.set_num_threads(threads)
    return run


def finished(name, steps=6, examples=REVERSALS, visitor="", **changes):
    config, data = configured(steps, examples, **changes)
    return worked_here(Run.create(name, replace(config, visitor=visitor), data))


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def ended(run):
    until(lambda: not run.status().active)
    return run.status()


def weights(run):
    return (run.model / "model.safetensors").read_bytes()
