"""Ten times the usual input beside its floor, and what a refusal costs. For Linux and macOS.

    python benchmarks/limits.py [WORD]    # only the rows whose name holds WORD

Each figure comes from a process of its own: its CPU time, and how far its peak memory rose.
"""

import csv
import gc
import io
import json
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import openpyxl
import torch
from large_files import SIZES, write_large, write_too_large
from viz_transformer.training.learners.scratch import VOCABULARY_SIZE

import viz_transformer as vt
from viz_transformer import cli
from viz_transformer.data.files import read_examples
from viz_transformer.models.media import read_clip, read_photo
from viz_transformer.models.native.vocabulary import Vocabulary
from viz_transformer.training.batches import encode
from viz_transformer.training.learners.native import from_scratch
from viz_transformer.training.runs import queue
from viz_transformer.training.settings import Settings
from viz_transformer.training.splitting import hold_out
from viz_transformer.ui.context import PageRequest
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState

Work = Callable[[], object]
Case = Callable[[], Work]  # prepares, and gives what is measured

MEGABYTE = 1e6 if sys.platform == "darwin" else 1e3  # in the unit of ru_maxrss
LONG_TEXT = "我昨天在车站遇见了我的老师，他说明天会下雨。" * 5


def measured(case: Case) -> tuple[float, float]:
    work = case()
    gc.freeze()  # as the server does with its libraries
    peak, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    work()
    seconds = time.process_time() - start
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak) / MEGABYTE


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        return process.submit(function, *arguments).result()


def plain(function: Callable[..., object], *arguments: object) -> Work:
    return partial(function, *arguments)


def bare_read(path: Path) -> object:
    if path.suffix == ".xlsx":
        return list(openpyxl.load_workbook(path, read_only=True).worksheets[0].values)
    readers: dict[str, Callable[[Any], object]] = {
        ".csv": lambda file: list(csv.reader(file)),
        ".jsonl": lambda file: list(map(json.loads, file)),
        ".conll": lambda file: list(map(str.split, file)),
        ".txt": lambda file: file.read(),
    }
    with path.open(encoding="utf-8") as file:
        return readers[path.suffix](file)


def page(server: ServerState, form: dict[str, str] | None = None, **parameters: str) -> None:
    reply = handle_request(server, PageRequest(parameters, form or {}), is_owner=True)
    assert "'style': 'error'" not in str(reply["blocks"]), parameters


def train_page(path: Path | None, again: bool) -> Work:
    server = ServerState(Access(public=False))
    show = partial(page, server, page="train")
    show()
    if path:
        tickets = [server.uploads.put(path.name, path.read_bytes())]
        show = partial(page, server, {"files": json.dumps(tickets)}, page="train", data="file")
    if again:
        show()
    return show


def train_command(path: Path) -> None:
    """Until the run is stored. `make_ready` is what its worker then does."""
    queue.launch = lambda run: None
    with redirect_stdout(io.StringIO()):
        cli.main(["train", "--model", "tiny", "--data", str(path), "--detach"])


def make_ready(path: Path, bare: bool) -> Work:
    data = hold_out(read_examples([path]).examples)
    texts = [line for example in data.train for line in example.text.splitlines(keepends=True)]
    if bare:
        size = 0 if data.task == "language_model" else VOCABULARY_SIZE
        return lambda: Vocabulary.learn(texts, size).ids(texts)
    return lambda: encode(from_scratch(data, Settings("tiny")), data.train)


def long_text(way: str) -> Work:
    server = ServerState(Access(public=False))
    page(server)
    model = server.models.get("zh-en")
    return {
        "floor": partial(model.predict, [LONG_TEXT]),
        "python": partial(model.trace, LONG_TEXT),
        "page": partial(page, server, text=LONG_TEXT),
    }[way]


def refusal(function: Callable[[Any], object], given: object) -> Work:
    def work() -> None:
        try:
            function(given)
        except vt.InputError:
            return
        raise AssertionError("it was not refused")

    return work


def long_text_refusal(characters: int) -> Work:
    return refusal(vt.load("zh-en", device="cpu").trace, "猫" * characters)


def cases(folder: Path) -> Iterator[tuple[str, Case, Case | None]]:
    """(name, ours, its floor)"""
    for way in ("python", "page"):
        name = f"Trace {len(LONG_TEXT)} characters: {way} / `predict`"
        yield name, partial(long_text, way), partial(long_text, "floor")
    small, large = (folder / f"{count}.csv" for count in SIZES)
    for path in [*sorted(folder.glob("[0-9]*")), folder / "prose.txt"]:
        name = f"Read `{path.name}`, {path.stat().st_size / 1e6:.0f} MB / bare read"
        yield name, partial(plain, read_examples, [path]), partial(plain, bare_read, path)
    floor = partial(plain, bare_read, large)
    yield f"Train page, `{large.name}`: first / bare read", partial(train_page, large, False), floor
    name = f"Train page, `{large.name}`: later / with no file"
    yield name, partial(train_page, large, True), partial(train_page, None, True)
    yield f"`train --data {large.name}` / bare read", partial(plain, train_command, large), floor
    for path in (small, folder / "prose.txt"):
        name = f"Make `{path.name}` ready to train / tokenizer alone"
        yield name, partial(make_ready, path, False), partial(make_ready, path, True)
    for characters in (20_000, 10_000_000):
        yield f"Refuse {characters:,} characters", partial(long_text_refusal, characters), None
    for what, file in {
        "a file of 2 GB": "huge.csv",
        "9 million rows of CSV": "rows.csv",
        "3.5 million objects in one JSON list": "rows.json",
        "9 million sentences of CoNLL": "rows.conll",
        "20,000 columns": "columns.csv",
        "a workbook that unpacks to 500 MB": "bomb.xlsx",
    }.items():
        yield f"Refuse {what}", partial(refusal, read_examples, [folder / file]), None
    photo = partial(read_photo, side=224)
    yield "Refuse 400 megapixels", partial(refusal, photo, folder / "huge.png"), None
    yield "Refuse an hour of sound", partial(refusal, read_clip, folder / "hour.wav"), None


def main(word: str = "") -> None:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VIZ_TRANSFORMER_HOME"] = scratch
        apart(write_large, folder := Path(scratch))
        apart(write_too_large, folder)
        print("| Ours / floor | CPU, s | Floor, s | Ratio | Memory, MB | Floor, MB |")
        print("| --- | ---: | ---: | ---: | ---: | ---: |")
        for name, ours, floor in cases(folder):
            if word not in name:
                continue
            seconds, memory = apart(measured, ours)
            row = [name, f"{seconds:.3f}", "", "", f"{memory:.0f}", ""]
            if floor:
                least, least_memory = apart(measured, floor)
                row[2:4], row[5] = (
                    (f"{least:.3f}", f"{seconds / least:.1f}×"),
                    f"{least_memory:.0f}",
                )
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
