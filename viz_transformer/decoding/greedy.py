"""Greedy search: take the likeliest token, and never look back."""

from collections.abc import Sequence

from viz_transformer.decoding.search import Candidate, Fate, Search, StepScores


class GreedySearch(Search):
    breadth = 3  # the choice, and two losers for the record

    def choose(self, forecast: StepScores) -> int:
        if self.rules.scales_scores:  # generate() penalises logits here, but log p in beam search
            return int(forecast.logits.argmax())
        return forecast.likeliest[0][0]

    def weigh(self, forecasts: Sequence[StepScores]) -> list[Candidate]:
        (parent,), (forecast,) = self.open, forecasts
        chosen = self.choose(forecast)
        considered = dict(forecast.likeliest[: self.breadth])
        if chosen not in considered:
            considered[chosen] = float(forecast.log_ps[chosen])
        fate: Fate = "finished" if self.is_last(chosen) else "kept"
        return [
            parent.then(token, log_p, fate if token == chosen else "pruned")
            for token, log_p in considered.items()
        ]
