"""Fine-tune a model, or train one from scratch, as a run that the app can show."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from viz_transformer.cli.options import add_data_options, add_language_options, read_data
from viz_transformer.errors import InputError
from viz_transformer.paths import checkpoints_folder
from viz_transformer.strings import Message

if TYPE_CHECKING:
    from viz_transformer.training.runs.dataset import Dataset
    from viz_transformer.training.settings import Settings

HYPERPARAMETERS = {
    "steps": int,
    "batch_size": int,
    "learning_rate": float,
    "warmup_steps": int,
    "label_smoothing": float,
    "clip": float,
    "seed": int,
    "rehearsal": float,
    "unknown_rate": float,
    "back_translations": int,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recipe",
        nargs="?",
        help="in place of --data: a recipe file, a shipped model's name, or a task such as dates",
    )
    parser.add_argument(
        "--model", help="tiny, small, base or lstm from scratch; a shipped name, run or Hub id"
    )
    parser.add_argument("--name", help="of the run and its model; default: from the data")
    parser.add_argument("--probe", default="", help="the text whose attention is recorded")
    parser.add_argument("--probe-pair", default="", help="its second text, or its passage")
    parser.add_argument("--examples", type=int, metavar="N", help="train on only N examples")
    parser.add_argument(
        "--twin", action="store_true", help="also train --model from random weights, and compare"
    )
    parser.add_argument("--device", default="auto", help="cpu, cuda or mps; default: the best")
    parser.add_argument("--detach", action="store_true", help="return once the run has started")
    add_data_options(parser, required=False)
    add_language_options(parser)
    parser.add_argument("--dev", type=Path, nargs="+", metavar="FILE", help="held-out examples")
    parser.add_argument("--data-folder", type=Path, default=Path(), help="holds a recipe's data")
    tuning = parser.add_argument_group("settings, chosen to fit the model and data if left out")
    tuning.add_argument(
        "--lora", action=argparse.BooleanOptionalAction, help="for a Hub model; default: for chat"
    )
    for name, kind in HYPERPARAMETERS.items():
        tuning.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar="N")


def run(arguments: argparse.Namespace) -> None:
    from viz_transformer.cli.progress import follow
    from viz_transformer.training.runs import queue, untrained_baseline
    from viz_transformer.training.runs.base_model import resolve_name
    from viz_transformer.training.runs.dataset import suggested_base, with_base_examples
    from viz_transformer.training.runs.folder import all_runs, check_name, unique_name

    if arguments.name is not None:
        check_name(arguments.name)  # before a large file is read
    dataset, settings, name = read_dataset(arguments)
    given = {key: getattr(arguments, key) for key in ("lora", *HYPERPARAMETERS)}
    given |= {
        key: getattr(arguments, key) or None for key in ("source_language", "target_language")
    }
    given["model"] = resolve_name(arguments.model or settings.model)
    settings = replace(settings, **{key: v for key, v in given.items() if v is not None})
    if arguments.twin:
        untrained_baseline.check(settings)
    if arguments.twin or arguments.examples is not None:
        dataset = dataset.limited(arguments.examples)
    dataset = dataset.for_model(settings)
    unprinted = [note for note in dataset.notes if note.key.startswith(("runs.", "builtin."))]
    print(*filter(None, [dataset.size_summary, dataset.label_summary, *unprinted]), sep="\n")
    if arguments.data and not arguments.model and (model := suggested_base(dataset.data)):
        key = "runs.chosen_base" if resolve_name(model) == settings.model else "runs.better_base"
        print(Message(key, model=model))
    config = dataset.run_config(settings, arguments.probe, pair=arguments.probe_pair)
    config = replace(config, device=arguments.device)
    base = next((each for each in all_runs() if each.name == settings.model), None)
    data = with_base_examples(dataset.data, base)
    submit = untrained_baseline.submit if arguments.twin else queue.submit
    follow(submit(arguments.name or unique_name(name), config, data), arguments.detach)


def read_dataset(arguments: argparse.Namespace) -> tuple["Dataset", "Settings", str]:
    """The data, the settings that go with it, and a name for the run."""
    from viz_transformer.data.builtin import CHAT_MODEL, DATASETS
    from viz_transformer.training.runs.dataset import Dataset
    from viz_transformer.training.settings import Settings

    if bool(arguments.data) == bool(arguments.recipe):
        raise InputError("runs.what_to_train", tasks=", ".join(DATASETS))
    if arguments.data:
        parsed = read_data(arguments)
        arguments.task = parsed.task  # a small held-out file might look like another task's
        dev = read_data(arguments, arguments.dev) if arguments.dev else None
        dataset = Dataset.from_files(parsed, " + ".join(f.name for f in arguments.data), dev)
        settings = Settings(CHAT_MODEL) if dataset.task.needs_chat_template else Settings()
        return dataset, settings, arguments.data[0].stem
    if builtin := DATASETS.get(arguments.recipe):
        settings = builtin.settings_for(arguments.model or builtin.settings.model)
        return Dataset.from_builtin(builtin), settings, builtin.name
    places = (Path(arguments.recipe), checkpoints_folder() / arguments.recipe / "recipe.toml")
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise InputError("runs.no_such_recipe", name=arguments.recipe, tasks=", ".join(DATASETS))
    from viz_transformer.training.recipes import read_recipe

    data, settings = read_recipe(path, arguments.data_folder)
    name = path.absolute().parent.name if path.stem == "recipe" else path.stem
    return Dataset.from_splits(data, name), settings, name
