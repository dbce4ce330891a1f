"""The one loop that feeds every search from one decoder."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from viz_transformer.decoding.rules import Ids
from viz_transformer.decoding.search import Search, StepScores
from viz_transformer.decoding.stepper import Stepper
from viz_transformer.errors import InputError


class DecodingLoop:
    """`searches[i]` all write for the stepper's text i, under the same rules.

    Searches that hold the same candidate share its decoder row. Greedy's path usually lies inside
    the beam, and then costs nothing.
    """

    def __init__(self, stepper: Stepper, searches: Sequence[Sequence[Search]]) -> None:
        self.stepper, self.searches = stepper, searches
        self.breadth = max(search.breadth for group in searches for search in group)
        self.rows: dict[tuple[int, Ids], int] = {}  # (text, candidate) → its row in the last step
        self.rows_computed = 0

    @property
    def done(self) -> bool:
        return not any(search.open for group in self.searches for search in group)

    def finish(self) -> None:
        while not self.done:
            self.step()

    @torch.inference_mode()
    def step(self) -> None:
        written = [
            list(dict.fromkeys(candidate.ids for search in group for candidate in search.open))
            for group in self.searches
        ]
        forecasts = self.forecast(written, self.read(written).float())
        for text, group in enumerate(self.searches):
            for search in group:
                if search.open:
                    search.step([forecasts[self.rows[text, each.ids]] for each in search.open])

    def read(self, written: list[list[Ids]]) -> Tensor:
        """(row, vocab) logits. The cache holds each row's parent, so only its last token is new."""
        wanted = [(text, ids) for text, rows in enumerate(written) for ids in rows]
        if self.rows:
            parents = [self.rows[text, ids[:-1]] for text, ids in wanted]
            logits = self.stepper.advance(parents, [ids[-1] for _, ids in wanted])
        else:
            logits = self.stepper.start()
        self.rows = {key: row for row, key in enumerate(wanted)}
        self.rows_computed += len(wanted)
        return logits

    def forecast(self, written: list[list[Ids]], logits: Tensor) -> list[StepScores]:
        log_ps = logits.log_softmax(-1)
        if log_ps[:, 0].isnan().any():
            raise InputError("decoding.not_numbers", "model")
        end = 0
        for rows, (search, *_) in zip(written, self.searches, strict=True):
            rules, own = search.rules, slice(end, end := end + len(rows))
            if rows and rules.restricts:
                log_ps[own] = rules.apply(rows, log_ps[own])
                logits[own] = rules.apply(rows, logits[own]) if rules.scales_scores else log_ps[own]
        values, tokens = log_ps.topk(min(self.breadth, log_ps.size(-1)))
        likeliest = [
            [(token, log_p) for token, log_p in zip(*row, strict=True) if log_p > -math.inf]
            for row in zip(tokens.tolist(), values.tolist(), strict=True)
        ]
        return list(map(StepScores, likeliest, log_ps, logits))
