"""The tokenizer of a chat model, which wraps a text in its chat template."""

import re
from functools import cached_property
from typing import Any

from viz_transformer.models.hf.tokenizer import HfTokenizer
from viz_transformer.strings import Message
from viz_transformer.trace import Token

MARKER = re.compile(r"<[^>]+>|\[[^]]+]")  # such as <|im_start|> or [INST]


class ChatTokenizer(HfTokenizer):
    prompt_notes = (Message("decoding.chat_template"),)

    def prompt(self, text: str) -> str:
        """`text` as a user's turn, unless it is a whole conversation already."""
        return text if self.is_conversation(text) else self.as_turn(text)

    def tokenize(self, text: str, pair: str | None = None) -> list[Token]:
        if not self.is_conversation(text):
            return super().tokenize(text, pair)
        # A template spells out every special token, so the tokenizer must add none.
        return self.typed_tokens(self.encode(text=text, add_special_tokens=False), [text])

    def is_conversation(self, text: str) -> bool:
        return bool(self.template_start) and text.startswith(self.template_start)

    def as_turn(self, text: str) -> str:
        """A multimodal model's template may expect a list of parts, and drop a plain string."""
        takes_string = "\0" in self.user_turn("\0")
        return self.user_turn(text if takes_string else [{"type": "text", "text": text}])

    def user_turn(self, content: Any) -> str:
        turn = [{"role": "user", "content": content}]
        return self.tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)

    @cached_property
    def template_start(self) -> str:
        """How every conversation begins."""
        start = self.as_turn("\0").partition("\0")[0]
        return marker[0] if (marker := MARKER.match(start)) else start
