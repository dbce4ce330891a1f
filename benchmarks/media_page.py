"""From choosing a photo or a clip in the browser until its picture is painted.

The floor is transformers alone on the same file: decode it, preprocess it, and one forward pass or
`generate()` call, with no attention kept. Every round uses a new file, so no cache helps.
"""

import argparse
import io
import statistics
import tempfile
import time
import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import transformers
from gradio.media import get_audio, get_image
from harness import OURS, chromium, serving, timed_page
from PIL import Image
from playwright.sync_api import Page

import viz_transformer as vt
from viz_transformer.models.hf.probe import use_attention
from viz_transformer.models.media import read_clip

CASES = {
    "google/vit-base-patch16-224": ("small photo", "phone photo"),
    "facebook/dinov2-small": ("small photo", "phone photo"),
    "facebook/detr-resnet-50": ("small photo", "phone photo"),
    "openai/whisper-tiny": ("3 s clip", "24 s clip"),
}
SIZES = {"small photo": (640, 480), "phone photo": (4032, 3024)}


def new_file(case: str, seed: int, folder: Path) -> Path:
    if case in SIZES:
        path = folder / f"{seed}.jpg"
        photo = Image.open(get_image("lion.jpg")).convert("RGB").rotate(seed)
        photo.resize(SIZES[case]).save(path, quality=90)
        return path
    names = ["heath_ledger.mp3"]
    if case == "24 s clip":
        names = ["heath_ledger.mp3", "cate_blanch.mp3", "cate_blanch_2.mp3"] * 2
    samples = np.concatenate([read_clip(get_audio(name)).samples for name in names])[:384_000]
    with wave.open(str(path := folder / f"{seed}.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((samples * (25_000 + seed)).astype("<i2").tobytes())
    return path


def bare(name: str) -> Callable[[Path], tuple[float, float]]:
    """file → seconds for (the model call alone, everything)"""
    model = vt.load(name, device="cpu")  # for its weights, which DETR cannot load without timm
    network, processor = model.network, model.processor
    use_attention(network, "sdpa")

    @torch.inference_mode()
    def run(path: Path) -> tuple[float, float]:
        began = time.perf_counter()
        if path.suffix == ".wav":
            call = network.generate
            given = processor(read_clip(path).samples, sampling_rate=16_000, return_tensors="pt")
        else:
            call = network
            given = processor(Image.open(io.BytesIO(path.read_bytes())), return_tensors="pt")
        prepared = time.perf_counter()
        call(**given)
        return time.perf_counter() - prepared, time.perf_counter() - began

    return run


def in_browser(page: Page, path: Path) -> float:
    page.evaluate(f"timeUpload({path.name!r})")
    page.set_input_files(".media-input input", path)
    return page.evaluate("elapsed")


def next_head(page: Page) -> float:
    page.evaluate("timeOurs()")
    page.keyboard.press("ArrowUp")
    return page.evaluate("elapsed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--models", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    print("| Model | Input | Model call | File to output | Page | × call | × file | Next head |")
    print("| --- | --- | --: | --: | --: | --: | --: | --: |")
    with serving(OURS) as served, chromium() as browser, tempfile.TemporaryDirectory() as folder:
        page = timed_page(browser)
        page.add_init_script(path=Path(__file__).with_suffix(".js"))
        for name in options.models:
            floor = bare(name)
            for index, case in enumerate(CASES[name]):
                page.goto(f"{served.url}?model={name}")
                page.wait_for_selector("#vt[data-drawn]")
                seeds = range(100 * index, 100 * index + options.rounds + 1)
                files = [new_file(case, seed, Path(folder)) for seed in seeds]
                rounds = [(*floor(file), in_browser(page, file)) for file in files][1:]
                call, whole, ours = map(statistics.median, zip(*rounds, strict=True))
                head = statistics.median(next_head(page) for _ in range(2))
                times = " | ".join(f"{1000 * seconds:,.0f} ms" for seconds in (call, whole, ours))
                ratios = f"{ours / call:.2f} | {ours / whole:.2f}"
                print(
                    f"| {name} | {case} | {times} | {ratios} | {1000 * head:.0f} ms |", flush=True
                )


if __name__ == "__main__":
    main()
