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
    from viz_transformer.explain.report import Report, Reporter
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
        help="plot quality to NAME.png, .svg or .pdf, and time to NAME-time; "
        "for a model that generates no text, its confusion matrix or its rows' scores",
    )
    parser.add_argument(
        "--predictions", type=Path, metavar="FILE", help="write each row's prediction to a .csv"
    )
    parser.add_argument(
        "--head-scores",
        type=Path,
        metavar="FILE",
        help="write the heads' scores to a .csv or a figure",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--lang", choices=["en", "zh"], default="en")
    parser.add_argument("--device", default="auto")


def run(arguments: Namespace) -> None:
    from viz_transformer.explain.report import Reporter
    from viz_transformer.explain.report_data import EvalSet
    from viz_transformer.explain.report_heads import head_report
    from viz_transformer.training.beam_sweep import CONTINUED_TOKENS, PROMPTS

    check_options(arguments)
    model = with_languages(vt.load(arguments.model, device=arguments.device), arguments)
    name, language = model.info.name, arguments.lang
    if not model.task.generates and arguments.beams:
        raise InputError("training.no_beams", model=name)
    examples = read_data_for(model.task, arguments).examples
    data = EvalSet(examples, " + ".join(path.name for path in arguments.data), limit=arguments.rows)
    reporter = Reporter(model, data)
    result, widths = at_each_width(reporter, sorted(set(arguments.beams or WIDTHS)))
    task, count, notes = reporter.task, result.examples, list(result.notes)
    heading = Message(
        "training.scored", model=name, task=Message(f"training.{task.name}"), count=count
    )
    if task.continues_text:
        key = "training.answered" if task.needs_chat_template else "training.continued"
        notes.append(Message(key, prompts=PROMPTS, tokens=CONTINUED_TOKENS))
    scores = {"loss": result.scores["loss"]} | ({} if task.is_seq2seq else result.scores)
    if arguments.json:
        about = {"model": name, "task": task.name, "examples": count, "notes": [*map(str, notes)]}
        results = about | scores | {"widths": list(map(asdict, widths))}
        print(json.dumps(results, ensure_ascii=False))
    else:
        report([heading, *notes], scores, widths, language)
    if arguments.output and widths:
        plot(widths, heading, notes, arguments.output, language)
    elif arguments.output:
        result.save(arguments.output, lang=language)
    if arguments.predictions:
        result.save(arguments.predictions)
    if arguments.head_scores:
        head_report(model, data).save(arguments.head_scores, lang=language)


def at_each_width(
    reporter: "Reporter", beams: Sequence[int]
) -> tuple["Report", list["BeamSweepPoint"]]:
    """A translator's report is that of the narrowest beam."""
    from viz_transformer.training.beam_sweep import BeamSweepPoint, beam_sweep

    model, task = reporter.model, reporter.task
    if not task.is_seq2seq:
        widths = beam_sweep(model, reporter.evaluator.data, beams) if task.generates else ()
        return reporter.report(), list(widths)
    model.predict([reporter.examples[0].text])  # or the first width would pay for starting up
    reports = [reporter.report(width) for width in beams]
    return reports[0], [
        BeamSweepPoint(width, each.seconds, {n: v for n, v in each.scores.items() if n != "loss"})
        for width, each in zip(beams, reports, strict=True)
    ]


def check_options(arguments: Namespace) -> None:
    """A mistake should not wait for a download, or for a long file to be evaluated."""
    from viz_transformer.decoding.settings import Settings
    from viz_transformer.views.export.save import (
        PICTURE_FORMATS,
        RESULT_FORMATS,
        check_format,
        format_of,
    )

    for beams in arguments.beams or ():
        Settings(beams)
    if arguments.output:
        check_format(format_of(arguments.output), PICTURE_FORMATS)
    if arguments.predictions:
        check_format(format_of(arguments.predictions), ("csv",))
    if arguments.head_scores:
        check_format(format_of(arguments.head_scores), RESULT_FORMATS)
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
