"""Sentence-pair classification: one label for two texts, such as paraphrase or entailment."""

from dataclasses import dataclass
from typing import ClassVar

from viz_transformer.tasks.classification import Classification


@dataclass(frozen=True)
class LabelledPair:
    task: ClassVar[str] = "pair_classification"
    text: str
    pair: str
    label: str


class PairClassification(Classification):
    """The model reads [CLS] text [SEP] pair [SEP], and segment embeddings tell the two apart."""

    name = LabelledPair.task
    example_type = LabelledPair
    can_rehearse = False
