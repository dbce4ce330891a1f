"""Runs that take a moment, and ways to watch them."""

import time
from dataclasses import replace
from functools import partial

import torch

from viz_transformer.training.examples import Pair
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.orders import Dataset
from viz_transformer.training.runs.records import Status
from viz_transformer.training.runs.storage import write_json
from viz_transformer.training.runs.training_job import TrainingJob
from viz_transformer.training.settings import Settings
from viz_transformer.training.shrinking.jobs import COURSES
from viz_transformer.training.splitting import hold_out

PATIENCE_SECONDS = 300
ENDLESS = 1_000_000
REVERSALS = [Pair(str(number), str(number)[::-1]) for number in range(1000, 1400, 7)]
NETWORK = {"layers": 1, "d_model": 16, "heads": 2, "d_ff": 32}


def ordered(steps, examples=REVERSALS, **changes):
    material = Dataset(hold_out(examples), "test data")
    settings = Settings("tiny", steps=steps, batch_size=8, network=NETWORK)
    return replace(material.order(replace(settings, **changes)), device="cpu"), material.data


def submitted(name, steps, **changes):
    return queue.submit(name, *ordered(steps, **changes))


def worked_here(run, stop_at=ENDLESS):
    """What a worker does, without the seconds that a new process needs to import torch."""
    status, course = run.read("status.json", Status()), None

    def report(state):
        status.state = state
        write_json(run.folder / "status.json", status)

    def is_asked_to_stop():
        return course and (course.trainer.step if run.trains else status.step) >= stop_at

    wish, threads = run.shrinking, torch.get_num_threads()
    try:
        make = partial(COURSES[wish.method], wish) if wish else TrainingJob
        course = make(run, status, report, is_asked_to_stop)
        report(course.follow())
    finally:
        torch.set_num_threads(threads)
    return run


def finished(name, steps=6, examples=REVERSALS, visitor="", **changes):
    order, data = ordered(steps, examples, **changes)
    return worked_here(Run.create(name, replace(order, visitor=visitor), data))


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
