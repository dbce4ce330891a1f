"""How much a run slows the Attention page, and how long the dates task takes.

    python benchmarks/while_training.py

A time is the server's answer for a text that it has not seen: the model, the pictures and the
reply. The browser is left out. Idle and busy turns alternate, with the same texts' lengths, and
the worker is suspended for the idle ones, so that both meet the same drift of the machine.
"""

import argparse
import os
import random
import signal
import tempfile
import time
from dataclasses import replace
from statistics import median, quantiles

from viz_transformer.data.builtin import DATASETS
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.dataset import Dataset
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.settings import Settings
from viz_transformer.ui.context import PageRequest
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState

BERT = "google-bert/bert-base-uncased"
PAGES = {"zh-en": ("我你他在看书猫狗喜欢昨天", "", 10), BERT: ("abcdefgh", " ", 62)}
TURNS = 4
THINKING_SECONDS = 0.15  # nobody asks again the moment that an answer comes


def start(task: str, settings: Settings) -> Run:
    dataset = Dataset.from_builtin(DATASETS[task])
    return queue.submit(task, dataset.run_config(settings), dataset.data)


def wait_for(run: Run, state: str) -> None:
    while (status := run.status()).state != state:
        if not status.active:
            raise SystemExit(f"{run.name} ended as {status.state}: {status.error}")
        time.sleep(0.2)


def page_times(server: ServerState, model: str, count: int) -> list[float]:
    pieces, space, length = PAGES[model]
    times = []
    for _ in range(count):
        request = PageRequest(
            {"model": model, "text": space.join(random.choices(pieces, k=length))}
        )
        began = time.perf_counter()
        reply = handle_request(server, request, is_owner=True)
        times.append(1000 * (time.perf_counter() - began))
        if not reply["drawn"]:
            raise SystemExit(f"the page drew nothing for {model}")
        time.sleep(THINKING_SECONDS)
    return times


def slowdown(server: ServerState, model: str, run: Run, count: int) -> str:
    worker = run.worker(run.status())
    assert worker is not None
    page_times(server, model, 3)
    idle, busy = [], []
    for _ in range(TURNS):
        worker.suspend()
        idle += page_times(server, model, count)
        worker.resume()
        busy += page_times(server, model, count)
    cells = [f"{median(t):.0f} / {quantiles(t, n=10)[-1]:.0f} ms" for t in (idle, busy)]
    return " | ".join([*cells, f"{median(busy) / median(idle):.2f}×"])


def time_pages(models: list[str], count: int) -> None:
    server = ServerState(Access(public=False))
    for model in models:
        server.models.get(model)
    print("| In training | Page's model | Idle, median / 90th percentile | Busy | Ratio |")
    print("| --- | --- | --- | --- | --- |")
    trainings = [("dates", DATASETS["dates"].settings)] + [("sentiment", Settings(BERT))] * (
        BERT in models
    )
    for task, settings in trainings:
        run = start(task, replace(settings, steps=1_000_000))
        try:
            wait_for(run, "training")
            for model in models:
                names = [name.rpartition("/")[2] for name in (settings.model, model)]
                print(
                    f"| {' | '.join(names)} | {slowdown(server, model, run, count)} |", flush=True
                )
        finally:
            queue.delete(run)


def time_dates() -> None:
    began = time.perf_counter()
    run = start("dates", DATASETS["dates"].settings)
    wait_for(run, "finished")
    seconds, history = time.perf_counter() - began, run.history()
    assert history.after is not None
    exact = history.after.metrics["exact_match"]
    print("\n| Task | Steps | From the click to the end | Exact match | Unseen dates |")
    print("| --- | --- | --- | --- | --- |")
    examples = history.validation_size
    print(f"| dates | {history.after.step} | {seconds:.0f} s | {exact:.1f}% | {examples} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--no-hub", action="store_true", help="leave BERT out")
    parser.add_argument("--no-dates", action="store_true", help="only time the page")
    parser.add_argument("--requests", type=int, default=8, help="in each turn")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no endless run is left
    with tempfile.TemporaryDirectory() as home:
        os.environ["VIZ_TRANSFORMER_HOME"] = home  # a queue of its own
        time_pages(["zh-en"] if arguments.no_hub else list(PAGES), arguments.requests)
        if not arguments.no_dates:
            time_dates()


if __name__ == "__main__":
    main()
