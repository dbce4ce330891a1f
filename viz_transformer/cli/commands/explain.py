"""Explain an answer: which words, heads or layers made it. For a whole file, see `evaluate`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import viz_transformer as vt
from viz_transformer.cli.options import add_language_options, with_languages
from viz_transformer.errors import InputError
from viz_transformer.strings import render

if TYPE_CHECKING:
    from viz_transformer.explain.attribution import Attribution
    from viz_transformer.explain.lens import Lens
    from viz_transformer.explain.result import Progress, Result
    from viz_transformer.models.base import Model

Table = Iterator[Sequence[Any]]  # its first row is the header

MAX_ROWS = 10  # of a grid, only the largest cells are printed


def word_scores(result: "Attribution") -> Table:
    """A column for each output, or in a comparison for each method."""
    from viz_transformer.views.builders.captions import token_label
    from viz_transformer.views.builders.explain.attribution import output_labels

    names, scores = output_labels(result), list(result.scores)
    if comparison := result.comparison:
        names, scores = list(comparison.scores), list(comparison.scores.values())
    yield "token", *names
    yield from zip(map(token_label, result.tokens), *scores, strict=True)
    if comparison:
        yield "deletion area", *(comparison.areas[name] for name in names)


def largest_cells(result: "Result") -> Table:
    from viz_transformer.views.builders.explain import result_table

    table: list[list[Any]] = [[*row] for row in result_table(result)]
    header, *rows = table
    yield header
    yield from sorted(rows, key=lambda row: -abs(row[-1]))[:MAX_ROWS]


def layer_predictions(lens: "Lens") -> Table:
    from viz_transformer.views.builders.captions import token_label

    chosen, name = lens.chosen, token_label(lens.chosen.token)
    heading = f"prediction at {token_label(lens.tokens[chosen.position])}"
    yield "layer", heading, "probability", f"rank of {name}", f"probability of {name}"
    column = lens.positions.index(chosen.position)
    for depth, (rank, share) in enumerate(zip(chosen.ranks, chosen.probabilities, strict=True)):
        best = token_label(lens.options[column][lens.ids[depth, column, 0]])
        layer = depth - 1 if depth else "input"
        yield layer, best, lens.probabilities[depth, column, 0], int(rank), share


class Kind(NamedTuple):
    method: str  # of `Model`
    options: str  # the command's options that it takes
    summary: Callable[[Any], Table]


CONTRAST = "answer against decision start_token"
KINDS = {
    "attribution": Kind(
        "attribute", "method image answer against max_new_tokens decision compare", word_scores
    ),
    "contributions": Kind("contributions", CONTRAST, largest_cells),
    "patching": Kind("patch", f"{CONTRAST} corrupt over stack", largest_cells),
    "ablation": Kind("ablate_heads", f"{CONTRAST} replacement stack", largest_cells),
    "lens": Kind("lens", "answer position", layer_predictions),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", nargs="?", help="the model's input")
    parser.add_argument("--pair", help="the second text of a sentence pair, or a passage")
    parser.add_argument("--model", help="shipped name, run, folder or Hub id; default: zh-en")
    add_language_options(parser)
    parser.add_argument(
        "--kind", choices=KINDS, help="default: attribution, or with --corrupt patching"
    )
    parser.add_argument("--answer", help="the class or text to explain; default: the model's own")
    parser.add_argument("--against", help="another answer: why the first, and not this one?")
    parser.add_argument(
        "--decision", type=int, metavar="N", help="which of several outputs, counted from 0"
    )
    parser.add_argument("-o", "--output", type=Path, help=".png .svg .pdf .html or .csv")
    parser.add_argument("--figure", default="", help="another than the first, such as faithfulness")
    parser.add_argument("--preset", choices=("fit", "slide", "column", "grey"), default="fit")
    parser.add_argument("--lang", choices=("en", "zh"), default="en")
    parser.add_argument("--device", default="auto")

    words = parser.add_argument_group("attribution")
    words.add_argument(
        "--method",
        help="attnlrp (default), occlusion, integrated_gradients, gradient_x_input, attention "
        "or rollout",
    )
    words.add_argument("--image", type=Path, help="in place of the text, for ViT")
    words.add_argument("--max-new-tokens", type=int, metavar="N", help="the most to generate")
    words.add_argument(
        "--compare", action="store_const", const=True, help="all methods, with deletion curves"
    )

    heads = parser.add_argument_group("contributions, patching and ablation")
    heads.add_argument("--corrupt", help="a text of as many tokens that changes the answer")
    heads.add_argument("--over", choices=("heads", "residual", "attention", "mlp"))
    heads.add_argument("--replacement", choices=("mean", "zero"), help="of an ablated head")
    heads.add_argument("--stack", help="encoder, decoder or cross")
    heads.add_argument(
        "--start-token", action="store_const", const=True, help="put a start-of-text token first"
    )

    lens = parser.add_argument_group("lens")
    lens.add_argument("--position", type=int, metavar="N", help="at which to follow the answer")


def run(arguments: Namespace) -> None:
    from viz_transformer.models.catalog import default_model

    name = arguments.kind or ("attribution" if arguments.corrupt is None else "patching")
    check_options(name, arguments)
    default = default_model(arguments.text is not None, bool(arguments.image), audio=False)
    model = vt.load(arguments.model or default, device=arguments.device)
    result = compute(with_languages(model, arguments), name, arguments)
    report(result, KINDS[name].summary(result), arguments)
    if arguments.output:
        options = {key: getattr(arguments, key) for key in ("figure", "preset", "lang")}
        result.save(arguments.output, **options)


def check_options(name: str, arguments: Namespace) -> None:
    """A mistake should not wait for a download."""
    from viz_transformer.explain.attribution import check_methods
    from viz_transformer.models.media import read_photo
    from viz_transformer.views.export.save import RESULT_FORMATS, check_format, format_of

    if arguments.text is None and not arguments.image:
        raise InputError("explain.needs_text")
    if name == "patching" and arguments.corrupt is None:
        raise InputError("explain.needs_corrupt")
    for option in (option for kind in KINDS.values() for option in kind.options.split()):
        if getattr(arguments, option) is not None and option not in KINDS[name].options.split():
            raise InputError("explain.other_kind", option=option.replace("_", "-"), kind=name)
    if arguments.method not in (None, "auto"):
        check_methods([arguments.method], "method")
    if arguments.image:
        read_photo(arguments.image)
    if arguments.output:
        check_format(format_of(arguments.output), RESULT_FORMATS)


def compute(model: "Model", name: str, arguments: Namespace) -> "Result":
    given = {option: getattr(arguments, option) for option in KINDS[name].options.split()}
    given = {option: value for option, value in given.items() if value is not None}
    text, pair = arguments.text or "", arguments.pair
    if name in ("attribution", "lens"):
        renamed = {"answer": "token" if name == "lens" else "target", "decision": "output"}
        given = {renamed.get(option, option): value for option, value in given.items()}
        given["pair"] = pair
    elif pair:  # both runs read the same second text
        text = (text, pair)
        given |= {"corrupt": (given["corrupt"], pair)} if "corrupt" in given else {}
    method = getattr(model, KINDS[name].method)
    if name == "contributions":  # one pass
        return method(text, **given)
    with progress_bar() as progress:
        return method(text, progress=progress, **given)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """It shows only in a terminal, and only once the work has taken a second."""
    from tqdm import tqdm

    with tqdm(delay=1, disable=None, leave=False) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


def report(result: "Result", table: Table, arguments: Namespace) -> None:
    """Under the words of the result's first picture, which say what the numbers are."""
    from tabulate import tabulate

    from viz_transformer.views.builders.explain import result_pictures

    picture = next(iter(result_pictures(result).values()))
    lines = [picture.title, picture.subtitle, *picture.notes]
    print(*(render(line, arguments.lang) for line in lines if line), sep="\n", end="\n\n")
    header, *rows = table
    # Formatted here, since tabulate would take a token such as 007 for a number.
    cells = [
        [cell if isinstance(cell, int | str) else f"{cell:.3f}" for cell in row] for row in rows
    ]
    sides = ["left" if isinstance(cell, str) else "right" for cell in rows[0]]
    print(tabulate(cells, [*map(str, header)], disable_numparse=True, colalign=sides))
