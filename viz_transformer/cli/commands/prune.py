"""Prune a model's least important heads, and evaluate it at each stage."""

from argparse import ArgumentParser, Namespace

from viz_transformer.cli.compression import add_shared_arguments, compress


def add_arguments(parser: ArgumentParser) -> None:
    add_shared_arguments(parser)
    parser.add_argument("--remove", metavar="N", help="heads; default: a quarter of them")


def run(arguments: Namespace) -> None:
    compress("prune", arguments)
