"""Evaluate a model on a file. For one that generates text, compare beam widths too."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import viz_transformer as vt
from viz_transformer.cli.options import (
    add_data_options,
    add_language_options,
    read_data_for,
    with_languages,
)
from viz_transformer.errors import InputError
from viz_transformer.strings import Language, Message, Text, render

if TYPE_CHECKING:
    from viz_transformer.training.beam_sweep import BeamSweepPoint

WIDTHS = (1, 2, 4, 8)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", required=True, help="a shipped name, run, folder or Hub id")
    add_data_options(parser)
    add_language_options(parser)
    parser.add_argument("--beams", type=int, nargs="+", metavar="K", help="default: 1 2 4 8")
    parser.add_argument("--rows", type=int, metavar="N", help="use N examples, spread evenly")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        help="plot quality to NAME.png, .svg or .pdf; time to NAME-time",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--lang", choices=["en", "zh"], default="en")
    parser.add_argument("--device", default="auto")


def run(arguments: Namespace) -> None:
    from viz_transformer.training.beam_sweep import CONTINUED_TOKENS, PROMPTS, beam_sweep
    from viz_transformer.training.evaluation import Evaluator, evenly_spaced, model_for_task
    from viz_transformer.training.label_matching import relabelled

    check_options(arguments)
    model = with_languages(vt.load(arguments.model, device=arguments.device), arguments)
    name = model.info.name
    if not model.task.generates and (arguments.beams or arguments.output):
        raise InputError("training.no_beams", model=name)
    parsed = read_data_for(model.task, arguments)
    model, task = model_for_task(model, parsed.task), parsed.task
    examples, notes = relabelled(parsed.examples, model.task.labels)
    examples = evenly_spaced(examples, arguments.rows)
    evaluator, count = Evaluator(model, examples), len(examples)
    heading = Message("training.scored", model=name, task=Message(f"training.{task}"), count=count)
    notes += [*evaluator.notes, *(model.info.notes if model.info.languages else ())]
    if model.task.continues_text:
        key = "training.answered" if model.task.needs_chat_template else "training.continued"
        notes.append(Message(key, prompts=PROMPTS, tokens=CONTINUED_TOKENS))
    scores = {"loss": evaluator.loss()} if model.task.is_seq2seq else evaluator.score().with_loss()
    beams = sorted(set(arguments.beams or WIDTHS))
    widths = list(beam_sweep(model, evaluator.data, beams)) if model.task.generates else []
    if arguments.json:
        about = {"model": name, "task": task, "examples": count, "notes": list(map(str, notes))}
        results = about | scores | {"widths": list(map(asdict, widths))}
        print(json.dumps(results, ensure_ascii=False))
    else:
        report([heading, *notes], scores, widths, arguments.lang)
    if arguments.output:
        plot(widths, heading, notes, arguments.output, arguments.lang)


def check_options(arguments: Namespace) -> None:
    """A mistake should not wait for a download, or for a long file to be evaluated."""
    from viz_transformer.decoding.settings import Settings
    from viz_transformer.views.export.save import PICTURE_FORMATS, check_format, format_of

    for beams in arguments.beams or ():
        Settings(beams)
    if arguments.output:
        check_format(format_of(arguments.output), PICTURE_FORMATS)
    if arguments.rows is not None and arguments.rows < 1:
        expected = Message("errors.expected_at_least", ge=1)
        raise InputError(
            "errors.bad_setting", name="--rows", value=arguments.rows, expected=expected
        )


def report(
    lines: Sequence[Text],
    scores: dict[str, float],
    widths: Sequence["BeamSweepPoint"],
    language: Language,
) -> None:
    from tabulate import tabulate

    def names(*keys: str) -> list[str]:
        return [Message(f"training.{key}").render(language) for key in keys]

    print(*(render(line, language) for line in lines), sep="\n", end="\n\n")
    print(tabulate([scores.values()], names(*scores), floatfmt=[".3f", *[".2f"] * 3]))
    if widths:
        rows = [(width.beams, *width.metrics.values(), width.seconds) for width in widths]
        print()
        print(tabulate(rows, names("beam_width", *widths[0].metrics, "seconds"), floatfmt=".2f"))


def plot(
    widths: Sequence["BeamSweepPoint"],
    subtitle: Text,
    notes: Sequence[Text],
    path: Path,
    language: Language,
) -> None:
    from viz_transformer.views.export.save import save_picture
    from viz_transformer.views.specs.curves import Curve, Curves

    beams = [width.beams for width in widths]
    quality = {name: [width.metrics[name] for width in widths] for name in widths[0].metrics}
    time = {"seconds": [width.seconds for width in widths]}
    for title, unit, series, file in (
        ("training.quality_by_width", "training.score", quality, path),
        ("training.time_by_width", "training.seconds", time, path.with_stem(f"{path.stem}-time")),
    ):
        picture = Curves(
            title=Message(title),
            subtitle=subtitle,
            notes=notes,
            curves=[
                Curve(Message(f"training.{n}"), beams, y, markers=True) for n, y in series.items()
            ],
            x_title=Message("training.beam_width"),
            y_title=Message(unit),
        )
        save_picture(picture, file, language)
