"""List, stop, resume or delete training runs, whether the app or a command started them."""

import argparse

from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = ("list", "stop", "resume", "delete")
    parser.add_argument("action", nargs="?", choices=actions, default="list")
    parser.add_argument("name", nargs="?", help="of the run")
    parser.add_argument("--detach", action="store_true", help="do not wait for stop or resume")


def run(arguments: argparse.Namespace) -> None:
    from viz_transformer.cli import progress
    from viz_transformer.training.runs import queue
    from viz_transformer.training.runs.folder import find_run

    if arguments.action == "list":
        print(listing())
        return
    if not arguments.name:
        raise InputError("runs.needs_name", action=arguments.action)
    chosen = find_run(arguments.name)
    if arguments.action == "delete":
        queue.delete(chosen)
        print(Message("runs.deleted", name=chosen.name))
    elif arguments.action == "stop":
        queue.stop(chosen)
        if not arguments.detach:
            progress.watch(chosen)
            progress.print_summary(chosen)
    else:
        queue.resume(chosen)
        if not arguments.detach:
            progress.follow(chosen)


def listing() -> str:
    from viz_transformer.training.runs import messages
    from viz_transformer.training.runs.folder import all_runs

    runs, lines = all_runs(), []
    for each in runs:
        parts: list[Text | None] = [each.name.ljust(max(len(other.name) for other in runs))]
        try:
            status, headline = each.status(), messages.latest_score(each)
            parts += [messages.state(each, status), headline, messages.error(each, status)]
            parts.append(Message("runs.published") if each.published_flag.exists() else None)
        except InputError as error:
            parts.append(error.message)
        lines.append("  |  ".join(str(part) for part in parts if part))
    return "\n".join(lines) or str(Message("runs.no_runs"))
