"""The `viz-transformer` command. Each module in `commands` is one subcommand.

A command has a docstring, `add_arguments(parser)` and `run(arguments)`. It imports torch and
gradio inside `run`, so that `--help` answers at once.
"""

import argparse
import io
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from viz_transformer.cli import commands
from viz_transformer.errors import InputError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="viz-transformer", description="See how a Transformer works. The default is `serve`."
    )
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{module.name}")
        subparser = subparsers.add_parser(
            module.name, help=command.__doc__, description=command.__doc__
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words.insert(0, "serve")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A redirected stream on Windows would otherwise refuse Chinese.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = build_parser().parse_args(words)
    try:
        arguments.run(arguments)
    except InputError as error:
        print("viz-transformer:", *str(error).split(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130  # as a shell reports Ctrl+C
    return 0
