"""The options that tell Whisper or a multilingual translator its languages."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from viz_transformer.models.base import Model


def add_language_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--source-language",
        "--spoken",
        default="",
        help="of a clip, such as zh (default: detect it), or for NLLB, such as fra_Latn",
    )
    parser.add_argument("--target-language", default="", help="for a multilingual translator")


def in_languages(model: "Model", arguments: Namespace) -> "Model":
    languages = arguments.source_language, arguments.target_language
    return model.in_language(*languages) if any(languages) else model
