"""Save one head's picture as PNG, SVG or PDF."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="ends in .png, .svg or .pdf"
    )
    parser.add_argument("--model", default="zh-en", help="shipped name, run, folder or Hub id")
    parser.add_argument("--pair", help="the second text of a sentence pair")
    parser.add_argument("--target", help="a translation to show in place of the model's")
    parser.add_argument("--stack", help="encoder, decoder or cross")
    parser.add_argument("--layer", help="a number from 0, or mean; default: the clearest head's")
    parser.add_argument("--head", help="a number from 0, or mean")
    parser.add_argument("--view", choices=("heatmap", "lines", "text"))
    parser.add_argument("--query", help="the row to mark, or to shade the text by")
    parser.add_argument("--hide", choices=("special", "first"), help="tokens to leave out")
    parser.add_argument("--renormalise", action="store_true", help="rescale rows after hiding")
    parser.add_argument("--words", action="store_true", help="merge pieces into words")
    parser.add_argument("--rollout", action="store_true", help="follow attention through layers")
    parser.add_argument("--boost", action="store_true", help="use a square-root colour scale")
    parser.add_argument("--lang", choices=("en", "zh"), default="en")


def run(arguments: argparse.Namespace) -> None:
    from dataclasses import fields

    from viz_transformer.models.loading import load
    from viz_transformer.views.export import check_format
    from viz_transformer.views.selection import Selection

    check_format(arguments.output.suffix[1:].lower())  # before a model is loaded or downloaded
    given = {field.name: getattr(arguments, field.name, None) for field in fields(Selection)}
    options = {name: value for name, value in given.items() if value is not None}
    model = load(arguments.model)
    trace = model.trace(arguments.text, pair=arguments.pair, target=arguments.target)
    print(trace.save(arguments.output, lang=arguments.lang, **options))
