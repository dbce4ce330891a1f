"""Greedy search: take the most probable token, and never look back."""

from collections.abc import Sequence

from viz_transformer.decoding.base import Candidate, CandidateStatus, Search, StepScores


class GreedySearch(Search):
    n_candidates = 3  # the choice, and two runners-up for the tree

    def choose(self, row: StepScores) -> int:
        if self.rules.scales_scores:  # generate() penalises logits here, but log p in beam search
            return int(row.logits.argmax())
        return row.top_tokens[0][0]

    def expand(self, scores: Sequence[StepScores]) -> list[Candidate]:
        (parent,), (row,) = self.active, scores
        chosen = self.choose(row)
        considered = dict(row.top_tokens[: self.n_candidates])
        if chosen not in considered:
            considered[chosen] = float(row.log_ps[chosen])
        fate: CandidateStatus = "finished" if self.is_last(chosen) else "kept"
        return [
            parent.extend(token, log_p, fate if token == chosen else "pruned")
            for token, log_p in considered.items()
        ]
