"""Evaluating a whole file: its time beside the bare batched model call, and its memory.

    python benchmarks/whole_file.py time intent-zh massive-zh/test.jsonl --page
    python benchmarks/whole_file.py memory intent-zh massive-zh/train.jsonl

The bare call tokenizes the texts, and runs the network on padded batches of 2,048 tokens, sorted by
length. A translator's is `predict`, which computes no loss and no score. Head scores stand beside
`rank_heads` on a trace of each text, for one score. The page is timed from choosing the file until
the table is on screen.

Memory is the peak resident size of a new process, above what it held once the model had run on
four rows. The rows are spread evenly over the file.
"""

import argparse
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import psutil
import torch
from harness import OURS, chromium, serving, timed_page

import viz_transformer as vt
from viz_transformer.decoding.stepper import padded
from viz_transformer.explain.report_data import eval_set
from viz_transformer.training.evaluation import TOKENS_PER_BATCH, evenly_spaced

HEAD_ROWS = 200


@torch.inference_mode()
def bare(model: Any, texts: Sequence[str]) -> None:
    if model.task.is_seq2seq:
        model.predict(texts)
        return
    waiting = sorted((each.ids.tolist() for each in model.processor.encode_batch(texts)), key=len)
    while waiting:
        size = max(1, TOKENS_PER_BATCH // len(waiting[-1]))
        ids = padded(waiting[-size:], model.processor.pad_id, model.device)
        model.backend.forward(ids, ids != model.processor.pad_id).softmax(-1)
        del waiting[-size:]


def compare(
    name: str, ours: Callable[[], object], other: Callable[[], object], repeats: int
) -> None:
    seconds: list[list[float]] = [[], []]
    for _ in range(repeats):
        for work, taken in zip((ours, other), seconds, strict=True):
            began = time.perf_counter()
            work()
            taken.append(time.perf_counter() - began)
    first, second = map(statistics.median, seconds)
    print(f"{name}: {first:.2f} s against {second:.2f} s, {first / second:.2f}×", flush=True)


def measure_time(arguments: argparse.Namespace) -> None:
    model = vt.load(arguments.model, device="cpu")
    examples = eval_set(model, arguments.data).examples
    texts, few = [each.text for each in examples], evenly_spaced(examples, HEAD_ROWS)
    model.evaluate(few[:4])
    compare(
        f"evaluate, {len(texts):,} rows",
        lambda: model.evaluate(arguments.data),
        lambda: bare(model, texts),
        arguments.repeats,
    )
    traces = (model.trace(each.text, target=getattr(each, "target", None)) for each in few)
    compare(
        f"all head scores, {len(few)} rows",
        lambda: model.score_heads(few),
        lambda: vt.rank_heads(traces, "previous"),
        1,
    )
    if arguments.page:
        time_page(arguments.model, arguments.data)


def time_page(model: str, data: Path) -> None:
    with serving(OURS) as server, chromium() as browser:
        page = timed_page(browser)
        page.goto(f"{server.url}?page=explain&view=file&model={model}")
        page.wait_for_selector(".opens")
        began = time.perf_counter()
        page.set_input_files(".upload input", data)
        page.wait_for_selector(f'.titles:has-text("{data.name}")')
        shown = time.perf_counter()
        page.locator(".sorts").nth(1).click()
        page.wait_for_selector(".sorts.ascending")
        print(f"page: {shown - began:.2f} s, and {time.perf_counter() - shown:.2f} s to sort")


def measure_memory(arguments: argparse.Namespace) -> None:
    if not arguments.rows:
        for rows in (100, 10_000):
            subprocess.run([sys.executable, *sys.argv, "--rows", str(rows)], check=True)
        return
    model, process = vt.load(arguments.model, device="cpu"), psutil.Process()
    every = eval_set(model, arguments.data).examples
    examples = evenly_spaced(every, arguments.rows)
    work = model.score_heads if arguments.heads else model.evaluate
    work(examples[:4])
    before = peak = process.memory_info().rss
    thread = threading.Thread(target=work, args=(examples,))
    thread.start()
    while thread.is_alive():
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.002)
    print(f"{len(examples):,} rows: {(peak - before) / 1e6:.0f} MB above {before / 1e6:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["time", "memory"])
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--page", action="store_true", help="time the page too")
    parser.add_argument("--heads", action="store_true", help="the memory of the head scores")
    parser.add_argument("--rows", type=int, help="the memory for only this many")
    given = parser.parse_args()
    (measure_time if given.what == "time" else measure_memory)(given)
