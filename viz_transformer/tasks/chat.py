"""Chat fine-tuning (supervised fine-tuning): a language model learns the assistant's turns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from viz_transformer.tasks.causal_lm import CausalLM
from viz_transformer.tasks.tokenization import IGNORED, EncodedExample, Messages, Row, TextProcessor

MAX_ROW_LENGTH = 1024  # tokens; a step on longer ones would not fit a laptop's memory


@dataclass(frozen=True)
class Conversation:
    """Each role is system, user or assistant. The last turn is the assistant's."""

    task: ClassVar[str] = "chat"
    roles: tuple[str, ...]
    contents: tuple[str, ...]

    @property
    def messages(self) -> Messages:
        turns = zip(self.roles, self.contents, strict=True)
        return [{"role": role, "content": content} for role, content in turns]

    @property
    def text(self) -> str:
        """All that comes before the last answer."""
        return "\n".join(self.contents[:-1])


class Chat(CausalLM):
    name = Conversation.task
    architecture = None  # our tokenizer has no chat template
    example_type = Conversation
    has_sparse_labels = prefers_lora = needs_chat_template = True
    can_distil = False
    input_names = ("train.last_message", "")
    loss_note = "train.loss_of_chat"

    def model_input(self, example: Conversation) -> Messages:
        return example.messages[:-1]

    def text_and_reference(self, example: Any) -> tuple[str, str]:
        return example.contents[-2], example.contents[-1]

    def encode(
        self, examples: Sequence[Any], processor: TextProcessor, limit: int, overlapping: bool
    ) -> Iterator[EncodedExample]:
        """The model reads the whole conversation, and the loss counts only what it should say."""
        limit = min(limit, MAX_ROW_LENGTH)
        for example in examples:
            ids, is_assistant = processor.encode_chat(example.messages)
            labels = np.where(is_assistant, ids, IGNORED)[1 : limit + 1]
            counted = np.flatnonzero(labels != IGNORED)
            # Nothing after the last label can affect the loss.
            rows = [Row(ids[: counted[-1] + 1], labels[: counted[-1] + 1])] if len(counted) else []
            yield EncodedExample(example.contents[-1], rows, bool(is_assistant[limit + 1 :].any()))
