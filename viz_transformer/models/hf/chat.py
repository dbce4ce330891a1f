"""The tokenizer of a chat model, which wraps a text in its chat template."""

import re
from functools import cached_property
from typing import Any

import numpy as np
from jinja2 import TemplateError
from numpy.typing import NDArray

from viz_transformer.errors import InputError
from viz_transformer.models.hf.tokenizer import HfTokenizer
from viz_transformer.strings import Message
from viz_transformer.tasks.tokenization import IdArray, Messages
from viz_transformer.trace import Token

SPECIAL_TOKEN = re.compile(r"<[^>]+>|\[[^]]+]")  # such as <|im_start|> or [INST]
SENTINEL = "\0"  # no template has one of its own


class ChatTokenizer(HfTokenizer):
    has_chat_template = True
    prompt_notes = (Message("decoding.chat_template"),)

    def prompt(self, text: str) -> str:
        """`text` as a user's turn, unless it is a whole conversation already."""
        return text if self.is_conversation(text) else self.as_turn(text)

    def tokenize(self, text: str, pair: str | None = None) -> list[Token]:
        if not self.is_conversation(text):
            return super().tokenize(text, pair)
        # A template spells out every special token, so the tokenizer must add none.
        return self.typed_tokens(self.encode(text=text, add_special_tokens=False), [text])

    def chat_prompt(self, messages: Messages) -> str:
        return self.render(messages, add_generation_prompt=True)

    def encode_chat(self, messages: Messages) -> tuple[IdArray, NDArray[np.bool_]]:
        """Few templates mark the assistant's text, so it is marked here and the marks taken out."""
        marked = []
        for turn in messages:
            text = turn["content"].replace(SENTINEL, "")
            if turn["role"] == "assistant":
                text = f"{SENTINEL}{text.strip()}{SENTINEL}"
            marked.append(turn | {"content": text})
        parts = self.render(marked).split(SENTINEL)  # every second part is the assistant's
        edges = np.cumsum([len(part) for part in parts])
        found = self.encode(True, text="".join(parts), add_special_tokens=False)
        ids, last_characters = found["input_ids"], [end - 1 for _, end in found["offset_mapping"]]
        is_assistant = np.searchsorted(edges, last_characters, "right") % 2 == 1
        # The end-of-turn token counts too, or the model would never learn to stop.
        for end in np.flatnonzero(is_assistant[:-1] & ~is_assistant[1:]) + 1:
            following = [token in self.special for token in ids[end : end + 2]]
            if any(following):
                is_assistant[end : end + following.index(True) + 1] = True
        return np.array(ids, np.int64), is_assistant

    def is_conversation(self, text: str) -> bool:
        return bool(self.template_start) and text.startswith(self.template_start)

    def as_turn(self, text: str) -> str:
        return self.chat_prompt([{"role": "user", "content": text}])

    def render(self, messages: Messages, **options: bool) -> str:
        turns: list[Any] = messages
        if not self.takes_strings:
            turns = [m | {"content": [{"type": "text", "text": m["content"]}]} for m in turns]
        try:
            return self.tokenizer.apply_chat_template(turns, tokenize=False, **options)
        except TemplateError as error:  # such as Gemma's, which has no system role
            raise InputError("training.template_refuses", "data", reason=str(error)) from error

    @cached_property
    def takes_strings(self) -> bool:
        """A multimodal model's template may expect a list of parts, and drop a plain string."""
        turn = [{"role": "user", "content": SENTINEL}]
        return SENTINEL in self.tokenizer.apply_chat_template(turn, tokenize=False)

    @cached_property
    def template_start(self) -> str:
        """How every conversation begins."""
        start = self.as_turn(SENTINEL).partition(SENTINEL)[0]
        return marker[0] if (marker := SPECIAL_TOKEN.match(start)) else start
