"""Sentences on which the shipped translator shows each outcome, at the default settings.

A retrained checkpoint needs new ones: tests/decoding/test_examples.py checks every claim.
"""

from typing import NamedTuple

from viz_transformer.strings import Message

TRANSLATOR = "zh-en"


class Example(NamedTuple):
    label: Message
    text: str
    reference: str


EXAMPLES = {
    # Greedy search takes "a", after which "old" no longer fits.
    "beam_wins": Example(
        Message("decoding.case_beam_wins"), "她给我看了一张老照片。", "She showed me an old photo."
    ),
    "agree": Example(
        Message("decoding.case_agree"), "你的伞在门后面。", "Your umbrella is behind the door."
    ),
    "length": Example(
        Message("decoding.case_length"),
        "他没吃早饭就去学校了。",
        "He went to school without having breakfast.",
    ),
    # The beam finds a more fluent sentence, which leaves out the swimming.
    "worse": Example(
        Message("decoding.case_worse"), "他不会游泳，也不会开车。", "He can neither swim nor drive."
    ),
}
