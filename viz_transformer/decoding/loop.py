"""The decoding loop: one forward pass a step feeds every search."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from viz_transformer.decoding.base import Search, StepScores
from viz_transformer.decoding.rules import Ids
from viz_transformer.decoding.stepper import Stepper
from viz_transformer.errors import InputError


class DecodingLoop:
    """`searches[i]` all decode the stepper's text i, under the same rules.

    Searches that hold the same candidate share its decoder row. Greedy's path usually lies inside
    the beam, and then costs nothing.
    """

    def __init__(self, stepper: Stepper, searches: Sequence[Sequence[Search]]) -> None:
        self.stepper, self.searches = stepper, searches
        self.n_candidates = max(search.n_candidates for group in searches for search in group)
        self.rows: dict[tuple[int, Ids], int] = {}  # (text, candidate) → its row in the last step
        self.rows_computed = 0

    @property
    def done(self) -> bool:
        return not any(search.active for group in self.searches for search in group)

    def finish(self) -> None:
        while not self.done:
            self.step()

    @torch.inference_mode()
    def step(self) -> None:
        generated = [
            list(dict.fromkeys(candidate.ids for search in group for candidate in search.active))
            for group in self.searches
        ]
        scores = self.step_scores(generated, self.forward(generated).float())
        for text, group in enumerate(self.searches):
            for search in group:
                if search.active:
                    search.step([scores[self.rows[text, each.ids]] for each in search.active])

    def forward(self, generated: list[list[Ids]]) -> Tensor:
        """(row, vocab) logits. The cache holds each row's parent, so only its last token is new."""
        wanted = [(text, ids) for text, rows in enumerate(generated) for ids in rows]
        if self.rows:
            parents = [self.rows[text, ids[:-1]] for text, ids in wanted]
            logits = self.stepper.advance(parents, [ids[-1] for _, ids in wanted])
        else:
            logits = self.stepper.start()
        self.rows = {key: row for row, key in enumerate(wanted)}
        self.rows_computed += len(wanted)
        return logits

    def step_scores(self, generated: list[list[Ids]], logits: Tensor) -> list[StepScores]:
        log_ps = logits.log_softmax(-1)
        if log_ps[:, 0].isnan().any():
            raise InputError("decoding.not_numbers", "model")
        end = 0
        for rows, (search, *_) in zip(generated, self.searches, strict=True):
            rules, own = search.rules, slice(end, end := end + len(rows))
            if rows and rules.restricts:
                log_ps[own] = rules.apply(rows, log_ps[own])
                logits[own] = rules.apply(rows, logits[own]) if rules.scales_scores else log_ps[own]
        values, tokens = log_ps.topk(min(self.n_candidates, log_ps.size(-1)))
        top_tokens = [
            [(token, log_p) for token, log_p in zip(*row, strict=True) if log_p > -math.inf]
            for row in zip(tokens.tolist(), values.tolist(), strict=True)
        ]
        return list(map(StepScores, top_tokens, log_ps, logits))
