"""GPT-2's logit lens at every position, beside the same in plain transformers.

    python benchmarks/lens.py [--tokens 14 256] [--repeats 3]

The plain one is the usual recipe: `output_hidden_states`, the final norm and head on all of them, a
softmax and the top five. Memory is the process's peak above its level after loading (Linux only).
"""

import argparse
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch
import transformers

import viz_transformer as vt

NAME = "openai-community/gpt2"
TEXT = "When Mary and John went to the store, John gave a drink to her. " * 80


@torch.inference_mode()
def plain_lens(network: Any, ids: list[int]) -> object:
    body = network.transformer
    *states, last = body(torch.tensor([ids]), output_hidden_states=True).hidden_states
    return network.lm_head(torch.cat([*map(body.ln_f, states), last])).softmax(-1).topk(5)


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1000


def measured(work: Callable[[], object], repeats: int) -> tuple[float, float]:
    """The median seconds, and the peak of memory."""
    Path("/proc/self/clear_refs").write_text("5", encoding="utf-8")  # restarts this process's peak
    before, times = megabytes("VmRSS"), []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times), megabytes("VmHWM") - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, nargs="*", default=[14, 256, 1024])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    model, network = vt.load(NAME), transformers.AutoModelForCausalLM.from_pretrained(NAME)
    model.lens("Warm up"), plain_lens(network, [1, 2])
    print("| Tokens | Ours | Plain | Ours, MB | Plain, MB |")
    for length in arguments.tokens:
        ids = model.processor.prefix_ids(TEXT)[:length]
        repeats = arguments.repeats if length < 500 else 1
        ours = measured(partial(model.lens, model.processor.text(ids)), repeats)
        plain = measured(partial(plain_lens, network, list(ids)), repeats)
        print(f"| {length} | {ours[0]:.2f} s | {plain[0]:.2f} s | {ours[1]:.0f} | {plain[1]:.0f} |")


if __name__ == "__main__":
    main()
