"""How each task's answer comes from logits. The same for our networks and for transformers'."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from viz_transformer.decoding.session import CHARACTER_BYTES
from viz_transformer.models.base import PREDICT_BATCH, Model, ModelOutputs
from viz_transformer.models.entities import entities
from viz_transformer.models.limits import read_each, text_list
from viz_transformer.models.recorder import Recorder
from viz_transformer.strings import Message
from viz_transformer.trace import Answer, Outcome, Stack, Token

OUTCOMES_SHOWN = 5
PREDICT_TOKENS = 8192  # in one batch, padding included
UNUSED = -1  # among an answer's choices: a decision that is no part of the answer


def recorded_stacks(
    recorder: Recorder,
    tokens: Sequence[Token],
    written: Sequence[Token] = (),
    predicted: Sequence[Token] = (),
) -> dict[str, Stack]:
    if "cross" not in recorder.shapes:
        return {name: recorder.stack(name, tokens, tokens) for name in recorder.shapes}
    return {
        "encoder": recorder.stack("encoder", tokens, tokens),
        "decoder": recorder.stack("decoder", written, written, predicted),
        "cross": recorder.stack("cross", written, tokens, predicted),
    }


def translation_run(
    model: Model,
    recorder: Recorder,
    tokens: Sequence[Token],
    start: int,
    predicted: Sequence[Token],
    target: str | Sequence[int] | None,
    finished: bool,
) -> ModelOutputs:
    """Teacher forcing: one pass over the whole output, be it the model's own or the `target`."""
    model.check_length(len(predicted), "target")
    # The decoder reads <s> I like cats and predicts I like cats </s>: the same, one apart.
    written = [*model.tokens_of_ids([start]), *predicted[:-1]]
    logits = model.recorded_logits(recorder, tokens, written)
    answer, notes = written_answer(model, logits, predicted, target, finished)
    return ModelOutputs(recorded_stacks(recorder, tokens, written, predicted), answer, notes)


def written_answer(
    model: Model,
    logits: Tensor,  # (token, vocab): the rows that predict `predicted`
    predicted: Sequence[Token],
    target: str | Sequence[int] | None,
    finished: bool,
) -> tuple[Answer, tuple[Message, ...]]:
    chosen = logits.float().softmax(-1).gather(-1, model.batch([predicted]).T).flatten()
    answer = Answer(
        model.info.task,
        "".join(token.text for token in predicted).strip(),
        tuple(map(Outcome, [token.label for token in predicted], chosen.tolist())),
        given=bool(target),
        choices=tuple(token.id for token in predicted),
    )
    notes = []
    if target and isinstance(target, str):
        notes.append(Message("notes.given_target"))
    elif not target and not finished:
        notes.append(Message("notes.output_cut"))
    return answer, tuple(notes)


def next_token_run(model: Model, recorder: Recorder, tokens: Sequence[Token]) -> ModelOutputs:
    model.check_length(len(tokens), "target")
    ids, probabilities = most_likely(model.recorded_logits(recorder, tokens)[0].float().softmax(-1))
    # A candidate may be the last byte of a character that the text began.
    context = [token.id for token in tokens[-CHARACTER_BYTES:]]
    labels = [model.tokens_of_ids([*context, candidate])[-1].label for candidate in ids]
    outcomes = tuple(map(Outcome, labels, probabilities))
    answer = Answer("language_model", labels[0], outcomes, choices=(ids[0],))
    return ModelOutputs(recorded_stacks(recorder, tokens), answer)


def most_likely(probabilities: Tensor) -> tuple[list[int], list[float]]:
    best = probabilities.topk(min(OUTCOMES_SHOWN, len(probabilities)))
    return best.indices.tolist(), best.values.tolist()


def class_answer(names: Sequence[str] | Mapping[int, str], probabilities: Tensor) -> Answer:
    classes, best = most_likely(probabilities)
    labels = [names[index] for index in classes]
    outcomes = tuple(map(Outcome, labels, best))
    return Answer("classification", labels[0], outcomes, choices=(classes[0],))


class Labeller(Model):
    """A model that answers in one pass, without writing text."""

    labels: Sequence[str]

    @abstractmethod
    def answer(self, tokens: Sequence[Token], logits: Tensor) -> Answer:
        """From one text's (decision, option) logits, which may end in padding."""

    def run(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> ModelOutputs:
        answer = self.answer(tokens, self.recorded_logits(recorder, tokens))
        return ModelOutputs(recorded_stacks(recorder, tokens), answer)

    def batch_size(self, longest: int) -> int:
        return max(1, min(PREDICT_BATCH, PREDICT_TOKENS // longest))

    def ignores_padding(self, short: Sequence[Token], long: Sequence[Token]) -> bool:
        """Whether `short` gets the same answer in a batch with `long` as alone."""
        return True

    def replay_size(self, longest: int) -> int:
        return self.batch_size(longest)

    @torch.inference_mode()
    def answers(self, texts: Sequence[str], pairs: Sequence[str] = ()) -> list[Answer]:
        texts = text_list(texts)
        rows = read_each(self.read, texts, pairs) if pairs else read_each(self.read, texts)
        # Texts of like length go together, so that little of a batch is padding.
        waiting = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
        found: dict[int, Answer] = {}
        while len(found) < len(rows):
            size = self.batch_size(len(rows[waiting[len(found)]]))
            chosen = waiting[len(found) : len(found) + size]
            longest, shortest = rows[chosen[0]], rows[chosen[-1]]
            if len(shortest) < len(longest) and not self.ignores_padding(shortest, longest):
                chosen = [index for index in chosen if len(rows[index]) == len(longest)]
            batch = [rows[index] for index in chosen]
            answers = map(self.answer, batch, self.logits(batch).cpu())
            found.update(zip(chosen, answers, strict=True))
        return [found[index] for index in range(len(rows))]

    def predict(self, texts: Sequence[str], beams: int = 1) -> list[Any]:
        return [answer.text for answer in self.answers(texts)]


class Classifier(Labeller):
    def answer(self, tokens: Sequence[Token], logits: Tensor) -> Answer:
        return class_answer(self.labels, self.log_probabilities(logits)[0].exp())


class Tagger(Labeller):
    def answer(self, tokens: Sequence[Token], logits: Tensor) -> Answer:
        log_probs = logits[: len(tokens)].float().log_softmax(-1).cpu()
        indices = self.choose(log_probs)
        probabilities = log_probs[range(len(indices)), indices].exp().tolist()
        found = self.entities(tokens, [self.labels[i] for i in indices], probabilities)
        tagged = map(self.is_tagged, tokens)
        choices = tuple(i if counts else UNUSED for i, counts in zip(indices, tagged, strict=True))
        text = ", ".join(f"{entity.text} ({entity.tag})" for entity in found)
        return Answer("tagging", text, tuple(found), choices=choices)

    def choose(self, log_probs: Tensor) -> list[int]:
        """(token, label) → a label's number for each token"""
        return log_probs.argmax(-1).tolist()

    def is_tagged(self, token: Token) -> bool:
        return True

    def entities(
        self, tokens: Sequence[Token], tags: Sequence[str], probabilities: Sequence[float]
    ) -> list[Outcome]:
        return entities(tokens, tags, probabilities)

    def predict(self, texts: Sequence[str], beams: int = 1) -> list[list[Outcome]]:
        return [list(answer.outcomes) for answer in self.answers(texts)]
