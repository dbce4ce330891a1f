"""`decode` and `predict` for every model that writes text, whoever built it."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, ClassVar

from viz_transformer.decoding.beam import Beam
from viz_transformer.decoding.greedy import Greedy
from viz_transformer.decoding.loop import Loop
from viz_transformer.decoding.result import Decoding, Hypothesis, Method, Tree
from viz_transformer.decoding.rules import Ids, Rules
from viz_transformer.decoding.sampling import Sampler
from viz_transformer.decoding.search import Candidate, Search
from viz_transformer.decoding.settings import Settings
from viz_transformer.decoding.step import Stepper
from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.strings import Message
from viz_transformer.trace import Token

CONTINUATION_LENGTH = 40  # a language model seldom ends by itself
BATCH_ROWS = 256
BATCH_TOKENS = 16_384  # over all rows, read and written: this bounds the key/value cache


class Generator(Model):
    pads: ClassVar[bool] = True  # False: only equally long inputs can share a batch
    vocab_size: int

    @abstractmethod
    def input_ids(self, text: str) -> Ids:
        """What the encoder reads, or a language model's prompt."""

    @abstractmethod
    def prefix_ids(self, prefix: str) -> Ids:
        """The tokens of an output that begins with `prefix`."""

    @abstractmethod
    def output_tokens(self, ids: Sequence[int]) -> list[Token]: ...

    @abstractmethod
    def output_text(self, ids: Sequence[int]) -> str: ...

    @abstractmethod
    def stepper(self, inputs: Sequence[Ids]) -> Stepper: ...

    @abstractmethod
    def own_rules(self, ids: Ids, limit: int) -> Rules:
        """How this model writes for the input `ids`, when the user sets nothing else."""

    def decode(self, text: str, beams: int = 4, **settings: Any) -> Decoding:
        """Greedy and beam search side by side, with every candidate that they weighed.

        Settings: length_penalty, max_new_tokens, no_repeat_ngram and prefix (text or token ids).
        Any of temperature, top_k, top_p and seed adds a sampled output.
        """
        decoder = Decoder(self, text, Settings(beams, **settings))
        decoder.loop.finish()
        return decoder.result()

    def predict(self, texts: Sequence[str], beams: int = 1, **settings: Any) -> list[str]:
        """The best translation or continuation of each text. Settings are those of `decode`."""
        inputs = [self.input_ids(text) for text in ([texts] if isinstance(texts, str) else texts)]
        return [self.output_text(ids) for ids in self.write(inputs, Settings(beams, **settings))]

    def write(self, inputs: Sequence[Ids], settings: Settings) -> list[Ids]:
        """One output for each input. Each has its own rules, so its batch cannot change it."""
        sampling = settings.sampling
        searches = [
            Sampler(rules, sampling) if sampling else beam_search(rules, settings.beams)
            for rules in (self.rules(ids, settings) for ids in inputs)
        ]
        sizes = [len(ids) + each.rules.limit for ids, each in zip(inputs, searches, strict=True)]
        written: list[Ids] = [()] * len(inputs)
        for batch in self.batches(inputs, sizes, settings.beams):
            Loop(self.stepper([inputs[i] for i in batch]), [[searches[i]] for i in batch]).finish()
            for i in batch:
                written[i] = searches[i].best()[0].ids
                searches[i].steps.clear()  # nobody reads the record, and a corpus's is large
        return written

    def batches(self, inputs: Sequence[Ids], sizes: list[int], beams: int) -> Iterator[list[int]]:
        """Indices, longest first, so that a batch holds little padding."""
        order = sorted(range(len(inputs)), key=lambda i: -len(inputs[i]))
        for _, group in groupby(order, key=lambda i: self.pads or len(inputs[i])):
            waiting = list(group)
            while waiting:
                count = max(1, min(BATCH_ROWS, BATCH_TOKENS // sizes[waiting[0]]) // beams)
                yield waiting[:count]
                del waiting[:count]

    def rules(self, ids: Ids, settings: Settings) -> Rules:
        prefix = self.forced_ids(settings.prefix)
        translates = self.info.task == "translation"
        room = self.info.max_length - (0 if translates else len(ids))
        if room < 1:
            raise InputError("decoding.no_room", "text", model=self.info.name, tokens=len(ids))
        usual = self.usual_length(ids) + len(prefix)
        limit = min(settings.max_new_tokens or usual, room)
        if len(prefix) > limit:
            raise InputError("decoding.long_prefix", "prefix", tokens=len(prefix), limit=limit)
        rules = self.own_rules(ids, limit)
        if (settings.max_new_tokens or 0) > room:
            note = Message("decoding.limit_lowered", model=self.info.name, limit=limit)
            rules = replace(rules, notes=(*rules.notes, note))
        chosen = {name: getattr(settings, name) for name in ("length_penalty", "no_repeat_ngram")}
        return replace(rules, prefix=prefix, **{k: v for k, v in chosen.items() if v is not None})

    def usual_length(self, ids: Ids) -> int:
        return 2 * len(ids) + 10 if self.info.task == "translation" else CONTINUATION_LENGTH

    def forced_ids(self, prefix: str | Sequence[int]) -> Ids:
        if not isinstance(prefix, str):
            return self.checked_ids(prefix, "prefix")
        if not prefix.strip():
            return ()
        self.check_text(prefix, "prefix")
        return self.prefix_ids(prefix)

    def checked_ids(self, ids: Sequence[int], field: str) -> Ids:
        for token in ids:
            if token not in range(self.vocab_size):
                last = self.vocab_size - 1
                raise InputError("decoding.no_such_token", field, token=token, last=last)
        return tuple(map(int, ids))


def beam_search(rules: Rules, width: int) -> Search:
    """A beam of one is greedy search."""
    return Beam(rules, width) if width > 1 else Greedy(rules)


class Decoder:
    """One `decode` under way. Call `loop.step()` until `loop.done`, and `result()` at any time."""

    def __init__(self, model: Generator, text: str, settings: Settings) -> None:
        ids = model.input_ids(text)
        self.model, self.text = model, text
        self.rules = rules = model.rules(ids, settings)
        self.settings = replace(
            settings, length_penalty=rules.length_penalty, no_repeat_ngram=rules.no_repeat_ngram
        )
        self.searches: dict[Method, Search] = {
            "greedy": Greedy(rules),
            "beam": beam_search(rules, settings.beams),
        }
        self.draws = []
        if settings.sampling:
            self.searches["sample"] = sampler = Sampler(rules, settings.sampling)
            self.draws = sampler.draws
        self.loop = Loop(model.stepper([ids]), [list(self.searches.values())])

    def result(self) -> Decoding:
        best = {
            method: tuple(map(self.hypothesis, search.best()))
            for method, search in self.searches.items()
        }
        return Decoding(
            self.model.info.name,
            self.text,
            self.settings,
            greedy=best["greedy"][0],
            beams=best["beam"],
            sample=best["sample"][0] if "sample" in best else None,
            tree=self.tree(),
            rows={method: search.rows for method, search in self.searches.items()},
            rows_computed=self.loop.rows_computed,
            done=self.loop.done,
            notes=self.rules.notes,
            draws=tuple(self.draws),
        )

    def hypothesis(self, candidate: Candidate) -> Hypothesis:
        ids = candidate.ids
        return Hypothesis(
            self.model.output_text(ids),
            list(ids),
            candidate.log_prob,
            candidate.score(self.rules.length_penalty),
            ended=bool(ids) and ids[-1] in self.rules.ends,
            tokens=tuple(self.model.output_tokens(ids)),
            probabilities=tuple(map(math.exp, candidate.log_ps)),
        )

    def tree(self) -> Tree:
        steps = {method: tuple(map(tuple, each.steps)) for method, each in self.searches.items()}
        tokens = {each.ids[-1] for record in steps.values() for step in record for each in step}
        tokens |= {odds.token for draw in self.draws for odds in draw.odds}
        labels = {token: self.model.output_tokens([token])[0].label for token in tokens}
        return Tree(steps, labels, self.rules.ends, len(self.rules.prefix))
