"""The options that say how to read a data file, for every command that reads one."""

import argparse
import sys
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from viz_transformer.strings import Message

if TYPE_CHECKING:
    from viz_transformer.data.files import ParsedFile

TASKS = ("translation", "classification", "tagging", "language_model")


def add_data_options(parser: argparse.ArgumentParser, required: bool = True) -> None:
    group = parser.add_argument_group("data")
    group.add_argument(
        "--data",
        type=Path,
        nargs="+",
        metavar="FILE",
        required=required,
        help="CSV, TSV, xlsx, JSON Lines, CoNLL or plain text; or two parallel text files",
    )
    group.add_argument("--encoding", default="utf-8", help="such as gbk; default: utf-8")
    group.add_argument("--task", choices=TASKS, help="default: what the file looks like")
    group.add_argument("--text-column", metavar="COLUMN", help="a name, or a number from 1")
    group.add_argument("--answer-column", metavar="COLUMN", help="of labels, tags or targets")
    group.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether the first row has names"
    )
    group.add_argument("--sheet", help="of a workbook; default: the fullest")


def read_data(arguments: argparse.Namespace, files: list[Path] | None = None) -> "ParsedFile":
    """Reads `--data`, or other files in the same way, and says what was chosen and left out."""
    from viz_transformer.data.files import ReadOptions, read_examples

    choices = ReadOptions(
        **{field.name: getattr(arguments, field.name) for field in fields(ReadOptions)}
    )
    found = read_examples(files or arguments.data, choices)
    if found.text_column is not None and found.answer_column is not None:
        text, answer = found.columns[found.text_column], found.columns[found.answer_column]
        print(Message("runs.columns", text=text, answer=answer), file=sys.stderr)
    for note in found.notes:
        print(note, file=sys.stderr)
    return found
