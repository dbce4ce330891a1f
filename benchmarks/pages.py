"""Every page's response in Chromium, beside its bare model call and an empty Gradio round trip.

    python benchmarks/pages.py [--models zh-en gpt2] [--repeats 5] [--only masks]

Times run from a key until the browser has the whole reply, and until the frame is painted. The
round trip is a textbox that is sent to an empty function, timed in both ways too. Each repeat
brings a new text or value, so no cache answers it. The texts are the model's first example, and ten
times that, with the words in random order. The bare call is the network's own forward pass, for a
translator `predict`, and on the Decoding page `decode`.
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

import torch
from harness import FLOOR, OURS, chromium, serving, timed_page
from playwright.sync_api import Page

import viz_transformer as vt
from viz_transformer.models import catalog
from viz_transformer.models.base import Model

Address = dict[str, object]
MODELS = ["zh-en", "intent-zh", "bert-base-uncased", "gpt2"]

# Each gets a new text.
WITH_MODEL: dict[str, Address] = {
    "Attention": {},
    "Step by step": {"page": "steps", "step": "scores"},
    "Step by step, logit lens": {"page": "steps", "step": "lens"},
    "Explain, layers": {"page": "explain", "view": "layers"},
    "Positions, shuffle": {"page": "positions", "view": "shuffle"},
    "Masks, batch": {"page": "masks", "view": "batch"},
    "Masks, paint": {"page": "masks", "view": "paint"},
    "Masks, padding": {"page": "masks", "view": "padding"},
    "Masks, causal": {"page": "masks", "view": "future"},
    "Decoding": {"page": "decoding"},
}
# An experiment shows what several runs give. Its ratio is also taken against that many bare calls.
RUNS = {"Positions, shuffle": 4, "Masks, padding": 7, "Masks, causal": 4}
# The address of the nth repeat.
WITHOUT_MODEL: dict[str, Callable[[int], Address]] = {
    "Attention, another head": lambda n: {"layer": n % 3, "head": n % 4},
    "Step by step, another head": lambda n: {"page": "steps", "step": "scores", "head": n % 4},
    "Step by step, blackboard": lambda n: {"page": "steps", "example": "blackboard", "seed": n},
    "Positions, 50 × 64": lambda n: {"page": "positions", "length": 50 - n},
    "Positions, 1024 × 512": lambda n: {"page": "positions", "length": 1024 - n, "width": 512},
    "Positions, compare": lambda n: {"page": "positions", "view": "compare", "length": 50 - n},
    "Masks, patterns of 256": lambda n: {"page": "masks", "view": "patterns", "length": 256 - n},
    "Train": lambda n: {"page": "train", "lang": ("en", "zh")[n % 2]},
    "Efficiency": lambda n: {"page": "efficiency", "lang": ("en", "zh")[n % 2]},
    "Lessons": lambda n: {"page": "lessons", "lang": ("en", "zh")[n % 2]},
}


Times = list[float]  # seconds until the reply, and until it is painted


@dataclass(frozen=True)
class Row:
    page: str
    input: str
    ours: Times
    bare: float = 0.0


def stopwatch(page: Page) -> Times:
    return page.evaluate("elapsed.then((painted) => [replied(), painted])")


def medians(times: list[Times]) -> Times:
    """Without the first, which may load a model or a painter."""
    return [median(column) for column in zip(*times[1:], strict=True)]


def round_trip(page: Page, repeats: int) -> Times:
    times = []
    page.get_by_role("textbox").click()
    for _ in range(repeats):
        page.evaluate("timeTextbox()")
        page.keyboard.press("Enter")
        times.append(stopwatch(page))
    return medians(times)


def response(page: Page, address: Address) -> Times:
    page.evaluate("address => timeAddress(address)", address)
    page.keyboard.press("F9")
    times = stopwatch(page)
    if page.locator(".problem").count():
        raise SystemExit(f"{address}: {page.locator('.problem').inner_text()}")
    return times


def new_texts(model: Model, copies: int) -> Iterator[str]:
    example = catalog.examples_for(model.info.name, model.info.task)[0].text
    space = " " if " " in example else ""
    words = (example.split() if space else list(example)) * copies
    while (
        len(model.tokenize(space.join(words[:20]))) * len(words) / 20 > model.info.max_length - 40
    ):
        words.pop()
    while True:
        yield space.join(random.sample(words, len(words)))


@torch.inference_mode()
def bare_seconds(model: Model, text: str, decodes: bool = False) -> float:
    began = time.perf_counter()
    if decodes:
        model.decode(text)
    elif model.info.task == "translation":
        model.predict([text])
    else:
        model.network(torch.tensor([[token.id for token in model.tokenize(text)]]))
    return time.perf_counter() - began


def model_rows(page: Page, name: str, pages: list[str], repeats: int) -> Iterator[Row]:
    model = vt.load(name)
    for copies in (1, 10):
        texts = new_texts(model, copies)
        for label in pages:
            decodes = label == "Decoding"
            if decodes and not model.task.generates:
                continue
            ours, bare = [], []
            for _, text in zip(range(repeats + 1), texts, strict=False):
                ours.append(response(page, {**WITH_MODEL[label], "model": name, "text": text}))
                bare.append(bare_seconds(model, text, decodes))
            if page.locator("[data-figure]").count():  # else it does not apply to this model
                size = f"{name}, {len(model.tokenize(text))} tokens"
                yield Row(label, size, medians(ours), median(bare[1:]))


def rows(page: Page, models: list[str], only: str, repeats: int) -> Iterator[Row]:
    for label, address in WITHOUT_MODEL.items():
        if only in label.lower():
            times = [response(page, address(n)) for n in range(repeats + 1)]
            yield Row(label, "", medians(times))
    pages = [label for label in WITH_MODEL if only in label.lower()]
    for name in models:
        yield from model_rows(page, name, pages, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", default=MODELS)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="", help="pages whose name holds this")
    arguments = parser.parse_args()
    with chromium() as browser:
        page = timed_page(browser)
        with serving(FLOOR) as floor:
            page.goto(floor.url)
            empty = round_trip(page, 21)
        print(f"An empty round trip: {1000 * empty[0]:.0f} ms, painted {1000 * empty[1]:.0f} ms.")
        print("In brackets, the time ÷ (2 × bare call + round trip).\n")
        print("| Page | Input | Bare call, ms | Reply, ms | Painted, ms | Reply, all runs |")
        print("| --- | --- | ---: | ---: | ---: | ---: |")
        with serving(OURS) as served:
            page.goto(served.url)
            page.wait_for_selector("#vt[data-drawn]")
            for row in rows(page, arguments.models, arguments.only.lower(), arguments.repeats):
                cells = [row.page, row.input, f"{1000 * row.bare:.0f}"] + [
                    f"{1000 * ours:.0f} ({ours / (2 * row.bare + trip):.2f})"
                    for ours, trip in zip(row.ours, empty, strict=True)
                ]
                runs = RUNS.get(row.page, 1)
                cells.append(f"{row.ours[0] / (2 * runs * row.bare + empty[0]):.2f}" * (runs > 1))
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
