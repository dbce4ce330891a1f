"""Hugging Face models that write no text: classes, tags, answer spans and [MASK] candidates."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from viz_transformer.errors import InputError
from viz_transformer.models.base import ModelOutputs
from viz_transformer.models.entities import word_entities
from viz_transformer.models.hf.base import HubModel
from viz_transformer.models.hf.probe import CLOSE
from viz_transformer.models.limits import text_list
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.tasks import (
    OUTCOMES_SHOWN,
    Classifier,
    Labeller,
    Tagger,
    class_answer,
    most_likely,
    recorded_stacks,
)
from viz_transformer.trace import Answer, Outcome, Token

LONGEST_SPAN = 30  # tokens


class HubLabeller(HubModel, Labeller):
    is_blind_to_padding: bool | None = None  # found out when a batch first needs some

    def run(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> ModelOutputs:
        written = self.decoder_input(tokens)
        logits = self.recorded_logits(recorder, tokens, written)
        answer = self.answer(tokens, logits) if logits.numel() else None
        return ModelOutputs(recorded_stacks(recorder, tokens, written), answer)

    def decoder_input(self, tokens: Sequence[Token]) -> list[Token]:
        """BART labels a text by reading it twice: its decoder gets it again, one position later."""
        if "cross" not in self.info.stacks:
            return []
        start = getattr(self.network.config, "decoder_start_token_id", None)
        return [*self.tokens_of_ids([tokens[-1].id if start is None else start]), *tokens[:-1]]

    def batch_size(self, longest: int) -> int:
        # A decoder finds the end of its text by the padding id, which GPT-2 and Llama lack.
        padded = getattr(self.network.config, "pad_token_id", None) == self.pad_id
        return super().batch_size(longest) if padded or "decoder" not in self.info.stacks else 1

    def ignores_padding(self, short: Sequence[Token], long: Sequence[Token]) -> bool:
        """XLNet answers from the last position, and ConvBERT's convolutions reach into padding."""
        if self.is_blind_to_padding is None:
            alone, padded = self.logits([short])[0], self.logits([short, long])[0]
            padded = padded[: alone.size(0), : alone.size(1)]
            close = CLOSE.get(self.network.dtype, 0.02)
            self.is_blind_to_padding = torch.allclose(padded, alone, rtol=close, atol=close)
        return self.is_blind_to_padding and self.reader.tokenizer.padding_side == "right"


class HubEncoder(HubLabeller):
    """A body without a trained head. It makes no decisions, so its logits are empty."""

    task = "encoding"

    def logits(
        self, rows: Sequence[Sequence[Token]], written: Sequence[Token] = (), full: bool = False
    ) -> Tensor:
        self.forward(rows, written)
        return torch.empty(len(rows), 0, 0)

    def answer(self, tokens: Sequence[Token], logits: Tensor) -> Answer:
        raise InputError("hub.no_answer", "model", model=self.info.name)

    def predict(self, texts: Sequence[str], beams: int = 1) -> list[Any]:
        raise InputError("hub.no_answer", "model", model=self.info.name)


class HubClassifier(HubLabeller, Classifier):
    task = "classification"

    def log_probabilities(self, logits: Tensor) -> Tensor:
        return class_log_probabilities(self.network.config, logits)

    def answer(self, tokens: Sequence[Token], logits: Tensor) -> Answer:
        return classified(self.network.config, logits[0])


def classified(config: Any, logits: Tensor) -> Answer:
    """From the logits of one text or photo."""
    if config.problem_type == "regression":  # numbers, not probabilities
        return Answer("classification", ", ".join(f"{value:.4g}" for value in logits.tolist()))
    return class_answer(config.id2label, class_log_probabilities(config, logits).exp())


def class_log_probabilities(config: Any, logits: Tensor) -> Tensor:
    """Labels that don't exclude each other, or a lone one, each have their own sigmoid."""
    if logits.size(-1) == 1 or config.problem_type == "multi_label_classification":
        return functional.logsigmoid(logits.float())
    return logits.float().log_softmax(-1)


class HubTagger(HubLabeller, Tagger):
    task = "tagging"

    def is_tagged(self, token: Token) -> bool:
        return not token.special and not token.continues

    def entities(
        self, tokens: Sequence[Token], tags: Sequence[str], probabilities: Sequence[float]
    ) -> list[Outcome]:
        return word_entities(tokens, tags, probabilities)


class HubSpanFinder(HubLabeller):
    """The text is the question, and its pair is the passage that holds the answer."""

    task = "question_answering"

    def read(self, text: str, pair: str | None = None) -> list[Token]:
        tokens = super().read(text, pair)
        if not any(map(in_passage, tokens)):
            raise InputError("hub.needs_passage", "pair", model=self.info.name)
        return tokens

    def logits(
        self, rows: Sequence[Sequence[Token]], written: Sequence[Token] = (), full: bool = False
    ) -> Tensor:
        """Two decisions, the start and the end, each among the tokens of the passage."""
        output = self.forward(rows, written)
        logits = self.tap_logits(torch.stack([output.start_logits, output.end_logits], dim=-1))
        allowed = torch.zeros(len(rows), logits.size(1), dtype=torch.bool)
        for index, row in enumerate(rows):
            allowed[index, : len(row)] = torch.tensor(list(map(in_passage, row)))
        return logits.transpose(1, 2).masked_fill(~allowed[:, None].to(logits.device), -math.inf)

    def answer(self, tokens: Sequence[Token], logits: Tensor) -> Answer:
        starts, ends = logits.float().softmax(-1)
        spans = torch.outer(starts, ends).triu().tril(LONGEST_SPAN - 1)
        best = spans.flatten().topk(min(OUTCOMES_SHOWN, int(spans.count_nonzero())) or 1)
        places = [divmod(index, len(ends)) for index in best.indices.tolist()]
        texts = [span_text(tokens, start, end) for start, end in places]
        outcomes = tuple(map(Outcome, texts, best.values.tolist()))
        return Answer(self.task, texts[0], outcomes, choices=places[0])

    def predict(self, texts: Sequence[Any], beams: int = 1) -> list[str]:
        """Each of `texts` is a (question, passage) pair."""
        texts = text_list(texts)
        if any(isinstance(text, str) for text in texts):
            raise InputError("hub.needs_passage", "pair", model=self.info.name)
        answers = self.answers([text[0] for text in texts], [text[1] for text in texts])
        return [answer.text for answer in answers]


def in_passage(token: Token) -> bool:
    return getattr(token, "second", False) and not token.special


def span_text(tokens: Sequence[Token], start: int, end: int) -> str:
    while not tokens[start].text and tokens[start].continues:  # inside a character
        start -= 1
    return "".join(token.text for token in tokens[start : end + 1]).strip()


class HubMaskFiller(HubLabeller):
    """A text without [MASK] has attention like any other, but no answer."""

    task = "fill_mask"

    def read(self, text: str, pair: str | None = None) -> list[Token]:
        """[MASK] works for every family, though RoBERTa calls it <mask>."""
        mask = self.info.mask_token
        return super().read(text.replace("[MASK]", mask), pair and pair.replace("[MASK]", mask))

    def deciding_positions(self, tokens: Sequence[Token]) -> list[int]:
        mask_id = self.reader.tokenizer.mask_token_id
        return [position for position, token in enumerate(tokens) if token.id == mask_id]

    def answers(self, texts: Sequence[str], pairs: Sequence[str] = ()) -> list[Answer]:
        """One text at a time, since each has its masks at positions of its own."""
        found = []
        for index, text in enumerate(text_list(texts)):
            found += super().answers([text], pairs[index : index + 1])
        return found

    def answer(self, tokens: Sequence[Token], logits: Tensor) -> Answer:
        if not len(logits):
            raise InputError("hub.needs_mask", "text", mask=self.info.mask_token)
        outcomes: list[Outcome] = []
        best = []
        for number, row in enumerate(logits.float().softmax(-1), 1):
            ids, probabilities = most_likely(row)
            labels = [self.tokens_of_ids([candidate])[0].label for candidate in ids]
            tag = f"{self.info.mask_token} {number}" if len(logits) > 1 else ""
            outcomes += map(Outcome, labels, probabilities, [tag] * len(ids))
            best.append((ids[0], labels[0]))
        choices, words = zip(*best, strict=True)
        return Answer(self.task, ", ".join(words), tuple(outcomes), choices=choices)
