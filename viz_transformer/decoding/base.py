"""`Search`, the base of the three strategies: a text grows by one token in each step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from torch import Tensor

from viz_transformer.decoding.rules import GenerationRules, Ids

CandidateStatus = Literal["kept", "pruned", "finished"]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A partial hypothesis. Probabilities multiply along it, so their logarithms add."""

    ids: Ids = ()
    log_ps: tuple[float, ...] = ()  # log p(token | the tokens before it), one for each of `ids`
    log_prob: float = 0.0  # their sum
    fate: CandidateStatus = "kept"  # its status after the step that made it

    @property
    def probability(self) -> float:
        """Of the last token."""
        return math.exp(self.log_ps[-1])

    def extend(self, token: int, log_p: float, fate: CandidateStatus) -> "Candidate":
        return Candidate((*self.ids, token), (*self.log_ps, log_p), self.log_prob + log_p, fate)

    def score(self, length_penalty: float) -> float:
        """Length normalisation. Every token lowers log_prob, so the shortest would always win."""
        return self.log_prob / max(len(self.ids), 1) ** length_penalty


class StepScores(NamedTuple):
    """The next-token scores after one candidate. Banned tokens are −∞, or left out."""

    top_tokens: list[tuple[int, float]]  # (token, log p), best first
    log_ps: Tensor  # (vocab)
    logits: Tensor  # (vocab): the same but for a constant, unless `GenerationRules.scales_scores`


class Search(ABC):
    n_candidates: int  # how many of the most probable tokens it considers after each candidate

    def __init__(self, rules: GenerationRules) -> None:
        self.rules = rules
        self.active = [Candidate()]  # those that the model is asked to continue; none when done
        self.finished: list[Candidate] = []  # best first
        self.steps: list[list[Candidate]] = []  # all that were considered, best first in each step
        self.rows = 0  # the cost: one decoder row for each active candidate in each step

    @abstractmethod
    def expand(self, scores: Sequence[StepScores]) -> list[Candidate]:
        """Extend each active candidate by its next-token scores, and give each result a status."""

    def step(self, scores: Sequence[StepScores]) -> None:
        self.rows += len(scores)
        if any(row.top_tokens for row in scores):
            self.steps.append(self.expand(scores))
            ended = [candidate for candidate in self.steps[-1] if candidate.fate == "finished"]
            self.active = [candidate for candidate in self.steps[-1] if candidate.fate == "kept"]
        else:  # the rules ban every token
            ended, self.active = self.active, []
        self.finished = self.ranked(self.finished + ended)

    def is_last(self, token: int) -> bool:
        return token in self.rules.eos_ids or len(self.steps) + 1 == self.rules.limit

    def ranked(self, candidates: list[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=lambda each: -each.score(self.rules.length_penalty))

    def best(self) -> list[Candidate]:
        """Best first. Active candidates count too while the search is under way."""
        return self.ranked(self.finished + self.active)
