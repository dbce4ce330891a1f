"""What masked-LM pre-training adds to a few labels, against an untrained twin.

    python benchmarks/pretraining.py FOLDER [--steps 4000] [--rows 300 1000] [--seeds 3]

FOLDER holds the data that intent-zh's recipe names. The `small` preset is pre-trained on the texts
of its training set, without their labels. Each seed then draws its own labelled rows, both twins
are fine-tuned as `train --twin` does it, and accuracy is on dev.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path
from statistics import fmean

from viz_transformer.paths import checkpoints_folder
from viz_transformer.training.examples import MaskedPassage, Splits
from viz_transformer.training.loop import Trainer
from viz_transformer.training.recipes import Recipe
from viz_transformer.training.runs.untrained_baseline import shared_settings
from viz_transformer.training.settings import Settings
from viz_transformer.training.splitting import hold_out


def trained(data: Splits, settings: Settings) -> Trainer:
    trainer = Trainer(data, settings)
    trainer.advance(settings.steps)
    return trainer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=4000, help="of pre-training")
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 1000])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    recipe = Recipe.from_file(checkpoints_folder() / "intent-zh" / "recipe.toml")
    whole, began = recipe.read(arguments.folder), time.perf_counter()
    texts = hold_out([MaskedPassage(example.text) for example in whole.train])
    pretrained = trained(texts, Settings("small", steps=arguments.steps))
    accuracy = pretrained.evaluate().metrics["masked_accuracy"]
    print(f"Pre-trained in {time.perf_counter() - began:.0f} s: {accuracy:.1f}% of masked tokens\n")
    print("| labels | weights | mean accuracy | each seed |\n| ---: | --- | ---: | --- |")
    with tempfile.TemporaryDirectory() as folder:
        pretrained.learner.save(Path(folder))
        for rows in arguments.rows:
            for name, is_random in (("pre-trained", False), ("untrained", True)):
                scores = []
                for seed in range(arguments.seeds):
                    data = Splits(random.Random(seed).sample(whole.train, rows), whole.dev)
                    settings = Settings(folder, random_weights=is_random, seed=seed)
                    settings = shared_settings(settings, rows)
                    scores.append(trained(data, settings).evaluate().metrics["accuracy"])
                each = ", ".join(f"{score:.1f}" for score in scores)
                print(f"| {rows} | {name} | {fmean(scores):.1f} | {each} |", flush=True)


if __name__ == "__main__":
    main()
