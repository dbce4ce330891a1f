"""Beam search: keep the few best texts so far, since a worse start may have a better end."""

from collections.abc import Sequence

from viz_transformer.decoding.base import Candidate, CandidateStatus, Search, StepScores
from viz_transformer.decoding.greedy import GreedySearch
from viz_transformer.decoding.rules import GenerationRules


class BeamSearch(Search):
    def __init__(self, rules: GenerationRules, width: int) -> None:
        super().__init__(rules)
        self.width = width
        # With width 4 and one end token, 4 of the best 8 may end, and 4 are still left to keep.
        self.n_candidates = width * max(2, 1 + len(rules.eos_ids))

    def expand(self, scores: Sequence[StepScores]) -> list[Candidate]:
        continuations = [
            (parent.log_prob + log_p, parent, token, log_p)
            for parent, row in zip(self.active, scores, strict=True)
            for token, log_p in row.top_tokens
        ]
        # All are equally long, so the length penalty has no say here.
        continuations.sort(key=lambda continuation: -continuation[0])
        candidates, kept = [], 0
        for rank, (_, parent, token, log_p) in enumerate(continuations[: self.n_candidates]):
            fate: CandidateStatus
            if self.is_last(token):
                fate = "finished" if rank < self.width else "pruned"
            else:
                fate = "kept" if kept < self.width else "pruned"
            kept += fate == "kept"
            candidates.append(parent.extend(token, log_p, fate))
        return candidates

    def step(self, scores: Sequence[StepScores]) -> None:
        super().step(scores)
        del self.finished[self.width :]
        if self.active and len(self.finished) == self.width and not self.may_improve():
            self.active = []

    def may_improve(self) -> bool:
        """Would the best active candidate, if it ended at no cost, displace a finished one?

        By default it is judged at its present length, as generate() does. That is a heuristic: with
        a positive length penalty, a longer text is divided by more.
        """
        rules, leader = self.rules, self.active[0]
        if rules.early_stopping is True:
            return False
        to_the_limit = rules.early_stopping == "never" and rules.length_penalty > 0
        length = rules.limit if to_the_limit else len(leader.ids)
        best_possible = leader.log_prob / length**rules.length_penalty
        return best_possible > self.finished[-1].score(rules.length_penalty)

    def best(self) -> list[Candidate]:
        return super().best()[: self.width]


def beam_search(rules: GenerationRules, width: int) -> Search:
    """A beam of one is greedy search."""
    return BeamSearch(rules, width) if width > 1 else GreedySearch(rules)
