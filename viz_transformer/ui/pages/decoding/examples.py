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
    "beam_wins": Example(
        Message("decoding.case_beam_wins"), "他昨天把钥匙忘在办公室了。", "He left."
    ),
    "agree": Example(Message("decoding.case_agree"), "我喜欢猫。", "I like cats."),
    "length": Example(Message("decoding.case_length"), "我喜欢狗。", "I like cats."),
    "worse": Example(Message("decoding.case_worse"), "我喜欢鱼。", "I like cats."),
}
