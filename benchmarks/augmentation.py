"""What back-translation and token dropout add to a few labels.

    python benchmarks/augmentation.py FOLDER [--rows 300] [--seeds 3] [--model small]

FOLDER holds the data that intent-zh's recipe names. Each seed draws its own training
rows, every variant takes the same number of steps, and accuracy is on dev.
"""

import argparse
import random
from pathlib import Path
from statistics import fmean

from viz_transformer.paths import checkpoints_folder
from viz_transformer.training.examples import Splits
from viz_transformer.training.loop import Trainer
from viz_transformer.training.recipes import Recipe
from viz_transformer.training.settings import Settings

VARIANTS = {
    "none": {},
    "token dropout 0.15": {"unknown_rate": 0.15},
    "4 back-translations": {"back_translations": 4},
    "both": {"unknown_rate": 0.15, "back_translations": 4},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--model", default="small")
    arguments = parser.parse_args()
    recipe = Recipe.from_file(checkpoints_folder() / "intent-zh" / "recipe.toml")
    whole = recipe.read(arguments.folder)
    print("| augmentation | mean accuracy | each seed |\n| --- | ---: | --- |")
    for name, changes in VARIANTS.items():
        scores = []
        for seed in range(arguments.seeds):
            data = Splits(random.Random(seed).sample(whole.train, arguments.rows), whole.dev)
            settings = Settings(arguments.model, steps=arguments.steps, seed=seed, **changes)
            trainer = Trainer(data, settings)
            trainer.advance(arguments.steps)
            scores.append(trainer.evaluate().metrics["accuracy"])
        each = ", ".join(f"{score:.1f}" for score in scores)
        print(f"| {name} | {fmean(scores):.1f} | {each} |", flush=True)


if __name__ == "__main__":
    main()
