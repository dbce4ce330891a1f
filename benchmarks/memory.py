"""Peak memory and time of one long trace, beside transformers alone.

    python benchmarks/memory.py [--model gpt2] [--tokens 1024]

Each way runs in a process of its own. Memory is the peak resident size, from loading to the last
run, above the size that the process had once its libraries were imported.
"""

import argparse
import multiprocessing
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import Any

import psutil
import torch
import transformers

import viz_transformer as vt
from viz_transformer.models.loading import download

RUNS = 5
WAYS = {
    "ours": "viz-transformer, `trace`",
    "eager": "transformers, `output_attentions=True`",
    "sdpa": "transformers, forward pass alone (no weights)",
}


def prepare(way: str, name: str, text: str) -> Callable[[], Any]:
    if way == "ours":
        model = vt.load(name, device="cpu")
        return lambda: model.trace(text)
    folder = download(name)
    architecture = getattr(
        transformers, transformers.AutoConfig.from_pretrained(folder).architectures[0]
    )
    network = architecture.from_pretrained(folder, attn_implementation=way, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return lambda: network(**tokenizer(text, return_tensors="pt"), output_attentions=way == "eager")


def measure(way: str, name: str, text: str) -> tuple[int, float]:
    """(peak bytes, median seconds)"""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    process, finished = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not finished.wait(0.005):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    run, seconds = prepare(way, name, text), []
    for _ in range(RUNS):
        start = time.perf_counter()
        with torch.inference_mode():
            run()
        seconds.append(time.perf_counter() - start)
    finished.set()
    return max(sizes) - sizes[0], median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="gpt2", help="an encoder or a decoder, not both")
    parser.add_argument("--tokens", type=int, default=1024)
    arguments = parser.parse_args()
    model = vt.load(arguments.model, device="cpu")
    text = "a" + " word" * (arguments.tokens - len(model.tokenize("a")))
    floor = model.info.nbytes + model.trace(text).nbytes
    print(
        f"{model.info.name}, {len(model.tokenize(text))} tokens, {torch.get_num_threads()} threads."
    )
    print(f"The weights and the attention are {floor / 1e6:,.0f} MB together.\n")
    print("| | peak memory | × weights and attention | time |\n| --- | --- | --- | --- |")
    for way, title in WAYS.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            peak, seconds = pool.submit(measure, way, arguments.model, text).result()
        print(f"| {title} | {peak / 1e6:,.0f} MB | {peak / floor:.2f} | {seconds:.2f} s |")


if __name__ == "__main__":
    main()
