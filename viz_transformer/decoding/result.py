"""What `model.decode` returns: plain texts and numbers, with no model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from viz_transformer.decoding.base import Candidate
from viz_transformer.decoding.rules import Ids
from viz_transformer.decoding.sampling import Draw
from viz_transformer.decoding.settings import Settings
from viz_transformer.strings import Message

Method = Literal["greedy", "beam", "sample"]


@dataclass(frozen=True)
class Hypothesis:
    text: str
    ids: list[int]  # the generated tokens, with any forced prefix and the end token
    log_prob: float
    score: float  # log_prob / len(ids) ** length_penalty
    ended: bool  # False: cut at the length limit, or still being generated
    labels: tuple[str, ...] = field(repr=False)
    probabilities: tuple[float, ...] = field(repr=False)  # of each token, given those before it


@dataclass(frozen=True)
class Tree:
    """The search tree: all candidates. A candidate's parent is the one with `ids[:-1]`."""

    steps: Mapping[Method, tuple[tuple[Candidate, ...], ...]]  # best first within a step
    labels: Mapping[Ids, str]  # of each candidate's last token
    eos_ids: frozenset[int]
    forced: int  # how many of the first steps were the user's prefix

    def __len__(self) -> int:
        return len(self.nodes())

    @property
    def depth(self) -> int:
        return max(map(len, self.steps.values()))

    def nodes(self) -> dict[Ids, Candidate]:
        """Each candidate once, however many searches considered it."""
        steps = (step for steps in self.steps.values() for step in steps)
        return {candidate.ids: candidate for step in steps for candidate in step}

    def records(self) -> list[dict[str, object]]:
        """One flat row for each candidate of each search, as for a data frame."""
        return [
            {
                "search": method,
                "step": len(candidate.ids),
                "ids": list(candidate.ids),
                "token": self.labels[candidate.ids],
                "probability": candidate.probability,
                "log_prob": candidate.log_prob,
                "fate": candidate.fate,
            }
            for method, steps in self.steps.items()
            for step in steps
            for candidate in step
        ]

    def __repr__(self) -> str:
        return f"Tree({len(self)} nodes, {self.depth} steps)"


@dataclass(frozen=True)
class Decoding:
    model: str
    text: str  # in its chat template, if any: `model.trace(text, target=ids)` traces an output
    settings: Settings  # with the model's own values filled in
    greedy: Hypothesis
    beams: tuple[Hypothesis, ...]  # best first
    sample: Hypothesis | None
    tree: Tree
    rows: Mapping[Method, int]  # the decoder rows that each search needs on its own
    rows_computed: int  # fewer than their sum, since searches share rows
    done: bool  # False: a snapshot of a search that is under way
    notes: tuple[Message, ...] = ()
    draws: tuple[Draw, ...] = field(default=(), repr=False)  # one for each sampled token

    @property
    def nbytes(self) -> int:
        """Roughly. Each candidate holds its whole past."""
        return sum(500 + 16 * len(ids) for ids in self.tree.labels)

    @property
    def outputs(self) -> dict[Method, Hypothesis]:
        """Each search's best hypothesis."""
        outputs: dict[Method, Hypothesis] = {"greedy": self.greedy, "beam": self.beams[0]}
        return outputs | {"sample": self.sample} if self.sample else outputs

    def save(self, path: str | Path, **options: Any) -> Path:
        """Write the search tree as .png, .svg, .pdf or .html, or every candidate as .csv.

        The options are those of `TreeOptions`, `lang` and `preset`.
        """
        from viz_transformer.views.export.save import save_decoding

        return save_decoding(self, Path(path), **options)

    def _repr_html_(self) -> str:
        """What Jupyter and Colab show."""
        from viz_transformer.views.export.standalone import notebook_html

        return notebook_html(self)
