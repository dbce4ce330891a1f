"""What the four kinds of our own models share: reading text, and one forward pass."""

from collections.abc import Sequence
from typing import ClassVar

from torch import Tensor

from viz_transformer import nn
from viz_transformer.models.base import Model
from viz_transformer.models.catalog import Script
from viz_transformer.models.info import Intermediates, ModelInfo
from viz_transformer.models.native.checkpoint import INT8_NOTE, Checkpoint
from viz_transformer.models.native.normalization import CLEANERS
from viz_transformer.models.native.vocabulary import PAD, SPECIAL_TOKENS
from viz_transformer.models.notes import script_of
from viz_transformer.nn.int8 import is_rounded
from viz_transformer.trace import Head, Task, Token

SQUARES = ("scores", "scaled", "masked")
HEAD_WIDE = ("q", "k", "v", "heads", "joined")
MODEL_WIDE = (
    *("embeddings", "positions", "input", "attention_input", "attention_output"),
    *("after_attention", "feed_forward_input", "feed_forward_output", "output", "pooled"),
)


def scripts_read(checkpoint: Checkpoint) -> tuple[Script, ...]:
    """A translator's vocabulary holds both languages. Its cleaning tells which side is Chinese."""
    if checkpoint.text.source.startswith("chinese"):
        return ("chinese",)
    pieces = checkpoint.vocabulary.tokenizer.get_vocab().keys() - SPECIAL_TOKENS
    writes_chinese = checkpoint.text.target.startswith("chinese")
    found = {script_of(letter) for letter in set("".join(pieces)) if letter.isalpha()}
    return tuple(sorted(found - {"chinese"} if writes_chinese else found))


class OwnModel(Model):
    task: ClassVar[Task]
    stack_names: ClassVar[tuple[str, ...]]
    before: ClassVar[tuple[int, ...]] = ()  # the special tokens around the text
    after: ClassVar[tuple[int, ...]] = ()
    network: nn.Network
    pad_id = PAD

    def __init__(self, name: str, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.network, self.vocabulary = checkpoint.network, checkpoint.vocabulary
        self.labels: Sequence[str] = checkpoint.text.labels
        config = self.network.config
        self.info = ModelInfo(
            name,
            self.task,
            dict.fromkeys(self.stack_names, (config.layers, config.heads)),
            config.max_length,
            sum(parameter.nbytes for parameter in self.network.parameters()),
            notes=(INT8_NOTE,) if is_rounded(self.network) else (),
            removed=tuple(Head(*head) for head in config.removed),
            scripts=scripts_read(checkpoint),
        )
        self.intermediates = Intermediates(
            (*SQUARES, "bias") if config.positions == "alibi" else SQUARES,
            dict.fromkeys(HEAD_WIDE, config.heads * config.d_head)
            | dict.fromkeys(MODEL_WIDE, config.d_model)
            | {"feed_forward_hidden": config.d_ff},
            len(self.labels) or config.vocab_size,
        )

    def read(self, text: str, pair: str | None = None) -> list[Token]:
        self.check_text(text)
        cleaned = CLEANERS[self.checkpoint.text.source](text)
        self.check_text(cleaned)
        special = self.tokens_of_ids
        tokens = special(self.before) + self.vocabulary.tokens(cleaned) + special(self.after)
        self.check_length(len(tokens))
        return tokens

    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]:
        return self.vocabulary.tokens_of_ids(ids)

    def logits(
        self, rows: Sequence[Sequence[Token]], written: Sequence[Token] = (), full: bool = False
    ) -> Tensor:
        if written:
            return self.network(self.batch(rows), self.batch([written] * len(rows)))
        logits = self.network(self.batch(rows))
        if self.task == "language_model":
            return logits[:, -1:]
        return logits[:, None] if self.task == "classification" else logits
