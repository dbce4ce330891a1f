"""Options that several commands share: how to read a data file, and a model's languages."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from viz_transformer.strings import Message
from viz_transformer.tasks import TRAINABLE, Task, file_task

if TYPE_CHECKING:
    from viz_transformer.data.files import ParsedFile
    from viz_transformer.models.base import Model


def add_data_options(parser: ArgumentParser, required: bool = True) -> None:
    group = parser.add_argument_group("data")
    group.add_argument(
        "--data",
        type=Path,
        nargs="+",
        metavar="FILE",
        required=required,
        help="CSV, TSV, xlsx, JSON, Parquet, CoNLL, fastText or text; or two parallel text files",
    )
    group.add_argument("--encoding", default="utf-8", help="such as gbk; default: utf-8")
    group.add_argument("--task", choices=TRAINABLE, help="default: what the file looks like")
    group.add_argument("--text-column", metavar="COLUMN", help="a name, or a number from 1")
    group.add_argument("--answer-column", metavar="COLUMN", help="of labels, tags or targets")
    group.add_argument("--pair-column", metavar="COLUMN", help="of a second text, or none")
    group.add_argument(
        "--label-names", metavar="NAMES", help="for numbered labels or tags: O,B-PER,I-PER"
    )
    group.add_argument(
        "--header", action=BooleanOptionalAction, help="whether the first row has names"
    )
    group.add_argument("--sheet", help="of a workbook; default: the fullest")


def parse_data(arguments: Namespace, files: list[Path]) -> "ParsedFile":
    from viz_transformer.data.files import ReadOptions, read_examples

    options = {field.name: getattr(arguments, field.name) for field in fields(ReadOptions)}
    return read_examples(files, ReadOptions(**options))


def read_data_for(task: Task, arguments: Namespace) -> "ParsedFile":
    """Reads `--data` as examples that a model with this task can be scored on."""
    if not arguments.task and task.example_type:
        arguments.task = file_task(task, lambda: parse_data(arguments, arguments.data).task)
    return read_data(arguments)


def read_data(arguments: Namespace, files: list[Path] | None = None) -> "ParsedFile":
    """Reads `--data`, or other files in the same way, and says what was chosen and left out."""
    parsed = parse_data(arguments, files or arguments.data)
    if parsed.text_column is not None and parsed.answer_column is not None:
        text, answer = parsed.columns[parsed.text_column], parsed.columns[parsed.answer_column]
        chosen = Message("runs.columns", text=text, answer=answer)
        if parsed.pair_column is not None:
            pair = parsed.columns[parsed.pair_column]
            chosen = Message("files.columns_with_pair", text=text, pair=pair, answer=answer)
        print(chosen, file=sys.stderr)
    for note in parsed.notes:
        print(note, file=sys.stderr)
    return parsed


def add_language_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--source-language",
        "--spoken",
        default="",
        help="of a clip, such as zh (default: detect it), or for NLLB, such as fra_Latn",
    )
    parser.add_argument("--target-language", default="", help="for a multilingual translator")


def with_languages(model: "Model", arguments: Namespace) -> "Model":
    languages = arguments.source_language, arguments.target_language
    return model.in_language(*languages) if any(languages) else model
