"""Connects a model that generates text to the searches of `decoding`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from torch import Tensor

from viz_transformer.decoding.beam import beam_search
from viz_transformer.decoding.loop import DecodingLoop
from viz_transformer.decoding.rules import GenerationRules, Ids
from viz_transformer.decoding.sampling import Sampler
from viz_transformer.decoding.settings import MAX_NEW_TOKENS, Settings
from viz_transformer.decoding.stepper import Stepper
from viz_transformer.errors import InputError
from viz_transformer.models import limits
from viz_transformer.models.backend import Backend
from viz_transformer.models.info import ModelInfo
from viz_transformer.strings import Message
from viz_transformer.tasks.tokenization import TextProcessor
from viz_transformer.trace import Answer, Token

WORD_GAP = re.compile(r"[\w.,:;!?]\w(?<![\u2e80-\U0010ffff])")  # Chinese has no spaces
BATCH_ROWS = 256
BATCH_TOKENS = 16_384  # over all rows, input and output: this bounds the key/value cache


@dataclass(frozen=True)
class Generator:
    info: ModelInfo
    backend: Backend
    processor: TextProcessor
    max_bytes: int  # that attention may take while it reads the inputs

    @property
    def name(self) -> str:
        return self.info.name

    def generate(self, inputs: Sequence[Ids], settings: Settings) -> list[Ids]:
        """One output for each input. Each has its own rules, so its batch cannot change it."""
        rules = [self.rules(ids, settings) for ids in inputs]
        sizes = [len(ids) + each.limit for ids, each in zip(inputs, rules, strict=True)]
        outputs: dict[int, Ids] = {}
        for batch in self.batches(inputs, sizes, settings.beams):
            stepper = self.backend.stepper([inputs[i] for i in batch])
            found = best_outputs(stepper, [rules[i] for i in batch], settings)
            outputs.update(zip(batch, found, strict=True))
        return [outputs[index] for index in range(len(inputs))]

    def batches(self, inputs: Sequence[Ids], sizes: list[int], beams: int) -> Iterator[list[int]]:
        """Indices, longest first, so that a batch holds little padding."""
        order = sorted(range(len(inputs)), key=lambda i: -len(inputs[i]))
        pads = self.backend.generates_padded_batches
        for _, group in groupby(order, key=lambda i: pads or len(inputs[i])):
            waiting = list(group)
            while waiting:
                rows = min(BATCH_ROWS, BATCH_TOKENS // sizes[waiting[0]])
                fitting = self.max_bytes // limits.prompt_bytes(self.info, len(inputs[waiting[0]]))
                count = max(1, min(rows // beams, fitting))
                yield waiting[:count]
                del waiting[:count]

    def rules(self, ids: Ids, settings: Settings) -> GenerationRules:
        """The model's own rules for the input `ids`, with the user's settings."""
        task, continued = self.backend.task, ids if self.backend.task.continues_text else ()
        prefix = self.forced_ids(settings.prefix, continued)
        room = self.info.max_length - len(continued)
        if room < 1:
            raise InputError("decoding.no_room", "text", model=self.name, tokens=len(ids))
        needed = limits.prompt_bytes(self.info, len(ids))
        limits.check_bytes(needed, self.max_bytes, "hub.prompt_too_large", tokens=len(ids))
        usual = max(task.default_output_length(len(ids)), 2 * self.backend.min_new_tokens())
        limit = min(settings.max_new_tokens or min(usual + len(prefix), MAX_NEW_TOKENS), room)
        if len(prefix) > limit:
            raise InputError("decoding.long_prefix", "prefix", tokens=len(prefix), limit=limit)
        rules = self.backend.generation_rules(ids, limit)
        notes = (*self.processor.prompt_notes, *rules.notes)
        if (settings.max_new_tokens or 0) > room:
            notes += (Message("decoding.limit_lowered", model=self.name, limit=limit),)
        chosen = {name: getattr(settings, name) for name in ("length_penalty", "no_repeat_ngram")}
        changes = {name: value for name, value in chosen.items() if value is not None}
        return replace(rules, prefix=prefix, notes=notes, **changes)

    def scored(
        self,
        output: Sequence[Token],
        logits: Tensor,  # (token, vocab): the rows that predict `output`
        target: str | Sequence[int] | None,
        has_ended: bool,
    ) -> tuple[Answer, tuple[Message, ...]]:
        """The answer of a teacher-forced pass, and what its picture must say about it."""
        answer = self.backend.task.answer(output, logits, self.processor)
        if not target:
            return answer, () if has_ended else (Message("notes.output_cut"),)
        notes = (Message("notes.given_target"),) if isinstance(target, str) else ()
        return replace(answer, given=True), notes

    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]:
        return self.processor.tokens_of_ids(ids)

    def output_text(self, ids: Sequence[int]) -> str:
        """A continuation keeps its leading space, so that prompt + output is the whole text."""
        text = "".join(token.text for token in self.tokens_of_ids(ids))
        return text if self.backend.task.continues_text else text.strip()

    def target_tokens(self, target: str | Sequence[int]) -> list[Token]:
        """A whole translation or transcript has its end token, and a continuation has none."""
        if not isinstance(target, str):
            return self.tokens_of_ids(self.checked_ids(target, "target"))
        limits.check_text(target, "target")
        return self.processor.target_tokens(target, self.backend.task.is_seq2seq)

    def forced_ids(self, prefix: str | Sequence[int] | None, prompt: Ids) -> Ids:
        if not isinstance(prefix, str):
            return () if prefix is None else self.checked_ids(prefix, "prefix")
        if not prefix.strip():
            return ()
        limits.check_text(prefix, "prefix")
        # Whoever types "Paris" after the prompt "It is" means " Paris", which is another token.
        boundary = self.output_text(prompt[-1:])[-1:] + prefix[0]
        spaced = f" {prefix}" if WORD_GAP.fullmatch(boundary) else prefix
        return self.backend.forced_first_ids() + self.processor.prefix_ids(spaced)

    def checked_ids(self, ids: Sequence[int], field: str) -> Ids:
        if not isinstance(ids, Iterable):
            limits.check_text(ids, field)  # neither ids nor text, so this refuses it
        for token in ids:
            if token not in range(self.backend.vocab_size):
                last = self.backend.vocab_size - 1
                raise InputError("decoding.no_such_token", field, token=token, last=last)
        return tuple(map(int, ids))


def best_outputs(
    stepper: Stepper, rules: Sequence[GenerationRules], settings: Settings
) -> list[Ids]:
    """Searches all of the stepper's inputs together, each under its own rules."""
    sampling = settings.sampling
    searches = [
        Sampler(each, sampling) if sampling else beam_search(each, settings.beams) for each in rules
    ]
    DecodingLoop(stepper, [[search] for search in searches]).finish()
    return [search.best()[0].ids for search in searches]
