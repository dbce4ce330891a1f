"""Sentences on which the shipped zh-en model shows each outcome, at the default settings.

A retrained checkpoint needs new ones: tests/decoding/test_examples.py checks every claim.
"""

from typing import NamedTuple

from viz_transformer.strings import Message

TRANSLATION_MODEL = "zh-en"


class DecodingExample(NamedTuple):
    label: Message
    text: str
    reference: str


EXAMPLES = {
    # Greedy search begins "The earthquake was", and finds no good way to go on.
    "beam_wins": DecodingExample(
        Message("decoding.case_beam_wins"),
        "日本昨天发生了地震。",
        "There was an earthquake in Japan yesterday.",
    ),
    "agree": DecodingExample(
        Message("decoding.case_agree"), "你的伞在门后面。", "Your umbrella is behind the door."
    ),
    "length": DecodingExample(
        Message("decoding.case_length"),
        "莫扎特五岁就开始作曲。",
        "Mozart began composing at the age of five.",
    ),
    # The beam finds a common phrase, "grew up", which means something else.
    "worse": DecodingExample(
        Message("decoding.case_worse"),
        "上个月出口有所增加。",
        "Exports increased somewhat last month.",
    ),
}
