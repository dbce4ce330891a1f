"""The Python calls and the commands, each beside the least that does the same job.

    python benchmarks/calls.py

A trace is set against the network's own forward pass, for a translator `predict`. A saved figure is
set against matplotlib's `imshow` with the tokens as ticks, and a data file against numpy's. A
command is set against a script that does as much with transformers and matplotlib alone. For a
shipped model, that script only imports torch and draws.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from matplotlib.figure import Figure
from pages import bare_seconds, new_texts

import viz_transformer as vt

Case = tuple[str, str, Callable[[], object], Callable[[], object]]  # (what, input, ours, floor)

DRAW = "from matplotlib.figure import Figure; f = Figure(); f.subplots().imshow(w); f.savefig(out)"
READ = "import transformers as hf; ids = hf.AutoTokenizer.from_pretrained(name)(text, **tensors)"
FLOORS = {
    ("figure", "zh-en"): f"w = torch.rand(16, 16); {DRAW}",
    ("decode", "zh-en"): "",
    ("figure", "google-bert/bert-base-uncased"): (
        f"{READ}; network = hf.AutoModel.from_pretrained(name, attn_implementation='eager'); "
        f"w = network(**ids, output_attentions=True).attentions[0][0, 0]; {DRAW}"
    ),
    ("decode", "openai-community/gpt2"): (
        f"{READ}; network = hf.AutoModelForCausalLM.from_pretrained(name); "
        "[network.generate(**ids, num_beams=beams, max_new_tokens=40) for beams in (1, 4)]"
    ),
}
START = "import sys, torch; torch.set_grad_enabled(False); name, text, out = sys.argv[1:]"


def plain_figure(weights: np.ndarray, labels: list[str], path: Path) -> None:
    figure = Figure(layout="constrained")
    axes, step = figure.subplots(), len(labels) // 40 + 1
    figure.colorbar(axes.imshow(weights))
    axes.set_xticks(range(0, len(labels), step), labels[::step], rotation=90)
    axes.set_yticks(range(0, len(labels), step), labels[::step])
    figure.savefig(path, dpi=300)


def python_cases(folder: Path) -> Iterator[Case]:
    for name in ("zh-en", "gpt2", "bert-base-uncased"):
        model = vt.load(name)
        for copies in (1, 10):
            text = next(new_texts(model, copies))
            size = f"{name}, {len(model.tokenize(text))} tokens"
            yield "`trace`", size, partial(model.trace, text), partial(bare_seconds, model, text)
            if name == "bert-base-uncased":
                yield from saving_cases(model.trace(text), size, folder)


def saving_cases(trace: vt.Trace, size: str, folder: Path) -> Iterator[Case]:
    weights, labels = trace.attention("encoder"), trace.keys("encoder")
    for suffix in ("png", "svg", "pdf"):
        path = folder / f"head.{suffix}"
        floor = partial(plain_figure, weights[0, 0], labels, path)
        yield f"`save`, .{suffix}", size, partial(trace.save, path), floor
    path = folder / "all.npz"
    yield "`save`, .npz", size, partial(trace.save, path), partial(np.savez, path, weights)


def python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def command_cases(folder: Path) -> Iterator[Case]:
    out = str(folder / "head.png")
    for (command, name), script in FLOORS.items():
        text = next(new_texts(vt.load(name), 1))
        words = [command, text, "--model", name, *(["-o", out] * (command == "figure"))]
        floor = f"{START}; tensors = dict(return_tensors='pt'); {script}"
        yield (
            f"`viz-transformer {command}`",
            name.rpartition("/")[2],
            partial(python, "-m", "viz_transformer", *words),
            partial(python, "-c", floor, name, text, out),
        )


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    turns = range(parser.parse_args().repeats + 1)
    print("| Call | Input | Ours, ms | Floor, ms | Ratio |\n| --- | --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for cases in (python_cases, command_cases):
            for what, size, *calls in cases(Path(folder)):
                times = [list(map(seconds, calls)) for _ in turns][1:]
                ours, floor = (1000 * median(column) for column in zip(*times, strict=True))
                cells = f"{ours:,.0f} | {floor:,.0f} | {ours / floor:.2f}"
                print(f"| {what} | {size} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
