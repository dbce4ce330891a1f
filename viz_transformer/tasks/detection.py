"""Object detection: each query of a decoder gives a class and a box, or "no object"."""

from __future__ import annotations

from typing import TYPE_CHECKING

from viz_transformer.tasks.base import UNUSED, Task
from viz_transformer.trace import Answer, Outcome

if TYPE_CHECKING:
    from torch import Tensor

THRESHOLD = 0.5  # as in transformers' post-processing


class ObjectDetection(Task):
    name = model_task = "detection"
    has_labels = True

    def detections(self, logits: Tensor, boxes: Tensor) -> Answer:
        """From (query, class) logits, and each query's centre x, centre y, width and height."""
        confidence, classes = logits.float().softmax(-1)[:, :-1].max(-1)  # the last is "no object"
        centres, sizes = boxes.float().chunk(2, -1)
        starts, ends = (centres - sizes / 2).tolist(), (centres + sizes / 2).tolist()
        choices = classes.where(confidence > THRESHOLD, UNUSED).tolist()
        outcomes = tuple(
            Outcome(
                self.labels[choices[i]], float(confidence[i]), box=(*starts[i], *ends[i]), query=i
            )
            for i in confidence.argsort(descending=True).tolist()
            if choices[i] != UNUSED
        )
        text = ", ".join(outcome.text for outcome in outcomes)
        return Answer(self.model_task, text, outcomes, choices=tuple(choices) if outcomes else ())
