"""`decode` and `predict` for every model that writes text, whoever built it."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from viz_transformer.decoding.beam import beam_search
from viz_transformer.decoding.loop import DecodingLoop
from viz_transformer.decoding.result import Decoding
from viz_transformer.decoding.rules import GenerationRules, Ids
from viz_transformer.decoding.sampling import Sampler
from viz_transformer.decoding.search import Search
from viz_transformer.decoding.session import DecodingSession
from viz_transformer.decoding.settings import LONGEST_OUTPUT, Settings
from viz_transformer.decoding.stepper import Stepper
from viz_transformer.errors import InputError
from viz_transformer.models.base import Model, ModelOutputs
from viz_transformer.models.limits import read_each, text_list
from viz_transformer.models.notes import wrong_script
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.tasks import next_token_run, translation_run
from viz_transformer.strings import Message
from viz_transformer.trace import Token

CONTINUATION_LENGTH = 40  # a language model seldom ends by itself
WORD_GAP = re.compile(r"[\w.,:;!?]\w(?<![\u2e80-\U0010ffff])")  # Chinese has no spaces
BATCH_ROWS = 256
BATCH_TOKENS = 16_384  # over all rows, read and written: this bounds the key/value cache


def chosen_search(rules: GenerationRules, settings: Settings) -> Search:
    sampling = settings.sampling
    return Sampler(rules, sampling) if sampling else beam_search(rules, settings.beams)


class Generator(Model):
    pads = True  # False: only equally long inputs can share a batch

    @property
    @abstractmethod
    def vocab_size(self) -> int: ...

    @abstractmethod
    def target_tokens(self, target: str) -> list[Token]:
        """The tokens of a whole output: a translation's include its end token."""

    @abstractmethod
    def prefix_ids(self, prefix: str) -> Ids:
        """The tokens of an output that begins with `prefix`."""

    @abstractmethod
    def stepper(self, inputs: Sequence[Ids]) -> Stepper: ...

    @abstractmethod
    def own_rules(self, ids: Ids, limit: int) -> GenerationRules:
        """How this model writes for the input `ids`, when the user sets nothing else."""

    @property
    def name(self) -> str:
        return self.info.name

    def decode(
        self, text: str = "", beams: int = 4, *, audio: Any = None, **settings: Any
    ) -> Decoding:
        """Greedy and beam search side by side, with every candidate that they weighed.

        Settings: length_penalty, max_new_tokens, no_repeat_ngram and prefix (text or token ids).
        Any of temperature, top_k, top_p and seed adds a sampled output.
        """
        contest = self.begin_decoding(text, Settings.of(beams, settings), audio)
        contest.loop.finish()
        return contest.result()

    def begin_decoding(self, text: str, settings: Settings, audio: Any = None) -> DecodingSession:
        """`decode`, for a caller who wants to watch or stop it."""
        self.check_inputs(text, audio=audio)
        prompt = self.prompt(text)
        tokens = self.read(prompt)
        ids = tuple(token.id for token in tokens)
        rules = self.rules(ids, settings)
        if unknown := dict.fromkeys(token.label for token in tokens if token.unknown):
            note = Message("notes.unknown_tokens", tokens=" ".join(unknown))
            rules = replace(rules, notes=(note, *rules.notes))
        if wrong := wrong_script(self.info, text, tokens):
            rules = replace(rules, notes=(wrong.note, *rules.notes))
        return DecodingSession(self, prompt, settings, rules, self.stepper([ids]))

    def run(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> ModelOutputs:
        given = self.given_tokens(target) if target else []
        if self.info.task == "language_model":
            return next_token_run(self, recorder, tokens + given)
        source, greedy = tuple(token.id for token in tokens), Settings(beams=1)
        rules = self.rules(source, greedy)
        written = () if target else self.write([source], greedy)[0]
        predicted = given or self.tokens_of_ids(written)
        start, ended = rules.context[0], rules.has_ended(written)
        return translation_run(self, recorder, tokens, start, predicted, target, ended)

    def predict(self, texts: Sequence[str], beams: int = 1, **settings: Any) -> list[str]:
        """The best translation or continuation of each text. Settings are those of `decode`."""
        inputs = read_each(self.input_ids, text_list(texts))
        return [self.output_text(ids) for ids in self.write(inputs, Settings.of(beams, settings))]

    def write(self, inputs: Sequence[Ids], settings: Settings) -> list[Ids]:
        """One output for each input. Each has its own rules, so its batch cannot change it."""
        searches = [chosen_search(self.rules(ids, settings), settings) for ids in inputs]
        sizes = [len(ids) + each.rules.limit for ids, each in zip(inputs, searches, strict=True)]
        written: list[Ids] = [()] * len(inputs)
        for batch in self.batches(inputs, sizes, settings.beams):
            DecodingLoop(
                self.stepper([inputs[i] for i in batch]), [[searches[i]] for i in batch]
            ).finish()
            for i in batch:
                written[i] = searches[i].best()[0].ids
                searches[i].steps.clear()  # nobody reads the record, and a corpus's is large
        return written

    def prompt(self, text: str) -> str:
        """What the model is given for `text`. Only a chat model's is more than `text` itself."""
        return text

    def input_ids(self, text: str) -> Ids:
        return tuple(token.id for token in self.read(self.prompt(text)))

    def output_text(self, ids: Sequence[int]) -> str:
        """A continuation keeps its leading space, so that prompt + output is the whole text."""
        text = "".join(token.text for token in self.tokens_of_ids(ids))
        return text if self.info.task == "language_model" else text.strip()

    def batches(self, inputs: Sequence[Ids], sizes: list[int], beams: int) -> Iterator[list[int]]:
        """Indices, longest first, so that a batch holds little padding."""
        order = sorted(range(len(inputs)), key=lambda i: -len(inputs[i]))
        for _, group in groupby(order, key=lambda i: self.pads or len(inputs[i])):
            waiting = list(group)
            while waiting:
                rows = min(BATCH_ROWS, BATCH_TOKENS // sizes[waiting[0]])
                fitting = self.max_trace_bytes // self.prompt_bytes(len(inputs[waiting[0]]))
                count = max(1, min(rows // beams, fitting))
                yield waiting[:count]
                del waiting[:count]

    def rules(self, ids: Ids, settings: Settings) -> GenerationRules:
        self.check_generation_memory(len(ids))
        translates = self.info.task != "language_model"
        prefix = self.forced_ids(settings.prefix, () if translates else ids)
        room = self.info.max_length - (0 if translates else len(ids))
        if room < 1:
            raise InputError("decoding.no_room", "text", model=self.name, tokens=len(ids))
        usual = min(self.usual_length(ids) + len(prefix), LONGEST_OUTPUT)
        limit = min(settings.max_new_tokens or usual, room)
        if len(prefix) > limit:
            raise InputError("decoding.long_prefix", "prefix", tokens=len(prefix), limit=limit)
        rules = self.own_rules(ids, limit)
        if (settings.max_new_tokens or 0) > room:
            note = Message("decoding.limit_lowered", model=self.name, limit=limit)
            rules = replace(rules, notes=(*rules.notes, note))
        chosen = {name: getattr(settings, name) for name in ("length_penalty", "no_repeat_ngram")}
        return replace(rules, prefix=prefix, **{k: v for k, v in chosen.items() if v is not None})

    def usual_length(self, ids: Ids) -> int:
        return 2 * len(ids) + 10 if self.info.task == "translation" else CONTINUATION_LENGTH

    def given_tokens(self, target: str | Sequence[int]) -> list[Token]:
        if not isinstance(target, str):
            return self.tokens_of_ids(self.checked_ids(target, "target"))
        self.check_text(target, "target")
        return self.target_tokens(target)

    def forced_ids(self, prefix: str | Sequence[int] | None, prompt: Ids) -> Ids:
        if not isinstance(prefix, str):
            return () if prefix is None else self.checked_ids(prefix, "prefix")
        if not prefix.strip():
            return ()
        self.check_text(prefix, "prefix")
        # Whoever types "Paris" after the prompt "It is" means " Paris", which is another token.
        seam = self.output_text(prompt[-1:])[-1:] + prefix[0]
        return self.prefix_ids(f" {prefix}" if WORD_GAP.fullmatch(seam) else prefix)

    def checked_ids(self, ids: Sequence[int], field: str) -> Ids:
        if not isinstance(ids, Iterable):
            self.check_text(ids, field)  # neither ids nor text, so this refuses it
        for token in ids:
            if token not in range(self.vocab_size):
                last = self.vocab_size - 1
                raise InputError("decoding.no_such_token", field, token=token, last=last)
        return tuple(map(int, ids))
