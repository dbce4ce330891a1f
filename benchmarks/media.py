"""From a photo's or a clip's bytes to a trace and to a picture, beside transformers' bare call.

    python benchmarks/media.py

The bare call is a forward pass or generate() with fused attention, on tensors that are already
prepared. Ours also decodes the file and records every head. The two take turns, and the first
round is not counted. The picture is the one that the page is sent; media_page.py adds the browser.
"""

import argparse
import copy
import io
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch
import transformers as hf
from gradio.media import get_audio, get_image
from PIL import Image

import viz_transformer as vt
from viz_transformer.models.hf.probe import use_attention
from viz_transformer.models.media import read_clip, read_photo
from viz_transformer.views.builders.decoding import search_tree
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.builders.stack_view import stack_view

PHOTO_MODELS = ("vit-base-patch16-224", "dinov2-small", "detr-resnet-50", "clip-vit-base-patch32")
CAPTIONS = ["a photo of a cheetah", "a photo of a lion", "a photo of a house cat"]
Case = tuple[str, Callable[[], Any], Callable[[], Any]]  # (input, the bare call, ours)


def phone_photo() -> bytes:
    """12 megapixels, held upright, with enough grain to be as large as a phone's file."""
    sharp = Image.open(get_image("cheetah.jpg")).resize((4032, 3024))
    grain = Image.effect_noise(sharp.size, 40).convert("RGB")
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.blend(sharp, grain, 0.1).save(file, "JPEG", quality=92, exif=exif)
    return file.getvalue()


def load(name: str) -> tuple[str, Any]:
    """Where CLIP can't be downloaded, a random one of its shape takes as long."""
    try:
        return name, vt.load(name, device="cpu")
    except vt.InputError:
        if not name.startswith("clip"):
            raise
    words = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *" ".join(CAPTIONS).split()])
    tokenizer = hf.BertTokenizer(vocab={word: index for index, word in enumerate(words)})
    processor = hf.CLIPProcessor(hf.CLIPImageProcessorPil(), tokenizer)
    return f"{name} (random weights)", vt.wrap(hf.CLIPModel(hf.CLIPConfig()), processor)


def bare_network(model: Any) -> Any:
    """The same weights in a network without our hooks."""
    network = type(model.network)(copy.deepcopy(model.network.config)).eval()
    network.load_state_dict(model.network.state_dict(), assign=True)
    network.generation_config = getattr(model.network, "generation_config", None)
    use_attention(network, "sdpa")
    return network


def photo_cases(model: Any) -> Iterator[Case]:
    network, captions = bare_network(model), CAPTIONS if model.info.task == "matching" else []
    photos = {
        "502 × 343 JPEG": Path(get_image("cheetah.jpg")).read_bytes(),
        "12 MP JPEG": phone_photo(),
    }
    for label, content in photos.items():
        ready = dict(model.processor.image_processor(read_photo(content), return_tensors="pt"))
        if captions:
            ready |= model.processor.tokenizer.tokenizer(
                captions, padding=True, return_token_type_ids=False, return_tensors="pt"
            )
        ours = partial(model.trace, "\n".join(captions), image=content)
        yield label, partial(network, **ready), ours


def speech_cases(model: Any) -> Iterator[Case]:
    network = bare_network(model)
    for file in ("heath_ledger.mp3", "cate_blanch.mp3"):
        content = Path(get_audio(file)).read_bytes()
        clip = read_clip(content)
        generate = partial(network.generate, model.processor.spectrograms([clip]))
        label = f"{clip.seconds:.0f} s MP3"
        yield label, generate, partial(model.trace, audio=content)
        yield (
            f"{label}, 4 beams",
            partial(generate, num_beams=4),
            partial(model.decode, audio=content),
        )


def picture(result: Any) -> Any:
    if isinstance(result, vt.Decoding):
        return search_tree(result)
    return stack_view(result, Selection()).picture(Selection())


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = call()
    return time.perf_counter() - began, result


def row(name: str, case: Case, rounds: int) -> str:
    label, bare, ours = case
    measured = []
    for _ in range(rounds + 1):
        floor, _ = timed(torch.inference_mode()(bare))
        computing, result = timed(ours)
        drawing, _ = timed(partial(picture, result))
        measured.append((floor, computing, computing + drawing))
    floor, computing, whole = map(median, zip(*measured[1:], strict=True))
    times = " | ".join(f"{1000 * seconds:.0f} ms" for seconds in (floor, computing, whole))
    return f"| {name} | {label} | {times} | {whole / floor:.2f}× |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*PHOTO_MODELS, "whisper-tiny"])
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    hf.logging.set_verbosity_error()
    print("| Model | Input | Bare call | To the result | To the picture | Picture ÷ bare |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for name, model in map(load, arguments.models):
        for case in (speech_cases if "audio" in model.info.inputs else photo_cases)(model):
            print(row(name, case, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
