"""Examples as rows of a table, and a chat as tokens, with those that count for the loss shaded."""

from collections.abc import Sequence

from viz_transformer.strings import Message, Text
from viz_transformer.tasks import Task
from viz_transformer.trace import Token
from viz_transformer.training.examples import Example, Passage
from viz_transformer.training.runs.records import Sample
from viz_transformer.training.runs.samples import as_sample
from viz_transformer.ui.components.blocks import Block, Chip, Chips, Table

ROWS_SHOWN = 5
CELL_CHARACTERS = 140
TOKENS_SHOWN = 120


def examples_table(task: Task, examples: Sequence[Example]) -> Block:
    examples = examples[:ROWS_SHOWN]
    if isinstance(examples[0], Passage):
        room = CELL_CHARACTERS * ROWS_SHOWN // len(examples)
        return Table([Message("train.text")], [[truncated(e.text, room)] for e in examples])
    samples = list(map(as_sample, examples))
    rows = [[*input_cells(each), task.readable(truncated(each.reference))] for each in samples]
    return Table([*input_header(task, samples[0]), Message("train.wanted")], rows)


def input_header(task: Task, sample: Sample) -> list[Text]:
    return [Message(key) for key in task.input_names[: len(input_cells(sample))]]


def input_cells(sample: Sample) -> list[Text]:
    return [truncated(sample.text), *([truncated(sample.pair)] if sample.pair else [])]


def loss_chips(tokens: Sequence[tuple[Token, bool]]) -> Block:
    """Of a long chat, the tokens around the start of its first answer."""
    first = next((index for index, (_, counts) in enumerate(tokens) if counts), 0)
    start = max(0, min(first - TOKENS_SHOWN // 2, len(tokens) - TOKENS_SHOWN))
    shown, gap = tokens[start : start + TOKENS_SHOWN], [Chip("…", style="faded")]
    chips = [Chip(token.label, style="marked" if counts else "faded") for token, counts in shown]
    return Chips(gap * (start > 0) + chips + gap * (start + TOKENS_SHOWN < len(tokens)))


def truncated(text: str, most: int = CELL_CHARACTERS) -> str:
    line = text[:most].replace("\n", " ↵ ")
    return line + "…" * (len(text) > most)
