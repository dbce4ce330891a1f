"""`DecodingSession`: greedy search, beam search and perhaps sampling, side by side on one text."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Protocol

from viz_transformer.decoding.base import Candidate, Search
from viz_transformer.decoding.beam import beam_search
from viz_transformer.decoding.greedy import GreedySearch
from viz_transformer.decoding.loop import DecodingLoop
from viz_transformer.decoding.result import Decoding, Hypothesis, Method, Tree
from viz_transformer.decoding.rules import GenerationRules, Ids
from viz_transformer.decoding.sampling import Sampler
from viz_transformer.decoding.settings import Settings
from viz_transformer.decoding.stepper import Stepper
from viz_transformer.trace import CHARACTER_BYTES, Token


class Detokenizer(Protocol):
    """The part of a model that turns ids into words."""

    @property
    def name(self) -> str: ...

    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]: ...

    def output_text(self, ids: Sequence[int]) -> str: ...


class DecodingSession:
    """Call `loop.step()` until `loop.done`, and `result()` at any time."""

    def __init__(
        self,
        model: Detokenizer,
        text: str,
        settings: Settings,
        rules: GenerationRules,
        stepper: Stepper,
    ) -> None:
        self.model, self.text, self.rules = model, text, rules
        self.settings = replace(
            settings, length_penalty=rules.length_penalty, no_repeat_ngram=rules.no_repeat_ngram
        )
        self.searches: dict[Method, Search] = {
            "greedy": GreedySearch(rules),
            "beam": beam_search(rules, settings.beams),
        }
        self.token = cache(lambda token: model.tokens_of_ids([token])[0])
        self.draws = []
        if settings.sampling:
            self.searches["sample"] = sampler = Sampler(rules, settings.sampling)
            self.draws = sampler.draws
        self.loop = DecodingLoop(stepper, [list(self.searches.values())])

    def result(self) -> Decoding:
        best = {
            method: tuple(map(self.hypothesis, search.best()))
            for method, search in self.searches.items()
        }
        return Decoding(
            self.model.name,
            self.text,
            self.settings,
            greedy=best["greedy"][0],
            beams=best["beam"],
            sample=best["sample"][0] if "sample" in best else None,
            tree=self.tree([output for outputs in best.values() for output in outputs]),
            rows={method: search.rows for method, search in self.searches.items()},
            rows_computed=self.loop.rows_computed,
            done=self.loop.done,
            notes=self.rules.notes,
            draws=tuple(self.draws),
        )

    def hypothesis(self, candidate: Candidate) -> Hypothesis:
        ids = candidate.ids
        tokens = self.model.tokens_of_ids(ids)
        return Hypothesis(
            self.model.output_text(ids),
            list(ids),
            candidate.log_prob,
            candidate.score(self.rules.length_penalty),
            ended=self.rules.has_ended(ids),
            labels=tuple(map(mark_subword, tokens, ["", *(token.text for token in tokens)])),
            probabilities=tuple(map(math.exp, candidate.log_ps)),
        )

    def tree(self, outputs: Sequence[Hypothesis]) -> Tree:
        steps = {method: tuple(map(tuple, each.steps)) for method, each in self.searches.items()}
        nodes = [each.ids for record in steps.values() for step in record for each in step]
        if self.draws:
            sampled = self.searches["sample"].best()[0].ids
            for step, draw in enumerate(self.draws):
                nodes += [(*sampled[:step], each.token) for each in draw.probabilities]
        labels = {ids: self.label(ids) for ids in nodes}
        for output in outputs:  # here the first bytes of a character can be named after it, too
            for step, label in enumerate(output.labels, 1):
                labels[tuple(output.ids[:step])] = label
        return Tree(steps, labels, self.rules.eos_ids, len(self.rules.prefix))

    def label(self, ids: Ids) -> str:
        """Of the last token. Most take two lookups; the bytes of a character need more."""
        token = self.token(ids[-1])
        if "0x" in token.label:
            return self.model.tokens_of_ids(ids[-CHARACTER_BYTES:])[-1].label
        return mark_subword(token, self.token(ids[-2]).text if len(ids) > 1 else "")


def mark_subword(token: Token, before: str) -> str:
    """A hyphen marks a subword that continues a word, as in walk -ing."""
    seam = before[-1:] + token.text[:1]
    in_word = len(seam) == 2 and all(letter.lower() != letter.upper() for letter in seam)
    return f"-{token.label}" if in_word else token.label
