"""A class at once while a run trains, and a long day's requests.

    python benchmarks/classroom.py [--only class|day] [--requests 1000]

Requests go over HTTP to a server in its own process, as the page sends them. The class meets a
public server. The day is a local one, whose caches are the larger.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

import httpx
import psutil
from harness import OURS, Served, serving
from pages import WITH_MODEL

VISITORS, ROUNDS = 30, 5
CHINESE = "我 你 他 老师 朋友 昨天 今天 在 学校 车站 看 买 喜欢 不 一本 书 猫 咖啡 了 的".split()  # noqa: SIM905
ENGLISH = "the a cat dog river house sees likes under near old small red quickly and".split()  # noqa: SIM905
MODELS = ("zh-en", "intent-zh", "shakespeare", "bert-base-uncased", "t5-small")


class Pages:
    """Asks for pages as static/app.js does."""

    def __init__(self, served: Served) -> None:
        self.http = httpx.Client(base_url=served.url, timeout=120, trust_env=False)
        components = self.http.get("config").json()["components"]
        self.widget = next(each["id"] for each in components if each["type"] == "html")

    def ask(self, parameters: dict[str, Any], visitor: int = 0, **more: object) -> dict[str, Any]:
        data = {"parameters": parameters, "visitor": f"visitor-number-{visitor:08}", **more}
        call = {"fn_name": "respond", "component_id": self.widget, "session_hash": str(visitor)}
        reply = self.http.post("gradio_api/component_server/", json=call | {"data": data})
        if '"problem column"' in reply.raise_for_status().text:
            raise SystemExit(f"{parameters}: {reply.json()['blocks'][-1]}")
        return reply.json()


def sentence(model: str, words: int) -> str:
    chinese = model in ("zh-en", "intent-zh")
    return ("" if chinese else " ").join(random.choices(CHINESE if chinese else ENGLISH, k=words))


def column_labels(block: Any) -> list[str]:
    """Of the first matrix in a reply."""
    if isinstance(block, dict) and block.get("kind") == "matrix":
        return block["columns"]["labels"]
    inside = block.values() if isinstance(block, dict) else block if isinstance(block, list) else ()
    return next(filter(None, map(column_labels, inside)), [])


def visit(pages: Pages, visitor: int) -> None:
    text = sentence("zh-en", 8) + "。"
    labels = column_labels(pages.ask({"text": text}, visitor))
    if "".join(labels[:-1]) != text:
        raise SystemExit(f"visitor {visitor} sent {text} and got {labels}")


def command(served: Served, *words: str) -> str:
    environment = os.environ | {"VIZ_TRANSFORMER_HOME": str(served.home)}
    line = [sys.executable, "-m", "viz_transformer", *words]
    return subprocess.check_output(line, env=environment, encoding="utf-8")


def time_class(served: Served) -> None:
    pages, sequential, together = Pages(served), [], []
    command(served, "train", "dates", "--name", "busy", "--steps", "1000000", "--detach")
    try:
        while "Step" not in command(served, "runs", "list"):
            time.sleep(0.5)
        with ThreadPoolExecutor(VISITORS) as everyone:
            for _ in range(ROUNDS):
                began = time.perf_counter()
                list(everyone.map(visit, [pages] * VISITORS, range(VISITORS)))
                together.append(time.perf_counter() - began)
                began = time.perf_counter()
                for visitor in range(VISITORS):
                    visit(pages, visitor)
                sequential.append(time.perf_counter() - began)
    finally:
        command(served, "runs", "stop", "busy")
    ratios = [ours / floor for ours, floor in zip(together, sequential, strict=True)]
    print(f"| Slowest of {VISITORS} at once | {VISITORS} in turn | Ratio | In the worst round |")
    print("| ---: | ---: | ---: | ---: |")
    times = f"{median(together):.2f} s | {median(sequential):.2f} s"
    print(f"| {times} | {median(ratios):.2f}× | {max(ratios):.2f}× |\n", flush=True)


def mixed_request(pages: Pages) -> None:
    model, page = random.choice(MODELS), random.choice([{}] * 6 + list(WITH_MODEL.values()))
    text = sentence(model, random.choice([5, 8, 12, 16, 30]))
    parameters = {**page, "model": model, "text": text, "max_new_tokens": "12"}
    pages.ask(parameters)
    if not page and random.random() < 0.2:
        pages.ask(parameters, save={"figure": "attention", "format": random.choice(["png", "svg"])})


def watch_day(served: Served, requests: int) -> None:
    pages, server = Pages(served), psutil.Process(served.pid)
    print("| Requests | Memory, MB | Temporary files | Threads |\n| ---: | ---: | ---: | ---: |")
    for done in range(1, requests + 1):
        mixed_request(pages)
        if done % (requests // 10) == 0:
            files = sum(path.is_file() for path in served.temporary.rglob("*"))
            memory = server.memory_info().rss / 1e6
            print(f"| {done} | {memory:,.0f} | {files} | {server.num_threads()} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["class", "day"])
    parser.add_argument("--requests", type=int, default=1000)
    arguments = parser.parse_args()
    random.seed(0)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no endless run is left
    if arguments.only != "day":
        with serving(OURS, "--public") as served:
            time_class(served)
    if arguments.only != "class":
        with serving(OURS) as served:
            watch_day(served, arguments.requests)


if __name__ == "__main__":
    main()
