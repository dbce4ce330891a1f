"""Does the head that the Attention page opens on bear on the answer, or align the words?

    python benchmarks/default_head.py --data FOLDER [--models gpt2 zh-en] [--count 60]

FOLDER holds tatoeba-zh-en, multi30k, massive-zh and reviews-en. The rules were chosen on their dev
files and on phones.tsv; this reads the test files and restaurants.tsv. The other rule, "sharpest",
takes the head whose rows peak on the most different keys.

For an answer, a head's output is set to zero at the answer's position, or at all, and the change in
the answer's log-odds is measured. "Top word" is how often the strongest key of the answer's row is
the word whose deletion lowers them most. For a translator, given the reference translation, two
words are linked if each has the other's highest Dice coefficient in the training file.
"""

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

import viz_transformer as vt
from viz_transformer.analysis import default_head
from viz_transformer.analysis.transforms import merge_words
from viz_transformer.analysis.words import CHINESE, chinese_words
from viz_transformer.models import catalog
from viz_transformer.models.text import TextModel, text_model
from viz_transformer.nn import HookName
from viz_transformer.trace import Stack, Trace
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.selection import Selection

SST2, SMOL = "distilbert-base-uncased-finetuned-sst-2-english", "SmolLM2-135M-Instruct"
MODELS = ["intent-zh", SST2, "bert-base-uncased", "gpt2", SMOL, "zh-en", "en-zh", "t5-small"]
RULES = ("random", "sharpest", "ours")
MIN_DICE = 0.25

Scores = list[list[float]]  # for each of RULES, its measures on one text


def lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").strip().split("\n")


def pairs(data: Path, name: str, split: str) -> list[list[str]]:
    if name == "t5-small":
        english, german = (lines(data / f"multi30k/{split}.{code}") for code in ("en", "de"))
        return list(map(list, zip(english, german, strict=True)))
    rows = [line.split("\t")[:2] for line in lines(data / f"tatoeba-zh-en/{split}.tsv")[1:]]
    return rows if name == "zh-en" else [row[::-1] for row in rows]


def texts(data: Path, name: str) -> list[str]:
    if name == "intent-zh":
        return [json.loads(line)["text"] for line in lines(data / "massive-zh/test.jsonl")]
    if name == SST2:
        reviews = (line.split("\t")[0] for line in lines(data / "reviews-en/restaurants.tsv"))
        return [text for text in reviews if 6 <= len(text.split()) <= 14]
    english = [text for text, _ in pairs(data, "en-zh", "test") if 8 <= len(text.split()) <= 14]
    return [masked(text) if "bert" in name else text.rsplit(" ", 1)[0] for text in english]


def masked(text: str) -> str:
    word = random.choice([*re.finditer(r"\w{4,}", text)] or [*re.finditer(r"\w+", text)])
    return f"{text[: word.start()]}[MASK]{text[word.end() :]}"


def chosen_heads(trace: Trace) -> list[tuple[int, int]]:
    shown = StackView.of(trace, Selection())
    weights = shown.stack.weights
    if shown.name == "cross":
        agreed = weights[len(weights) // 2 :].mean(axis=(0, 1))
        counts = agreed / agreed.max(axis=0)
    else:
        counts = 1 - np.eye(weights.shape[-1])
    sharpness = (weights * counts).max(axis=-2).mean(axis=-1)
    indices = random.randrange(sharpness.size), int(sharpness.argmax())
    return [*(divmod(index, sharpness.shape[1]) for index in indices), shown.text_head]


@torch.inference_mode()
def answer_scores(model: TextModel, text: str) -> Scores:
    trace = model.trace(text)
    name, heads, answer = trace.stacks[0], chosen_heads(trace), trace.answer.choices[0]
    stack, [row] = trace.stack(name), default_head.answer_rows(trace, name, trace.answer)

    def log_odds(logits: Tensor) -> Tensor:
        others = logits[:, 0].float().index_fill(-1, torch.tensor([answer]), -torch.inf)
        return logits[:, 0, answer] - others.logsumexp(-1)

    def ablate(point: HookName, tensor: Tensor) -> Tensor:
        tensor = tensor.clone()  # copy 0 stays whole, and each rule has two copies
        for index, (layer, head) in enumerate(heads):
            if layer == point.layer:
                tensor[2 * index + 1, head, row] = tensor[2 * index + 2, head] = 0
        return tensor

    odds = log_odds(model.run_with_hooks(trace, [("heads", ablate)], copies=7))
    changes = (odds[1:] - odds[0]).abs().view(3, 2).tolist()
    words, without = [key for key in default_head.word_keys(stack) if key != row], {}
    for side in filter(None, ([k for k in words if k < row], [k for k in words if k > row])):
        shorter = [stack.keys[:key] + stack.keys[key + 1 :] for key in side]
        without |= dict(zip(side, log_odds(model.logits(shorter)).tolist(), strict=True))
    top, positional = min(without, key=without.get), default_head.positional_share(stack) > 0.5
    return [
        [100 * positional[head], 100 * (stack.weights[head][row].argmax() == top), *change]
        for head, change in zip(heads, changes, strict=True)
    ]


def dice_of(training: list[list[str]]) -> Callable[[str, str], float]:
    def words(text: str) -> set[str]:
        cut = chinese_words(text) if CHINESE.search(text) else re.findall(r"\w+", text.lower())
        return set(filter(str.isalnum, cut))

    sources, targets, both = Counter(), Counter(), Counter()
    for source, target in (map(words, pair) for pair in training):
        sources.update(source)
        targets.update(target)
        both.update(product(source, target))
    return lambda a, b: 2 * both[a, b] / (sources[a] + targets[b]) if both[a, b] > 2 else 0.0


def alignment_scores(trace: Trace, dice: Callable[[str, str], float]) -> Iterator[list[float]]:
    cross = trace.stack("cross")
    merged: Stack = merge_words(replace(cross, queries=cross.predicted))
    table = np.array(
        [[dice(k.label.lower(), q.label.lower()) for k in merged.keys] for q in merged.queries]
    )
    best = enumerate(table.argmax(axis=1))
    links = [(i, j) for i, j in best if table[i, j] > MIN_DICE and table[:, j].argmax() == i]
    rows, words = (
        default_head.word_positions(merged.queries),
        default_head.word_positions(merged.keys),
    )
    for head in chosen_heads(trace) if links else ():
        strongest = merged.weights[head].argmax(axis=-1)
        found = np.mean([strongest[i] == j for i, j in links])
        yield [100 * found, 100 * np.mean([strongest[i] not in words for i in rows])]


def measure(data: Path, name: str, count: int) -> list[Scores]:
    random.seed(0)
    model = text_model(vt.load(catalog.find(name).name))
    if not model.task.is_seq2seq:
        return [answer_scores(model, text) for text in random.sample(texts(data, name), count)]
    dice = dice_of(pairs(data, name, "train")[:20_000])
    prefix = "translate English to German: " if name == "t5-small" else ""
    sample = random.sample(pairs(data, name, "test"), 5 * count)
    traces = (model.trace(prefix + source, target=target) for source, target in sample)
    return [scores for trace in traces if (scores := list(alignment_scores(trace, dice)))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--models", nargs="*", default=MODELS)
    parser.add_argument("--count", type=int, default=60, help="a translator gets five times this")
    arguments = parser.parse_args()
    print(f"Means, as {' / '.join(RULES)}.")
    print("An answer: positional %, top word %, ablated at the answer, ablated everywhere.")
    print("A translator: links found %, words on punctuation or a special token %.")
    for name in arguments.models:
        scores = measure(arguments.data, name, arguments.count)
        cells = [
            " / ".join(f"{value:.{0 if index < 2 else 2}f}" for value in by_rule)
            for index, by_rule in enumerate(np.mean(scores, axis=0).T)
        ]
        print(f"| {name} | {len(scores)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
