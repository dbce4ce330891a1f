"""Our Transformer, an LSTM, BiLSTM-CRF and fine-tuned bert-base-chinese in the same loop.

    python benchmarks/baselines.py FOLDER [--seconds 15 | --full] [--tasks …] [--models …]

FOLDER holds the data that the recipes of intent-zh, ner-zh and shakespeare name. By default every
model has the loop's default settings and the same few seconds. With --full, the Transformer follows
its shipped recipe and the others train to their end, which wants a GPU. Scores are on test data.
"""

import argparse
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from crf import lstm_crf_learner

from viz_transformer.paths import checkpoints_folder
from viz_transformer.training.examples import Splits
from viz_transformer.training.loop import Trainer
from viz_transformer.training.recipes import Recipe
from viz_transformer.training.settings import Settings

BERT = "google-bert/bert-base-chinese"
MODELS = {"transformer": "small", "lstm": "lstm", "lstm-crf": "lstm", "bert": BERT}
# What the LSTM changes in each recipe. Its width gives it about as many parameters.
LSTM_CHANGES = {
    "intent-zh": {
        "network": {"layers": 2, "d_model": 384, "dropout": 0.3},
        "steps": 2000,
        "learning_rate": 3e-3,
        "consistency": 1.0,
        "unknown_rate": 0.1,
    },
    "ner-zh": {
        "network": {"layers": 2, "d_model": 320, "dropout": 0.3},
        "steps": 2000,
    },
    "shakespeare": {
        "network": {"layers": 2, "d_model": 336, "dropout": 0.25},
        "steps": 4000,
        "batch_size": 64,
        "learning_rate": 5e-3,
        "warmup_steps": None,
        "schedule": "linear",
        "weight_decay": 0.1,
        "averaging": 0.0,
        "consistency": 0.0,
    },
}
# BERT sees both ways, so it cannot generate, and a CRF is for tags.
IMPOSSIBLE = {("shakespeare", "bert"), ("shakespeare", "lstm-crf"), ("intent-zh", "lstm-crf")}
TIMED_STEPS = 3


def settings_for(model: str, task: str, recipe: Recipe, full: bool) -> Settings:
    if not full or model == "bert":
        return Settings(model=MODELS[model])
    if MODELS[model] == "lstm":
        return replace(recipe.settings, model="lstm", reconstruction=0.0, **LSTM_CHANGES[task])
    return recipe.settings


def train_for(trainer: Trainer, seconds: float) -> int:
    """Fit the whole schedule, warm-up and decay, into about this time. Returns the rows read."""
    samples = trainer.advance(1).samples
    began = time.perf_counter()
    samples += trainer.advance(TIMED_STEPS).samples
    steps = max(trainer.step + 1, int(seconds * TIMED_STEPS / (time.perf_counter() - began)))
    trainer.plan = trainer.plan._replace(steps=steps, warmup_steps=steps // 10)
    return samples + trainer.advance(steps).samples


def measure(task: str, model: str, arguments: argparse.Namespace) -> str:
    recipe = Recipe.from_file(checkpoints_folder() / task / "recipe.toml")
    data = recipe.read(arguments.folder)
    if recipe.data.test:
        data = Splits(data.train, recipe.examples(recipe.data.test, arguments.folder))
    settings = settings_for(model, task, recipe, arguments.full)
    build = partial(lstm_crf_learner, data, settings) if model == "lstm-crf" else None
    trainer = Trainer(data, settings, build=build)
    began = time.perf_counter()
    if arguments.full:
        samples = trainer.advance(trainer.plan.steps).samples
    else:
        samples = train_for(trainer, arguments.seconds)
    seconds = time.perf_counter() - began
    metric, score = next(iter(trainer.evaluate().metrics.items()))
    parameters = sum(parameter.numel() for parameter in trainer.parameters)
    cells = f"{parameters / 1e6:.1f}M | {score:.2f} | {seconds:.0f} | {samples / seconds:,.0f}"
    return f"| {task}, {metric.replace('_', ' ')} | {model} | {cells} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=15, help="of training for each model")
    parser.add_argument("--full", action="store_true", help="train to the end instead")
    parser.add_argument(
        "--tasks", nargs="+", choices=list(LSTM_CHANGES), default=list(LSTM_CHANGES)
    )
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    arguments = parser.parse_args()
    print("| task | model | parameters | score | seconds | samples a second |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for task in arguments.tasks:
        for model in arguments.models:
            if (task, model) not in IMPOSSIBLE:
                print(measure(task, model, arguments), flush=True)


if __name__ == "__main__":
    main()
