"""Hugging Face models that write text."""

import copy
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from viz_transformer.decoding.rules import GenerationRules, Ids
from viz_transformer.decoding.stepper import Stepper
from viz_transformer.models.base import Model
from viz_transformer.models.fast_linear import with_fast_products
from viz_transformer.models.generation import Generator
from viz_transformer.models.hf.base import HubModel
from viz_transformer.models.hf.generation_config import checkpoint_rules, first_token
from viz_transformer.models.hf.languages import (
    Languages,
    language_tags,
    own_languages,
    tag_setting,
)
from viz_transformer.models.hf.stepper import HfCausalStepper, HfSeq2SeqStepper, rope_switch
from viz_transformer.strings import Message
from viz_transformer.trace import Token

MARKER = re.compile(r"<[^>]+>|\[[^]]+]")  # such as <|im_start|> or [INST]


class HubWriter(HubModel, Generator):
    @property
    def vocab_size(self) -> int:
        return self.embedded

    @property
    def generation_config(self) -> Any:
        return self.network.generation_config

    def stepping_network(self) -> Any:
        """Made anew each time, since fine-tuning may have put other layers into the network."""
        twin: Any = with_fast_products(self.network)
        if self.info.family == "gpt2":
            # Its logits lie near −100, where float32 is so coarse that another order of summing
            # moves a sentence's total by 1e-4. Sum as generate() does.
            twin.lm_head = self.network.lm_head
        return twin

    def target_tokens(self, target: str) -> list[Token]:
        return self.reader.read_target(target, closed=self.task == "translation")

    def prefix_ids(self, prefix: str) -> Ids:
        return tuple(token.id for token in self.reader.read_target(prefix, closed=False))

    def usual_length(self, ids: Ids) -> int:
        config = self.generation_config
        shortest = config.min_new_tokens or config.min_length or 0
        return max(super().usual_length(ids), 2 * shortest)


class HubTranslator(HubWriter):
    task = "translation"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.told: dict[Languages, Model] = {}  # see `in_language`
        self.tags = language_tags(self.tokenizer)
        self.own_config, self.plain_notes = self.network.generation_config, self.info.notes
        if self.tags:
            self.set_languages(own_languages(self.tokenizer, self.own_config, self.tags))

    @property
    def generation_config(self) -> Any:
        return self.own_config if self.tags else self.network.generation_config

    def in_language(self, language: str = "", target: str = "") -> Model:
        if not self.reader.languages:
            return super().in_language(language)
        wanted = self.reader.languages.changed(language, target, self.tags)
        if wanted not in self.told:
            told = copy.copy(self)
            told.set_languages(wanted)
            self.told[wanted] = told
        return self.told[wanted]

    def set_languages(self, languages: Languages) -> None:
        self.reader = copy.copy(self.reader)  # with the same tokenizer, and the same lock
        self.reader.languages = languages
        if languages.target:
            self.own_config = copy.copy(self.own_config)
            setattr(self.own_config, tag_setting(self.tokenizer), self.tags[languages.target])
        notes = (*self.plain_notes, languages.note)
        self.info = replace(
            self.info, notes=notes, languages=tuple(self.tags), translates=languages
        )

    def stepper(self, inputs: Sequence[Ids]) -> Stepper:
        start = first_token(self.generation_config)
        return HfSeq2SeqStepper(self.stepping_network(), inputs, start)

    def own_rules(self, ids: Ids, limit: int) -> GenerationRules:
        context = (first_token(self.generation_config),)
        return checkpoint_rules(self.generation_config, ids, context, limit, self.device)

    def prefix_ids(self, prefix: str) -> Ids:
        """BART's <s>, or a language's tag, comes before the first word."""
        forced = self.generation_config.forced_bos_token_id
        return (() if forced is None else (forced,)) + super().prefix_ids(prefix)


class HubLanguageModel(HubWriter):
    task = "language_model"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.pads = not rope_switch(self.network.config)  # a batch's longest text decides for all

    def stepper(self, inputs: Sequence[Ids]) -> Stepper:
        return HfCausalStepper(self.stepping_network(), inputs)

    def own_rules(self, ids: Ids, limit: int) -> GenerationRules:
        rules = checkpoint_rules(self.generation_config, ids, ids, limit, self.device)
        chat = (Message("decoding.chat_template"),) if self.chats else ()
        return replace(rules, notes=(*chat, *rules.notes))

    def prompt(self, text: str) -> str:
        """A chat model gets `text` as a user's turn, unless it is a whole conversation already."""
        self.check_text(text)
        return self.as_turn(text) if self.chats and not self.is_conversation(text) else text

    def read(self, text: str, pair: str | None = None) -> list[Token]:
        if not self.is_conversation(text):
            return super().read(text, pair)
        self.check_text(text)
        # A template spells out every special token, so the tokenizer must add none.
        encoding = self.reader.encode(text=text, add_special_tokens=False)
        tokens = self.reader.typed_tokens(encoding, [text])
        self.check_length(len(tokens))
        self.check_ids([token.id for token in tokens], "text")
        return tokens

    @property
    def chats(self) -> bool:
        return bool(self.reader.tokenizer.chat_template)

    def is_conversation(self, text: str) -> bool:
        return self.chats and bool(self.chat_opening) and text.startswith(self.chat_opening)

    def as_turn(self, text: str) -> str:
        """A multimodal model's template may expect a list of parts, and drop a plain string."""
        takes_string = "\0" in self.user_turn("\0")
        return self.user_turn(text if takes_string else [{"type": "text", "text": text}])

    def user_turn(self, content: Any) -> str:
        turn = [{"role": "user", "content": content}]
        return self.reader.tokenizer.apply_chat_template(
            turn, add_generation_prompt=True, tokenize=False
        )

    @cached_property
    def chat_opening(self) -> str:
        """How every conversation begins."""
        opening = self.as_turn("\0").partition("\0")[0]
        return marker[0] if (marker := MARKER.match(opening)) else opening
