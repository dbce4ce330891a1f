"""Pairs a second and peak memory of a recipe, in this checkout and in another one.

    python benchmarks/training.py RECIPE --data-folder FOLDER --against CHECKOUT

Each checkout trains in a process of its own, with the environment that it gives its workers. They
take turns, so that a slow minute of the machine falls on both. It needs Linux, for the peak.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

WARM_UP_STEPS = 5


def measure(recipe: Path, data_folder: Path, steps: int) -> dict[str, float]:
    from viz_transformer.training.loop import Trainer
    from viz_transformer.training.recipes import read_recipe

    trainer = Trainer(*read_recipe(recipe, data_folder), device="cpu")
    trainer.advance(WARM_UP_STEPS)
    began = time.perf_counter()
    pairs = trainer.advance(steps).samples
    seconds = time.perf_counter() - began
    kibibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"speed": pairs / seconds, "gigabytes": kibibytes * 1024 / 1e9}


def output_of(arguments: list[str], environment: dict[str, str]) -> str:
    return subprocess.check_output([sys.executable, "-P", *arguments], env=environment, text=True)


def measure_in(checkout: Path) -> dict[str, float]:
    ask = (
        "import json; from viz_transformer.training.runs.queue import worker_environment;"
        "print(json.dumps(worker_environment()))"
    )
    environment = json.loads(output_of(["-c", ask], {**os.environ, "PYTHONPATH": str(checkout)}))
    return json.loads(output_of([*sys.argv, "--measure"], environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("--data-folder", type=Path, required=True)
    parser.add_argument("--against", type=Path, required=True, help="the other checkout")
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.recipe, arguments.data_folder, arguments.steps)))
        return
    checkouts = {
        "other": arguments.against.absolute(),
        "this": Path(__file__).absolute().parents[1],
    }
    rounds = [
        {name: measure_in(folder) for name, folder in checkouts.items()}
        for _ in range(arguments.rounds)
    ]
    speeds = {name: median(each[name]["speed"] for each in rounds) for name in checkouts}
    print("| checkout | pairs a second | against the other | peak GB |")
    print("| --- | ---: | ---: | ---: |")
    for name, speed in speeds.items():
        peak = max(each[name]["gigabytes"] for each in rounds)
        print(f"| {name} | {speed:.0f} | {speed / speeds['other']:.2f}× | {peak:.2f} |")


if __name__ == "__main__":
    main()
