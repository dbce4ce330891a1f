"""Greedy plus beam search with the tree, against the two generate() calls for the same data.

    python benchmarks/decoding.py [zh-en] [t5-small] [gpt2]

Our translator's peer is a Marian model of its shape with random weights, which is made to take
as many steps as ours did.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import transformers as hf

import viz_transformer as vt
from viz_transformer.decoding.stepper import padded
from viz_transformer.models.native.vocabulary import END, PAD, START

SENTENCES = [
    "我喜欢猫。",
    "他昨天把钥匙忘在办公室了。",
    "如果明天不下雨，我们就一起去公园，然后在河边的饭店吃晚饭。",
    "你知道火车站怎么走吗？",
]
GERMAN = "translate English to German: "
STORY = "When the train finally reached the small town, the old teacher looked out of the window. "
HUB = {"t5-small": "google-t5/t5-small", "gpt2": "openai-community/gpt2"}
# (text, beams, the most new tokens)
CASES = {
    "zh-en": [(SENTENCES[0], 4, 20), (SENTENCES[2], 4, 40), (SENTENCES[2], 10, 40)],
    "t5-small": [(GERMAN + STORY, 4, 20), (GERMAN + STORY * 8, 4, 40), (GERMAN + STORY, 10, 20)],
    "gpt2": [(STORY + "She", 4, 20), (STORY * 12 + "She", 4, 20), (STORY + "She", 10, 20)],
}


def marian_like(model: Any) -> Any:
    config = model.network.config
    shape = {"layers": config.layers, "attention_heads": config.heads, "ffn_dim": config.d_ff}
    marian = hf.MarianConfig(
        vocab_size=config.vocab_size,
        d_model=config.d_model,
        activation_function=config.activation,
        max_position_embeddings=config.max_length,
        pad_token_id=PAD,
        eos_token_id=END,
        decoder_start_token_id=START,
        forced_eos_token_id=None,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in shape.items()},
    )
    return hf.MarianMTModel(marian).eval()


def generate_twice(peer: Any, ids: torch.Tensor, beams: int, lengths: tuple[int, int]) -> None:
    """Greedy, then beam search, with the scores from which a user would read the probabilities."""
    for width, length in zip((1, beams), lengths, strict=True):
        peer.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            num_beams=width,
            num_return_sequences=width,
            max_new_tokens=length,
            output_scores=True,
            return_dict_in_generate=True,
        )


def medians(ours: Callable[[], Any], peer: Callable[[], Any], repeats: int) -> list[float]:
    """Taking turns, so that a change in the machine's load hits both. The first turn warms up."""
    times: list[list[float]] = [[], []]
    for _ in range(repeats + 1):
        for call, taken in zip((ours, peer), times, strict=True):
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def rows(name: str, repeats: int) -> Iterator[tuple[str, list[float]]]:
    model: Any = vt.load(HUB.get(name, name), device="cpu")
    if name in HUB:
        peer = type(model.network).from_pretrained(HUB[name])
    else:
        peer, repeats = marian_like(model), 5 * repeats
        peer.final_logits_bias[0, END] = -1e4  # so that only the length limit stops it
    for text, beams, limit in CASES[name]:
        ours = partial(model.decode, text, beams, max_new_tokens=limit)
        ids, steps = torch.tensor([model.prompt_ids(text)]), ours().tree.steps
        lengths = len(steps["greedy"]), len(steps["beam"])
        label = f"decode: {ids.size(1)} tokens in, {lengths[1]} steps, beam {beams}"
        yield label, medians(ours, partial(generate_twice, peer, ids, beams, lengths), repeats)
    texts = SENTENCES * 16 if name not in HUB else [CASES[name][0][0]] * 8
    yield f"predict: {len(texts)} texts, beam 4", batch_times(model, peer, texts, repeats)


def batch_times(model: Any, peer: Any, texts: list[str], repeats: int) -> list[float]:
    """Against one batched generate() that takes as many steps as our longest search."""
    steps = max(model.decode(text, max_new_tokens=20).tree.depth for text in set(texts))
    inputs = [model.prompt_ids(text) for text in texts]
    ids = padded(inputs, PAD, model.device)
    mask = padded([[1] * len(row) for row in inputs], 0, model.device)
    batched = partial(peer.generate, ids, attention_mask=mask, num_beams=4, max_new_tokens=steps)
    return medians(partial(model.predict, texts, 4, max_new_tokens=20), batched, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(CASES), metavar="MODEL")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    print(f"{torch.get_num_threads()} threads, torch {torch.__version__}, transformers", end=" ")
    print(f"{hf.__version__}; medians\n")
    print("| Model | Work | Ours, ms | generate(), ms | Faster by |")
    print("| --- | --- | ---: | ---: | ---: |")
    for name in arguments.models:
        for label, (ours, peer) in rows(name, arguments.repeats):
            cells = [
                name,
                label,
                f"{1000 * ours:,.0f}",
                f"{1000 * peer:,.0f}",
                f"{peer / ours:.1f}×",
            ]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
