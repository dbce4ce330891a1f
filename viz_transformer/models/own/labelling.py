"""Our encoder-only models: a label for the sentence, or one for each token."""

from abc import abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from viz_transformer.models.entities import entities
from viz_transformer.models.own.base import PREDICT_BATCH, OwnModel, Run
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.vocabulary import CLS
from viz_transformer.nn import observing
from viz_transformer.trace import Answer, Outcome, Token

CLASSES_SHOWN = 5


class OwnEncoder(OwnModel):
    stack_names = ("encoder",)

    @abstractmethod
    def answer(self, tokens: list[Token], logits: Tensor) -> Answer: ...

    def run(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> Run:
        with observing(recorder.record):
            logits = self.network(self.batch([tokens]))[0]
        stack = recorder.stack("encoder", tokens, tokens)
        return Run({"encoder": stack}, self.answer(tokens, logits))

    @torch.inference_mode()
    def answers(self, texts: Sequence[str]) -> list[Answer]:
        answers: list[Answer] = []
        for start in range(0, len(texts), PREDICT_BATCH):
            rows = [self.read(text) for text in texts[start : start + PREDICT_BATCH]]
            answers += map(self.answer, rows, self.network(self.batch(rows)).cpu())
        return answers


class OwnClassifier(OwnEncoder):
    task = "classification"
    before = (CLS,)

    def answer(self, tokens: list[Token], logits: Tensor) -> Answer:
        best = logits.softmax(-1).topk(min(CLASSES_SHOWN, len(logits)))
        labels = [self.checkpoint.text.labels[index] for index in best.indices]
        return Answer(self.task, labels[0], tuple(map(Outcome, labels, best.values.tolist())))

    def predict(self, texts: Sequence[str], beams: int = 1) -> list[str]:
        return [answer.text for answer in self.answers(texts)]


class OwnTagger(OwnEncoder):
    task = "tagging"

    def answer(self, tokens: list[Token], logits: Tensor) -> Answer:
        best = logits[: len(tokens)].softmax(-1).max(-1)
        tags = [self.checkpoint.text.labels[index] for index in best.indices]
        found = entities(tokens, tags, best.values.tolist())
        return Answer(self.task, ", ".join(f"{e.text} ({e.tag})" for e in found), tuple(found))

    def predict(self, texts: Sequence[str], beams: int = 1) -> list[list[Outcome]]:
        return [list(answer.outcomes) for answer in self.answers(texts)]
