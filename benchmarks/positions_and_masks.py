"""Times each control of the Positions and Masks pages, from the change to the painted frame.

    python benchmarks/positions_and_masks.py [--model gpt2] [--repeats 5]

Every repeat uses a new value, so no cache answers it. The last column is the floor or peer: the
bare `model.trace` for a control that runs the model, and for a heatmap the usual way to make
one, `go.Figure(go.Heatmap(...)).to_json()`, which has not yet sent or drawn anything.
"""

import argparse
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import plotly.graph_objects as go
from playwright.sync_api import Page, sync_playwright

from viz_transformer.models.experiments.positions import LONGEST, sinusoidal_scheme
from viz_transformer.ui.launch import launch
from viz_transformer.ui.pages.masks import patterns
from viz_transformer.ui.pages.positions.schemes import WIDEST
from viz_transformer.ui.screen import answer
from viz_transformer.ui.visit import Request, Server, Visit

Address = dict[str, object]

GO = """async (address) => {
    const began = performance.now(), root = document.querySelector("#vt");
    history.pushState(null, "", `?${new URLSearchParams(address)}`);
    dispatchEvent(new Event("popstate"));
    while (root.ariaBusy !== "false") await new Promise((done) => setTimeout(done));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    if (root.querySelector(".problem")) throw new Error(root.querySelector(".problem").innerText);
    return performance.now() - began;
}"""


@dataclass(frozen=True)
class Case:
    control: str
    size: str
    address: Address
    change: Callable[[int], Address]  # the nth new value
    floor: Callable[[], object] | None = None


def counting(name: str, first: int, step: int = 1) -> Callable[[int], Address]:
    return lambda n: {name: first + step * n}


def plain_heatmap(length: int, width: int) -> str:
    return go.Figure(go.Heatmap(z=sinusoidal_scheme(length, width).table)).to_json()


def formula_cases() -> Iterator[Case]:
    for length, width in ((50, 64), (LONGEST, WIDEST)):
        size, address = (
            f"{length} × {width}",
            {"page": "positions", "length": length, "width": width},
        )
        shorter, peer = counting("length", length, -1), partial(plain_heatmap, length, width)
        yield Case("Encoding: length", size, address, shorter, peer)
        yield Case("Encoding: width", size, address, counting("width", width, -2), peer)
        yield Case("Encoding: base", size, address, counting("base", 1000), peer)
        yield Case("Encoding: waves", size, address, counting("chosen", 0))
        yield Case("Similarity: length", size, address | {"view": "similarity"}, shorter)
        yield Case("Compare: length", size, address | {"view": "compare"}, shorter)
    for length in (12, patterns.LONGEST):
        address = {"page": "masks", "view": "patterns", "length": length}
        yield Case("Patterns: length", str(length), address, counting("length", length, -1))
        yield Case("Patterns: reach", str(length), address, counting("reach", 0))


def model_cases(server: Server, name: str) -> Iterator[Case]:
    visit = Visit(server, Request({"model": name}), True)
    model, short = visit.model(), visit.text
    copies = (min(256, model.info.max_length - 32) - 2) // len(model.read(short))
    for text in (short, " ".join([short] * copies)):
        size, bare = f"{len(model.read(text))} tokens", partial(model.trace, text)

        def at(page: str, view: str, text: str = text) -> Address:
            return {"page": page, "view": view, "model": name, "text": text}

        yield Case("Shuffle: again", size, at("positions", "shuffle"), counting("seed", 0), bare)
        yield Case("Batch: head", size, at("masks", "batch"), lambda n: {"head": n % 2})
        yield Case(
            "Paint: stroke", size, at("masks", "paint"), lambda n: {"strokes": f"{n}.0"}, bare
        )
        if "encoder" in model.info.stacks:
            yield Case("Padding: amount", size, at("masks", "padding"), counting("pads", 8), bare)
        if "decoder" in model.info.stacks:
            yield Case("Look-ahead: token", size, at("masks", "future"), counting("edit", 1), bare)


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def measure(case: Case, page: Page, server: Server, repeats: int) -> list[str]:
    """`server` is not the browser's, so that neither finds the other's results."""
    whole, python, floor = [], [], []
    for n in range(repeats + 1):
        address = {name: str(value) for name, value in (case.address | case.change(n)).items()}
        python.append(milliseconds(partial(answer, server, Request(address), True)))
        whole.append(page.evaluate(GO, address))
        floor.append(milliseconds(case.floor) if case.floor else 0)
    medians = [statistics.median(times[1:]) for times in (whole, python, floor)]
    return [case.control, case.size, *(f"{value:.0f}" if value else "" for value in medians)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="zh-en")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 6))
    options = parser.parse_args()
    app, served = launch(host="127.0.0.1")
    server = Server(served.access, models=served.models)
    print("| Control | Size | On screen (ms) | Of which Python (ms) | Floor or peer (ms) |")
    print("| --- | --- | ---: | ---: | ---: |")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(app.local_url)
        page.wait_for_selector('#vt[aria-busy="false"]')
        for case in (*formula_cases(), *model_cases(server, options.model)):
            print("|", " | ".join(measure(case, page, server, options.repeats)), "|", flush=True)
    app.close(verbose=False)


if __name__ == "__main__":
    main()
