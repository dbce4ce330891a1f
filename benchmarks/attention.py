"""From pressing Enter to all heads drawn, beside BertViz and CircuitsVis, in Chromium.

    pip install --no-deps circuitsvis && pip install importlib-metadata
    python benchmarks/attention.py

Every time includes the model's forward pass. A peer's is that pass, making its HTML, and drawing
it. BertViz fetches three scripts from a CDN. To keep the network out of its time, run
`npm install requirejs@2.3.6 d3@5.7.0 jquery@2.1.0` and pass `--scripts node_modules`.
"""

import argparse
import itertools
import random
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

import bertviz
import gradio as gr
import plotly.graph_objects as go
import torch
from circuitsvis.utils.render import render_local
from playwright.sync_api import Browser, Page, sync_playwright
from playwright.sync_api import TimeoutError as TooSlow
from transformers import AutoModel, AutoTokenizer

from viz_transformer.ui.app import start_server

MODEL = "google-bert/bert-base-uncased"
WORDS = "the a cat dog river house sees likes under near old small red quickly and but".split()  # noqa: SIM905
PEER_SECONDS = 60
PEER_TOKENS = 128  # at 512, BertViz writes 1.7 GB and never draws
SCRIPTS = {
    "require.min.js": "requirejs/require.js",
    "d3.min.js": "d3/dist/d3.min.js",
    "jquery.min.js": "jquery/dist/jquery.min.js",
}

Attention = tuple[torch.Tensor, ...]


def head_view(attention: Attention, tokens: list[str]) -> str:
    return bertviz.head_view(attention, tokens, html_action="return").data


def model_view(attention: Attention, tokens: list[str]) -> str:
    return bertviz.model_view(attention, tokens, html_action="return").data


def one_layer(attention: Attention, tokens: list[str]) -> str:
    return render_local("AttentionHeads", attention=attention[0][0], tokens=tokens)


# name → (its HTML, the element that exists once it has drawn)
PEERS = {
    "BertViz head view": (head_view, "svg line"),
    "BertViz model view": (model_view, "svg line"),
    "CircuitsVis, one layer": (one_layer, "canvas >> nth=12"),
}


class Bench:
    def __init__(self, browser: Browser, scripts: Path | None) -> None:
        self.browser, self.scripts = browser, scripts
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.network = AutoModel.from_pretrained(MODEL, attn_implementation="eager")

    def new_page(self) -> Page:
        page = self.browser.new_page(viewport={"width": 1366, "height": 768})
        page.add_init_script(path=Path(__file__).with_name("stopwatch.js"))
        return page

    @torch.inference_mode()
    def forward(self, text: str) -> tuple[Attention, list[str]]:
        encoded = self.tokenizer(text, return_tensors="pt")
        return self.network(**encoded, output_attentions=True).attentions, encoded.tokens()

    def peer(self, name: str, text: str) -> float | None:
        """None if it has not drawn within PEER_SECONDS."""
        make_html, drawn = PEERS[name]
        with tempfile.TemporaryDirectory() as folder, closing(self.new_page().context) as context:
            page, file = context.pages[0], Path(folder) / "peer.html"
            if scripts := self.scripts:
                for script, path in SCRIPTS.items():
                    page.route(f"**/{script}", lambda r, _, p=path: r.fulfill(path=scripts / p))
            started = time.perf_counter()
            file.write_text(make_html(*self.forward(text)), encoding="utf-8")
            try:
                page.goto(file.as_uri(), wait_until="commit")
                page.locator(drawn).first.wait_for(state="attached", timeout=1000 * PEER_SECONDS)
            except TooSlow:
                return None
            return time.perf_counter() - started

    def plot_redraw(self, text: str, repeats: int) -> float:
        """The same heatmap, redrawn for another head through gr.Plot."""
        heads = itertools.cycle(enumerate(self.forward(text)[0][0][0].numpy()))

        def next_head() -> go.Figure:
            number, weights = next(heads)
            return go.Figure(go.Heatmap(z=weights), {"title": {"text": f"Head {number}"}})

        with gr.Blocks(analytics_enabled=False) as app:
            gr.Button("Next").click(next_head, outputs=gr.Plot())
        app.launch(quiet=True, prevent_thread_lock=True, server_name="127.0.0.1")
        with closing(app), closing(self.new_page()) as page:
            page.goto(app.local_url)
            press = page.get_by_role("button", name="Next").click
            return repeated(page, "timePlot", press, repeats)


def in_page(page: Page, stopwatch: str, act: Callable[[], None]) -> float:
    page.evaluate(f"{stopwatch}()")
    act()
    return page.evaluate("elapsed")


def fresh_text(tokens: int) -> str:
    """Never the same twice, so that no cache answers."""
    return " ".join(random.choices(WORDS, k=tokens - 2))


def enter(page: Page, text: str) -> tuple[float, int]:
    field = page.locator('[data-name="text"] textarea')
    field.fill(text)
    page.evaluate("bytesReceived()")
    seconds = in_page(page, "timeOurs", lambda: field.press("Enter"))
    return seconds, page.evaluate("bytesReceived()")


def change_head(page: Page, repeats: int, keys: list[str]) -> float:
    page.get_by_role("button", name="Layer 0, head 0", exact=True).click()
    page.mouse.move(0, 0)
    presses = itertools.cycle(keys)
    return repeated(page, "timeOurs", lambda: page.keyboard.press(next(presses)), repeats)


def repeated(page: Page, stopwatch: str, act: Callable[[], None], repeats: int) -> float:
    """At about the pace of someone who looks at each picture. The first time is not counted."""
    times = []
    for _ in range(repeats + 1):
        page.wait_for_timeout(random.uniform(250, 300))
        times.append(in_page(page, stopwatch, act))
    return median(times[1:])


def timed(work: Callable[[str], object], text: str) -> float:
    started = time.perf_counter()
    work(text)
    return time.perf_counter() - started


def measure(bench: Bench, page: Page, tokens: int, repeats: int, peers: bool) -> dict[str, str]:
    forwards, runs = [], []
    for _ in range(repeats + 1):  # in turns, so that a busy moment slows both alike
        forwards.append(timed(bench.forward, fresh_text(tokens)))
        runs.append(enter(page, fresh_text(tokens)))
    forward, ours = median(forwards[1:]), median(seconds for seconds, _ in runs[1:])
    # The page asks ahead for the next head in the same direction, which turning back defeats.
    onward = change_head(page, repeats, ["ArrowRight"])
    turning = change_head(page, repeats, ["ArrowRight", "ArrowLeft"])
    plot = bench.plot_redraw(fresh_text(tokens), repeats)
    row = {
        "Forward pass": f"{forward:.3f} s",
        "**Ours, all 144 heads**": f"**{ours:.3f} s**",
        "Ours ÷ forward pass": f"{ours / forward:.2f}×",
        "Ours, received": f"{max(size for _, size in runs) / 1e6:.2f} MB",
        "Another head through gr.Plot": f"{plot:.3f} s",
        "Ours, the next head": f"{onward:.3f} s ({plot / onward:.1f}×)",
        "Ours, any head": f"{turning:.3f} s ({plot / turning:.1f}×)",
    }
    for name in PEERS if peers and tokens <= PEER_TOKENS else ():
        tries = [bench.peer(name, fresh_text(tokens)) for _ in range(3 if tokens <= 32 else 1)]
        best = min(filter(None, tries), default=None)
        row[name] = f"{best:.2f} s ({best / ours:.1f}×)" if best else f"over {PEER_SECONDS} s"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, nargs="+", default=[16, 128, 512])
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--scripts", type=Path)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        bench = Bench(browser, options.scripts)
        app, server = start_server(MODEL)
        server.models.get(MODEL)  # downloads it if need be
        page = bench.new_page()
        page.goto(app.local_url)
        page.wait_for_selector("#vt[data-drawn]")
        columns = [
            measure(bench, page, tokens, options.repeats, not options.no_peers)
            for tokens in options.tokens
        ]
    print("| Tokens |", " | ".join(map(str, options.tokens)), "|")
    print("| --- " * (len(columns) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(column.get(name, "not run") for column in columns), "|")


if __name__ == "__main__":
    main()
