"""What the benchmarks share: a server in its own process, and a browser with a stopwatch."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

HERE = Path(__file__).parent
OURS, FLOOR = HERE.parent / "app.py", HERE / "floor_app.py"


@dataclass(frozen=True)
class Served:
    url: str
    pid: int
    temporary: Path  # the server's temporary folder
    home: Path  # and its runs


@contextmanager
def serving(script: Path, *options: str, **environment: str) -> Iterator[Served]:
    """Starts `script`, with folders of its own, and returns as soon as it listens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as temporary, tempfile.TemporaryDirectory() as home:
        folders = {"TMPDIR": temporary, "VIZ_TRANSFORMER_HOME": home}
        command = [sys.executable, str(script), *options, "--port", str(port)]
        variables = os.environ | folders | environment
        with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as process:
            try:
                while not listens(port):
                    if process.poll() is not None:
                        raise SystemExit(f"{script.name} did not start")
                    time.sleep(0.01)
                yield Served(f"http://127.0.0.1:{port}/", process.pid, Path(temporary), Path(home))
            finally:
                process.terminate()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def timed_page(browser: Browser) -> Page:
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(120_000)
    page.add_init_script(path=HERE / "stopwatch.js")
    return page
