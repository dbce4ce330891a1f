"""Word scores beside Captum's, Inseq's and lxt's: how fast, how faithful, and whether they agree.

    python benchmarks/attribution.py methods REVIEWS.tsv   each of our methods on DistilBERT
    python benchmarks/attribution.py captum REVIEWS.tsv    our default against integrated gradients
    python benchmarks/attribution.py inseq                 gradient × input for 11 tokens of GPT-2
    python benchmarks/attribution.py equal                 differences from Captum and lxt

The peers are no dependencies: run this in an environment of its own, with
`pip install . captum inseq lxt`. REVIEWS.tsv has a review and its label on each line, as in the UCI
Sentiment Labelled Sentences, and a seeded sample of it is used. Faithfulness is the area under the
deletion curve: the mean probability of the predicted class while the tokens are deleted, highest
score first. Lower is better. Ours and the peer take turns, each from the text to the scores.
"""

import argparse
import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean, median, stdev
from types import ModuleType
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

import viz_transformer as vt
from viz_transformer.explain.attribution import Comparison, objective_of
from viz_transformer.explain.attribution.faithfulness import deletion_curves, removal_counts
from viz_transformer.explain.attribution.methods import METHODS

SST2, GPT2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "openai-community/gpt2"
LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVIEW = "My sister said the show was awful, and I agree."
PROMPT, NEW_TOKENS = "When Mary and John went to the store, John gave a drink to", 11


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def sample(path: Path, count: int) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.rpartition("\t")[0] for line in random.Random(0).sample(lines, count)]


def report(model: vt.Model, texts: list[str], scorers: dict[str, Callable[[str], Any]]) -> None:
    """The first scorer is the one that the others are compared with."""
    areas, seconds = defaultdict(list), defaultdict(list)
    for scorer in scorers.values():
        scorer(REVIEW)
    for text in texts:
        scores = {}
        for name, scorer in scorers.items():
            scores[name], took = timed(partial(scorer, text))
            seconds[name].append(took)
        objective = objective_of(model, text)
        curves = deletion_curves(objective, scores, lambda passes: None)
        for name, area in Comparison(scores, removal_counts(objective), curves).areas.items():
            areas[name].append(area)
    lengths = [len(model.tokenize(text)) for text in texts]
    print(f"{len(texts)} reviews, {min(lengths)}–{max(lengths)} tokens, mean {fmean(lengths):.1f}")
    first = next(iter(scorers))
    for name, found in areas.items():
        gaps = np.subtract(found, areas[first])
        line = f"{name:22} area {fmean(found):.3f}"
        line += f", {gaps.mean():+.3f} ± {stdev(gaps) / len(gaps) ** 0.5:.3f} from the first"
        if took := seconds.get(name):
            line += f"; {1000 * fmean(took):.0f} ms, {sum(took) / sum(seconds[first]):.1f}×"
        print(line)


def ours(model: vt.Model, method: str, text: str) -> Any:
    return model.attribute(text, method).scores[0]


def methods(texts: list[str]) -> None:
    model = vt.load(SST2, device="cpu")
    report(model, texts, {name: partial(ours, model, name) for name in METHODS})


def captum(texts: list[str]) -> None:
    """As in Captum's tutorial on BERT: the predicted logit, from a baseline of [PAD] tokens."""
    from captum.attr import LayerIntegratedGradients

    model, tokenizer = vt.load(SST2, device="cpu"), transformers.AutoTokenizer.from_pretrained(SST2)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(SST2)
    table = network.get_input_embeddings()
    integrated = LayerIntegratedGradients(lambda ids: network(ids).logits, table)

    def peer(text: str) -> Any:
        ids = tokenizer(text, return_tensors="pt").input_ids
        baseline = ids.clone()
        baseline[:, 1:-1] = tokenizer.pad_token_id
        with torch.no_grad():
            predicted = int(network(ids).logits.argmax())
        return (
            integrated.attribute(ids, baseline, predicted, n_steps=50).sum(-1)[0].detach().numpy()
        )

    report(model, texts, {"our default": partial(ours, model, "auto"), "Captum": peer})


def inseq(rounds: int) -> None:
    """Both generate the tokens too."""
    import inseq

    model, peer = vt.load(GPT2, device="cpu"), inseq.load_model(GPT2, "input_x_gradient")
    own = partial(model.attribute, PROMPT, "gradient_x_input", max_new_tokens=NEW_TOKENS)
    settings = {"max_new_tokens": NEW_TOKENS, "do_sample": False}
    other = partial(peer.attribute, PROMPT, generation_args=settings, show_progress=False)
    assert len(own().outputs) == other()[0].target_attributions.size(1) == NEW_TOKENS
    times = [(timed(own)[1], timed(other)[1]) for _ in range(rounds)]
    first, second = map(median, zip(*times, strict=True))
    print(f"ours {first:.2f} s, Inseq {second:.2f} s: {second / first:.1f}×")


def log_odds(network: Any, option: int, embeddings: Tensor) -> Tensor:
    logits = network(inputs_embeds=embeddings).logits.double()
    logits = logits[:, -1] if logits.dim() == 3 else logits
    others = torch.cat([logits[:, :option], logits[:, option + 1 :]], 1)
    return logits[:, option] - others.logsumexp(1)


def equal() -> None:
    """lxt comes last, since it changes transformers' classes."""
    from captum.attr import InputXGradient, IntegratedGradients

    def prepared(name: str, text: str, kind: str, names: list[str]) -> Any:
        model = vt.load(name, device="cpu")
        found = {each: model.attribute(text, each, max_new_tokens=1) for each in names}
        why = found[names[0]]
        option = why.written[0].id if why.written else model.task.labels.index(why.outputs[0])
        loader = getattr(transformers, f"AutoModelFor{kind}")
        network = loader.from_pretrained(name, dtype=torch.float32, attn_implementation="eager")
        embeddings = network.get_input_embeddings()(torch.tensor([[t.id for t in why.tokens]]))
        baseline = embeddings * torch.tensor([t.special for t in why.tokens])[:, None]
        return found, partial(log_odds, network, option), embeddings.detach(), baseline.detach()

    def compare(why: Any, peer: str, scores: Tensor) -> None:
        gap = np.abs(why.scores[0] - scores.detach().sum(-1)[0].numpy()).max()
        largest = np.abs(why.scores).max()
        print(f"{why.model}, {why.method}: {gap:.1e} from {peer}, in scores up to {largest:.2f}")

    gradient = ["gradient_x_input", "integrated_gradients"]
    for case in [(SST2, REVIEW, "SequenceClassification"), (GPT2, PROMPT, "CausalLM")]:
        found, value, embeddings, baseline = prepared(*case, gradient)
        embeddings.requires_grad_()
        compare(found[gradient[0]], "Captum", InputXGradient(value).attribute(embeddings))
        scores = IntegratedGradients(value).attribute(embeddings, baseline, n_steps=50)
        compare(found[gradient[1]], "Captum", scores)

    cases = {"gpt2": (GPT2, PROMPT), "llama": (LLAMA, "What is the capital of France?")}
    cases = {family: prepared(*case, "CausalLM", ["attnlrp"]) for family, case in cases.items()}
    for family, (found, value, embeddings, _) in cases.items():
        patch_with_lxt(family)
        compare(
            found["attnlrp"], "lxt", InputXGradient(value).attribute(embeddings.requires_grad_())
        )


def patch_with_lxt(family: str) -> None:
    """lxt 2.1 was written for transformers 4. Its patches still run, but not its loader."""
    root = Path(find_spec("lxt").submodule_search_locations[0])
    for name in ("efficient", "efficient.models"):  # without their __init__.py
        package = sys.modules.setdefault(f"lxt.{name}", ModuleType(f"lxt.{name}"))
        package.__path__ = [str(root.joinpath(*name.split(".")))]
    patches = import_module("lxt.efficient.patches")
    modeling = import_module(f"transformers.models.{family}.modeling_{family}")
    modeling.eager_attention_forward = patches.wrap_attention_forward(
        modeling.eager_attention_forward
    )
    for target, patch in import_module(f"lxt.efficient.models.{family}").attnLRP.items():
        if isinstance(target, type) and target is not torch.nn.Dropout:
            patch(target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["methods", "captum", "inseq", "equal"])
    parser.add_argument("reviews", nargs="?", type=Path)
    parser.add_argument("--count", type=int, default=50, help="of reviews")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if options.part == "inseq":
        inseq(options.rounds)
    elif options.part == "equal":
        equal()
    else:
        {"methods": methods, "captum": captum}[options.part](sample(options.reviews, options.count))
