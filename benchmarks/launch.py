"""From the command to the first picture, beside a one-textbox Gradio app that imports torch.

    python benchmarks/launch.py

The two take turns. The browser is already open, has nothing cached, and asks as soon as the port
listens. The first turn, which warms the disk's cache, is not counted.
"""

import argparse
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from harness import FLOOR, OURS, chromium, serving, timed_page
from playwright.sync_api import Browser

APPS = {FLOOR: "textarea, input[type=text]", OURS: "#vt[data-drawn]"}  # what shows that it is up


def launch_seconds(browser: Browser, script: Path) -> tuple[float, float]:
    """Until it listens, and until it is on screen."""
    with closing(timed_page(browser)) as page:
        began = time.perf_counter()
        with serving(script) as served:
            listening = time.perf_counter() - began
            page.goto(served.url, wait_until="commit")
            page.wait_for_function("s => document.querySelector(s)", arg=APPS[script])
            return listening, time.perf_counter() - began


def help_seconds() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "viz_transformer", "--help"], capture_output=True)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    turns = range(parser.parse_args().repeats + 1)
    with chromium() as browser:
        times = [[launch_seconds(browser, script) for script in APPS] for _ in turns][1:]
    print("| Until | Ours | One textbox | Ratio |\n| --- | ---: | ---: | ---: |")
    for column, moment in enumerate(["the port listens", "the first picture"]):
        floor, ours = (median(turn[app][column] for turn in times) for app in (0, 1))
        print(f"| {moment} | {ours:.2f} s | {floor:.2f} s | {ours / floor:.2f}× |")
    print(f"| `--help` ends | {median(help_seconds() for _ in turns):.2f} s | | |")


if __name__ == "__main__":
    main()
