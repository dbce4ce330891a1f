"""Activation patching and direct logit attribution on GPT-2, beside TransformerLens.

    python -m venv /tmp/lens && /tmp/lens/bin/pip install transformer-lens
    python benchmarks/patching.py /tmp/lens/bin/python [--only heads residual] [--page]

TransformerLens pins its own libraries, so it runs as patching_peer.py in an environment of its own.
The two take turns. Both times run from the two texts to the scores, with the model loaded, and the
last column is the largest difference between the scores. `--page` also times the Heads tab in
Chromium, from a key until both its pictures are painted, with other names in each repeat.
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
from harness import OURS, chromium, serving, timed_page

import viz_transformer as vt
from viz_transformer.models.base import Model

MODEL = "openai-community/gpt2"
WORK = ("heads", "residual", "attention", "mlp", "contributions")
TEXT = "<|endoftext|>When John and {name} went to the shops, {giver} gave the bag to"
NAMES = ("Mary", "Anna", "Kate", "Lucy", "Emma", "Sarah", "Alice", "Laura")  # one token each


def case(name: str = NAMES[0]) -> dict[str, str]:
    clean, corrupt = (TEXT.format(name=name, giver=giver) for giver in ("John", name))
    return {"clean": clean, "corrupt": corrupt, "answer": f" {name}", "against": " John"}


def ours(
    model: Model, work: str, clean: str, corrupt: str, **names: str
) -> tuple[float, np.ndarray]:
    began = time.perf_counter()
    if work == "contributions":
        scores = model.contributions(clean, **names).heads
    else:
        scores = model.patch(clean, corrupt, over=work, **names).scores
    return time.perf_counter() - began, scores


def against_peer(python: str, works: list[str], repeats: int) -> Iterator[str]:
    command = [python, str(Path(__file__).with_name("patching_peer.py")), MODEL]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env=os.environ | {"TQDM_DISABLE": "1"}, **pipes) as peer:

        def theirs(work: str) -> tuple[float, list[list[float]]]:
            print(json.dumps({"work": work, **case()}), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        model, version = vt.load(MODEL, device="cpu"), json.loads(peer.stdout.readline())
        theirs("contributions")  # the first pass of each is slower
        ours(model, "heads", **case())
        yield f"| Work | Ours | TransformerLens {version} | Ratio | Largest difference |"
        yield "| --- | ---: | ---: | ---: | ---: |"
        for work in works:
            turns = [(*ours(model, work, **case()), *theirs(work)) for _ in range(repeats)]
            own, other = (median(turn[side] for turn in turns) for side in (0, 2))
            gap = np.abs(turns[0][1] - turns[0][3]).max()
            yield f"| {work} | {own:.2f} s | {other:.2f} s | {other / own:.1f}× | {gap:.0e} |"


def page_seconds(repeats: int) -> float:
    with serving(OURS) as served, chromium() as browser:
        page, times = timed_page(browser), []
        page.goto(served.url)
        page.wait_for_selector("#vt[data-drawn]")
        for name in NAMES[: repeats + 1]:
            given = case(name)
            address = {
                "page": "explain",
                "view": "heads",
                "model": MODEL,
                "text": given.pop("clean"),
            }
            page.evaluate("address => timeAddress(address)", address | given)
            page.keyboard.press("F9")
            times.append(page.evaluate("elapsed"))
            page.wait_for_selector('[data-figure="patching"]')
        return median(times[1:])  # the first loads the model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="of an environment that has transformer-lens")
    parser.add_argument("--only", nargs="+", choices=WORK, default=WORK)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--page", action="store_true")
    options = parser.parse_args()
    for line in against_peer(options.python, options.only, options.repeats):
        print(line, flush=True)
    if options.page:
        print(f"\nThe Heads tab, with both pictures: {page_seconds(options.repeats):.2f} s")


if __name__ == "__main__":
    main()
