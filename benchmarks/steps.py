"""Times each control of the Step by step page, from the key or click to the painted frame.

    python benchmarks/steps.py [--models zh-en gpt2] [--repeats 3]

Each model gets its first example, and that example repeated up to the model's limit or 512 tokens.
The floor for a control that runs the model is a bare `model.trace`, which keeps only the weights.
"""

import argparse
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Page, sync_playwright

from viz_transformer.models.base import Model
from viz_transformer.ui.launch import launch
from viz_transformer.ui.visit import Request, Visit

LONGEST = 512
Action = Callable[[Page, int], None]  # the second argument counts the repeats


def click_score(page: Page, repeat: int) -> None:
    canvas = page.locator('[data-figure="scores"] canvas').last
    box = canvas.bounding_box()
    assert box
    canvas.click(position={"x": box["width"] * (0.5 + repeat / 20), "y": box["height"] * 0.6})


def choose_head(page: Page, repeat: int) -> None:
    control = page.locator('[data-name="head"]')
    if control.locator("select").count():
        control.locator("select").press("ArrowDown")
    else:
        control.locator("button").nth((repeat + 1) % 4).click()


def typing(selector: str, value: Callable[[int], str], key: str) -> Action:
    def act(page: Page, repeat: int) -> None:
        page.locator(selector).fill(value(repeat))
        page.locator(selector).press(key)

    return act


def pressing(selector: str, key: str) -> Action:
    return lambda page, _: page.locator(selector).press(key)


def model_controls(text: str, repeats: int) -> Iterator[tuple[str, str, Action, int]]:
    """(control, the step that it is on, action, repeats)"""
    new_text = typing('[data-name="text"] textarea', lambda n: f"{n}{text}", "Enter")
    yield "New text", "scores", new_text, repeats
    yield "Remove √d_k", "scale", lambda page, _: page.click('[data-name="unscaled"] input'), 1
    yield "Next, through a layer", "tokens", pressing("body", "ArrowRight"), 12
    yield "Head", "scores", choose_head, repeats
    yield "Choose a score", "scores", click_score, repeats
    yield "Smoothing", "loss", pressing('[data-name="smoothing"] input', "ArrowRight"), repeats


def board_controls(repeats: int) -> Iterator[tuple[str, str, Action, int]]:
    yield "New example", "qkv", lambda page, _: page.locator(".board > .button").click(), repeats
    yield "Edit a number", "qkv", pressing('[aria-label="W_Q 0 0"]', "ArrowUp"), repeats


def measure(page: Page, address: str, action: Action, repeats: int, runs: list[int]) -> str:
    page.goto(address)
    page.wait_for_selector("#vt[data-drawn]")
    runs.clear()
    times = []
    for repeat in range(repeats):
        page.evaluate("timeOurs()")
        action(page, repeat)
        times.append(1000 * page.evaluate("elapsed"))
    return f"{statistics.median(times):.0f} | {max(times):.0f} | {'yes' if runs else 'no'}"


def bare_trace(model: Model, text: str) -> str:
    began = time.perf_counter()
    model.trace(text)
    return f"{1000 * (time.perf_counter() - began):.0f}"


def time_model(page: Page, url: str, visit: Visit, repeats: int) -> None:
    model, short, runs = visit.model(), visit.text, []
    first_module = next(m for m in model.network.modules() if hasattr(m, "num_embeddings"))
    first_module.register_forward_pre_hook(lambda *_: runs.append(1))
    copies = (min(LONGEST, model.info.max_length) - 4) // len(model.read(short))
    for text in (short, " ".join([short] * copies)):
        size = f"{model.info.name}, {len(model.read(text))} tokens"
        for control, step, action, count in model_controls(text, repeats):
            query = {"page": "steps", "model": visit.model_name, "text": text, "step": step}
            timing = measure(page, f"{url}?{urlencode(query)}", action, count, runs)
            floor = bare_trace(model, text) if runs else ""
            print(f"| {control} | {size} | {timing} | {floor} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["zh-en", "gpt2"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    app, server = launch(host="127.0.0.1")
    print("| Control | Input | Median, ms | Slowest, ms | Runs the model | Bare trace, ms |")
    print("| --- | --- | ---: | ---: | --- | ---: |")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(120_000)
        page.add_init_script(path=Path(__file__).with_name("stopwatch.js"))
        for name in arguments.models:
            visit = Visit(server, Request({"model": name}), is_owner=True)
            time_model(page, app.local_url, visit, arguments.repeats)
        for control, step, action, count in board_controls(arguments.repeats):
            address = f"{app.local_url}?page=steps&example=blackboard&step={step}"
            timing = measure(page, address, action, count, []).removesuffix("no")
            print(f"| {control} | blackboard | {timing}its own | |")
    app.close(verbose=False)


if __name__ == "__main__":
    main()
