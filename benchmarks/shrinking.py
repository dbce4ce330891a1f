"""What pruning, int8 and distillation do to the shipped models, on their recipes' dev data.

    python benchmarks/shrinking.py DATA_FOLDER [--models zh-en …] [--distil intent-zh …]

Heads are ranked on the training data, and scores use as much of dev as the page does. Nothing reads
a test file. The teacher was trained on every answer, also where its students get a tenth of them.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
from tabulate import tabulate

import viz_transformer as vt
from viz_transformer.models import smaller
from viz_transformer.models.catalog import shipped_names
from viz_transformer.models.native.model import NativeModel
from viz_transformer.paths import checkpoints_folder
from viz_transformer.trace import Head
from viz_transformer.training.evaluation import Evaluator
from viz_transformer.training.examples import Splits
from viz_transformer.training.recipes import read_recipe
from viz_transformer.training.runs import eval_sets
from viz_transformer.training.runs.messages import format_metric
from viz_transformer.training.shrinking import benchmark, importance, plans, sets
from viz_transformer.training.shrinking.distilling import Distiller

STAGES = 3
HEADER = ["Model", "Version", "Score", "Parameters", "Memory, MB", "File, MB", "1 text, ms"]


def least_important(model: vt.Model, data: Splits, count: int) -> list[Head]:
    gone: list[Head] = []
    for stage in range(1, STAGES + 1):
        so_far = NativeModel("pruned", smaller.pruned_checkpoint(model, gone))
        found = importance.head_importance(
            so_far, eval_sets.subsample(data.train, sets.RANKING_SHARE)
        )
        gone += importance.least_important(found, round(count * stage / STAGES) - len(gone))
    return gone


def versions(name: str, data: Splits, steps: int, folder: Path) -> Iterator[tuple[str, Path]]:
    model = vt.load(name, device="cpu")
    yield "original", checkpoints_folder() / name
    smaller.quantise(model, folder / "int8")
    yield "int8 weights", folder / "int8"
    smaller.quantise(model, folder / "both", activations=True)
    yield "int8 weights and activations", folder / "both"
    heads, count = importance.present_heads(model.info), plans.heads_to_remove(model, None)
    shuffled = importance.removable(random.Random(0).sample(heads, len(heads)))
    for how, gone in (("ranked", least_important(model, data, count)), ("random", shuffled)):
        smaller.prune(model, gone[:count], folder / how)
        yield f"{count} of {len(heads)} heads removed, {how}", folder / how
    if not steps:
        return
    asked = plans.CompressionOptions(steps=steps)
    settings, heat = (
        plans.student_settings(model, asked),
        plans.temperature_for(model, asked),
    )
    for answers in (len(data.train), len(data.train) // 10):
        for how, weight in (("distilled", asked.weight), ("alone", 0)):
            trainer = Distiller(model, data, settings, heat, weight, "cpu", answers)
            trainer.cache_teacher_logits()
            trainer.advance(steps)
            trainer.learner.save(place := folder / f"{how}-{answers}")
            yield f"student, {how}, {answers:,} labels, {steps:,} steps", place


def rows(name: str, data_folder: Path, steps: int, folder: Path) -> Iterator[list[str]]:
    data, _ = read_recipe(checkpoints_folder() / name / "recipe.toml", data_folder)
    dev = eval_sets.subsample(data.dev)
    folders = dict(versions(name, data, steps, folder))
    models = [vt.load(each, device="cpu") for each in folders.values()]
    scores = [Evaluator(model, dev).score().metrics for model in models]
    prompts = sorted(benchmark.prompts_for(models, dev), key=lambda prompt: len(prompt.text))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    times = [benchmark.latency_ms(models, prompts[len(prompts) // 2], n) for n in (1, 16)]
    torch.set_num_threads(threads)
    for (version, place), model, score, *took in zip(
        folders.items(), models, scores, *times, strict=True
    ):
        metric, value = next(iter(score.items()))
        sizes = (model.info.nbytes, benchmark.weight_bytes(place))
        yield [
            f"{name} ({sets.size_of(dev)})" if version == "original" else "",
            version,
            f"{metric} {format_metric(metric, value)}",
            f"{benchmark.parameters_of(model):,}",
            *(f"{size / 1e6:.1f}" for size in sizes),
            *(f"{milliseconds:.2f}" for milliseconds in took),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path, help="as for the recipes' --data-folder")
    parser.add_argument("--models", nargs="+", default=shipped_names())
    parser.add_argument("--distil", nargs="*", default=["intent-zh"])
    parser.add_argument("--steps", type=int, default=1000, help="of each student")
    arguments = parser.parse_args()
    table: list[list[str]] = []
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            steps = arguments.steps * (name in arguments.distil)
            table += rows(name, arguments.data_folder, steps, Path(folder))
    print(tabulate(table, [*HEADER, "16 texts, ms"], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
