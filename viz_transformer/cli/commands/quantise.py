"""Quantise a model's weights to int8, and measure what that gains and costs."""

from argparse import ArgumentParser, Namespace

from viz_transformer.cli.compression import add_shared_arguments, compress


def add_arguments(parser: ArgumentParser) -> None:
    add_shared_arguments(parser)
    parser.add_argument(
        "--activations",
        action="store_true",
        help="quantise each layer's input too: faster on some processors, far slower on others",
    )


def run(arguments: Namespace) -> None:
    compress("quantise", arguments)
