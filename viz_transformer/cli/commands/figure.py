"""Save a head's picture, or its numbers, for a text, a file of texts, an image or audio."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from viz_transformer.cli.options import add_language_options, with_languages
from viz_transformer.errors import InputError
from viz_transformer.strings import Message


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="?", help="for CLIP: captions, one a line")
    parser.add_argument("--image", type=Path, help="an image, for ViT, DINOv2, DETR or CLIP")
    parser.add_argument("--audio", type=Path, help="up to 30 seconds of speech, for Whisper")
    add_language_options(parser)
    parser.add_argument(
        "--sentences", type=Path, help="a text file; each line gets a numbered file"
    )
    parser.add_argument("--encoding", default="utf-8", help="of that file, such as gbk")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help=".png .svg .pdf .html .csv or .npz"
    )
    parser.add_argument(
        "--model", help="shipped name, run, folder or Hub id; default: one that fits the input"
    )
    parser.add_argument("--pair", help="the second text of a sentence pair")
    parser.add_argument("--target", help="an output to show in place of the model's, or a caption")
    parser.add_argument("--stack", help="encoder, decoder or cross")
    parser.add_argument(
        "--layer", help="a number from 0, or mean; default: that of the default head"
    )
    parser.add_argument("--head", help="a number from 0, or mean")
    parser.add_argument("--view", choices=("heatmap", "lines", "text", "matrix"))
    parser.add_argument("--query", help="the row to mark, or to shade the text by")
    parser.add_argument("--hide", choices=("special", "first"), help="tokens to leave out")
    parser.add_argument("--renormalise", action="store_true", help="rescale rows after hiding")
    parser.add_argument("--words", action="store_true", help="merge subwords into words")
    parser.add_argument("--rollout", action="store_true", help="attention rollout over the layers")
    parser.add_argument("--norms", action="store_true", help="weigh by what each weight carries")
    parser.add_argument("--boost", action="store_true", help="use a square-root colour scale")
    parser.add_argument("--lang", choices=("en", "zh"), default="en")
    parser.add_argument("--preset", choices=("fit", "slide", "column", "grey"), default="fit")


def run(arguments: argparse.Namespace) -> None:
    from viz_transformer.models.catalog import default_model
    from viz_transformer.models.loading import load
    from viz_transformer.models.media import read_clip, read_photo
    from viz_transformer.views.builders.selection import Selection
    from viz_transformer.views.export.save import FileOptions, check_format, format_of

    # Whatever can be refused is refused before a model is loaded, or downloaded.
    check_format(format_of(arguments.output))
    texts = (arguments.text is not None) + (arguments.sentences is not None)
    if texts > 1 or not (texts or arguments.image or arguments.audio):
        raise InputError("errors.text_or_file")
    if arguments.image:
        read_photo(arguments.image)
    clip = arguments.audio and read_clip(arguments.audio)
    lines = read_lines(arguments.sentences, arguments.encoding) if arguments.sentences else {}
    names = [field.name for kind in (Selection, FileOptions) for field in fields(kind)]
    options = {name: value for name in names if (value := getattr(arguments, name, None))}
    model = load(arguments.model or default_model(bool(texts), bool(arguments.image), bool(clip)))
    model = with_languages(model, arguments)
    others = {"pair": arguments.pair, "target": arguments.target, "image": arguments.image}

    def save(text: str, path: Path) -> Path:
        trace = model.trace(text, audio=clip, norms=arguments.norms, **others)
        for note in trace.notes:
            if note.key == "notes.wrong_script":  # a file of numbers has no room for it
                print(note.render(arguments.lang), file=sys.stderr)
        return trace.save(path, **options)

    if lines:
        save_each(lines, arguments.output, save)
    else:
        print(save(arguments.text or "", arguments.output))


def read_lines(path: Path, encoding: str) -> dict[int, str]:
    """By line number, without the blank ones."""
    from viz_transformer.data.files.base import DataFile

    lines = enumerate(DataFile.at(path).text(encoding).split("\n"), 1)
    return {number: line.strip() for number, line in lines if line.strip()}


def save_each(lines: dict[int, str], output: Path, save: Callable[[str, Path], Path]) -> None:
    """head.svg becomes head-01.svg for line 1. A bad line is reported, and the rest are saved."""
    from tqdm import tqdm

    failed, digits = 0, len(str(max(lines)))
    for number, text in tqdm(lines.items(), unit="figure", disable=None):
        try:
            tqdm.write(str(save(text, output.with_stem(f"{output.stem}-{number:0{digits}}"))))
        except InputError as error:
            if error.field not in ("text", "query", "hide"):
                raise  # it would be the same for every line
            failed += 1
            problem = Message("errors.on_line", line=number, problem=error.message)
            tqdm.write(str(problem), sys.stderr)
    if failed:
        raise InputError("errors.some_failed", failed=failed, lines=len(lines))
