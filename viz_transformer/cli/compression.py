"""What the commands prune, quantise and distil share."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from viz_transformer.cli.options import add_data_options, read_data_for
from viz_transformer.errors import InputError

if TYPE_CHECKING:
    from viz_transformer.models.base import Model
    from viz_transformer.training.runs.dataset import Dataset
    from viz_transformer.training.shrinking.records import CompressionMethod


def add_shared_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", required=True, help="a shipped name, run, folder or Hub id")
    parser.add_argument("--name", help="of the run and its model; default: from --model")
    parser.add_argument("--set", metavar="TASK", help="in place of --data: a task such as dates")
    parser.add_argument("--detach", action="store_true", help="return once the run has started")
    add_data_options(parser, required=False)


def compress(method: "CompressionMethod", arguments: Namespace) -> None:
    from viz_transformer.cli.progress import follow
    from viz_transformer.models.loading import load
    from viz_transformer.parse_settings import read_settings
    from viz_transformer.training.runs.folder import check_name, unique_name
    from viz_transformer.training.shrinking import plans

    if arguments.name is not None:
        check_name(arguments.name)
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    options = read_settings(plans.CompressionOptions, given)
    model = load(arguments.model, device="cpu")
    plans.check_model(method, model)
    dataset = chosen_dataset(method, model, arguments)
    plan = plans.make_plan(method, model, arguments.model, dataset, options)
    plan = replace(plan, config=replace(plan.config, device=getattr(arguments, "device", "cpu")))
    run = plans.submit(arguments.name or unique_name(plans.default_name(method, model)), plan)
    del model  # the worker loads its own
    follow(run, arguments.detach)


def chosen_dataset(method: "CompressionMethod", model: "Model", arguments: Namespace) -> "Dataset":
    from viz_transformer.data.builtin import DATASETS
    from viz_transformer.training.runs import eval_sets
    from viz_transformer.training.runs.dataset import Dataset
    from viz_transformer.training.runs.folder import find_run
    from viz_transformer.training.shrinking import sets

    if arguments.set and (arguments.data or arguments.set not in DATASETS):
        raise InputError("shrinking.which_data", tasks=", ".join(DATASETS))
    if arguments.set:
        return eval_sets.load_set(arguments.set)
    if arguments.data:
        parsed = read_data_for(sets.scored_task(model), arguments)
        name = " + ".join(file.name for file in arguments.data)
        return sets.split_for(method, Dataset.from_files(parsed, name))
    run = None
    with suppress(InputError):
        run = find_run(arguments.model)
    return sets.usual_material(model, run)
