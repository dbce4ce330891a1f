"""Distil a model into a small student, beside the same student trained alone."""

from argparse import ArgumentParser, Namespace

from viz_transformer.cli.compression import add_shared_arguments, compress


def add_arguments(parser: ArgumentParser) -> None:
    add_shared_arguments(parser)
    group = parser.add_argument_group("student")
    group.add_argument("--layers", metavar="N", help="default: 2")
    group.add_argument("--width", metavar="N", help="its d_model, a multiple of 8; default: 64")
    group.add_argument("--steps", metavar="N", help="default: 600")
    group.add_argument("--temperature", metavar="T", help="default: 2; 1 for a large vocabulary")
    group.add_argument("--weight", metavar="W", help="of the teacher in the loss; default: 0.7")
    group.add_argument(
        "--labelled",
        metavar="PERCENT",
        help="of the examples keep their labels, and the teacher labels the rest; "
        "default: 100, or 10 for the built-in sentences",
    )
    group.add_argument("--seed", metavar="N")
    parser.add_argument("--device", default="auto", help="cpu, cuda or mps; default: the best")


def run(arguments: Namespace) -> None:
    compress("distil", arguments)
