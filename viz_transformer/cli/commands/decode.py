"""Compare greedy and beam search on a text, or on speech."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import viz_transformer as vt
from viz_transformer.cli.options import add_language_options, with_languages
from viz_transformer.strings import Message, Text, render

if TYPE_CHECKING:
    from viz_transformer.decoding.result import Decoding

SETTINGS: dict[str, tuple[type, str]] = {
    "beams": (int, "beam width, 1 to 10 (default 4)"),
    "length_penalty": (float, "score = total log p / length ** this (default: the model's, or 1)"),
    "max_new_tokens": (int, "the most tokens to generate"),
    "no_repeat_ngram": (int, "ban any repeated n-gram of this many tokens"),
    "prefix": (str, "text that every output must begin with"),
    "temperature": (float, "also sample, with the logits divided by this"),
    "top_k": (int, "also sample, among this many of the most probable tokens"),
    "top_p": (float, "also sample, among the fewest tokens that hold this probability"),
    "seed": (int, "also sample, with this seed (default 0)"),
}


def add_arguments(parser: ArgumentParser) -> None:
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("text", nargs="?", help="the sentence to translate, or a prompt to continue")
    given.add_argument("--audio", type=Path, help="up to 30 seconds of speech to transcribe")
    parser.add_argument(
        "--model", help="a shipped name, run, folder or Hub id (default zh-en, or whisper-tiny)"
    )
    add_language_options(parser)
    for name, (kind, description) in SETTINGS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, help=description)
    parser.add_argument("--reference", help="a good output, for chrF and BLEU")
    parser.add_argument("--json", action="store_true", help="print JSON, with every candidate")
    parser.add_argument("-o", "--output", type=Path, help="the tree: .png .svg .pdf .html or .csv")
    parser.add_argument("--lang", choices=["en", "zh"], default="en")
    parser.add_argument("--device", default="auto")


def run(arguments: Namespace) -> None:
    from viz_transformer.decoding.serialization import to_dict
    from viz_transformer.decoding.settings import Settings
    from viz_transformer.models.catalog import default_model
    from viz_transformer.models.media import read_clip
    from viz_transformer.views.export import save

    given = {name: value for name in SETTINGS if (value := getattr(arguments, name)) is not None}
    Settings(**given)  # a mistake should not wait for a download
    if arguments.output:
        save.check_format(save.format_of(arguments.output), save.RESULT_FORMATS)
    clip = arguments.audio and read_clip(arguments.audio)
    name = arguments.model or default_model(text=True, image=False, audio=bool(clip))
    model = vt.load(name, device=arguments.device)
    model = with_languages(model, arguments)
    result = model.decode(arguments.text or "", audio=clip, **given)
    if arguments.output:
        result.save(arguments.output, lang=arguments.lang)
    if arguments.json:
        print(json.dumps(to_dict(result, arguments.reference), ensure_ascii=False))
    else:
        for line in report(result, arguments.reference):
            print(*(render(part, arguments.lang) for part in line), sep="  ")


def report(result: "Decoding", reference: str | None) -> Iterator[list[Text]]:
    from viz_transformer.decoding.comparison import cost_summary, explain
    from viz_transformer.decoding.serialization import hypothesis_scores

    outputs = {"greedy": result.greedy}
    outputs |= {f"beam {rank}": beam for rank, beam in enumerate(result.beams, 1)}
    outputs |= {"sample": result.sample} if result.sample else {}
    yield [" " * 7, *(f"{name:>9}" for name in hypothesis_scores(result.greedy, reference))]
    for name, output in outputs.items():
        numbers = [f"{value:9.4f}" for value in hypothesis_scores(output, reference).values()]
        # As JSON, so that a continuation's spaces and line breaks stay visible and on one line.
        text = json.dumps(output.text, ensure_ascii=False)
        yield [f"{name:7}", *numbers, text, *([] if output.ended else [Message("decoding.cut")])]
    yield []
    for sentence in (explain(result), cost_summary(result), *result.notes):
        yield [sentence]
