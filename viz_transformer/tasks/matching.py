"""Image-text matching, or zero-shot classification: which of some captions fits a photo best."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from viz_transformer.tasks.base import Task
from viz_transformer.trace import Answer, Outcome

if TYPE_CHECKING:
    from torch import Tensor


class ImageTextMatching(Task):
    name = model_task = "matching"
    takes_target = True

    def best_caption(self, captions: Sequence[str], logits: Tensor, cosines: Tensor) -> Answer:
        rows = zip(captions, logits.softmax(-1).tolist(), cosines.tolist(), strict=True)
        outcomes = tuple(Outcome(caption, p, cosine=cosine) for caption, p, cosine in rows)
        best = int(cosines.argmax())
        return Answer(self.model_task, captions[best], outcomes, choices=(best,))
