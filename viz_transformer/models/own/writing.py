"""Our models that write text: the translator and the language model."""

from collections.abc import Sequence

import torch
from torch import Tensor

from viz_transformer import nn
from viz_transformer.decoding.greedy import greedy
from viz_transformer.models.cleaning import CLEANERS
from viz_transformer.models.own.base import PREDICT_BATCH, OwnModel, Run
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.vocabulary import END, START
from viz_transformer.strings import Message
from viz_transformer.trace import Answer, Outcome, Token

NEXT_TOKENS_SHOWN = 5


class TranslationStepper:
    def __init__(self, network: nn.EncoderDecoder, source: Tensor) -> None:
        self.network, self.cache = network, nn.KeyValueCache()
        self.memory, self.mask = network.encode(source), network.source_mask(source)

    def start(self) -> Tensor:
        return self.read(torch.full((len(self.memory),), START, device=self.memory.device))

    def advance(self, parents: Tensor, tokens: Tensor) -> Tensor:
        self.cache.select(parents)
        self.mask = self.mask[parents]
        return self.read(tokens)

    def read(self, tokens: Tensor) -> Tensor:
        return self.network.decode(tokens[:, None], self.memory, self.mask, self.cache)[:, -1]


class OwnWriter(OwnModel):
    def target_tokens(self, target: str | Sequence[int]) -> list[Token]:
        """Text is closed like the source. Ids are taken as they are."""
        if not isinstance(target, str):
            return self.vocabulary.tokens_of_ids(target)
        self.check_text(target, "target")
        cleaned = CLEANERS[self.checkpoint.text.target](target)
        return self.vocabulary.tokens(cleaned) + self.vocabulary.tokens_of_ids(self.after)


class OwnTranslator(OwnWriter):
    task = "translation"
    stack_names = ("encoder", "decoder", "cross")
    after = (END,)
    network: nn.EncoderDecoder

    def translate(self, rows: Sequence[list[Token]]) -> list[list[int]]:
        stepper = TranslationStepper(self.network, self.batch(rows))
        return greedy(stepper, END, min(self.info.max_length, 2 * max(map(len, rows)) + 10))

    @torch.inference_mode()
    def predict(self, texts: Sequence[str], beams: int = 1) -> list[str]:
        written = []
        for start in range(0, len(texts), PREDICT_BATCH):
            written += self.translate([self.read(t) for t in texts[start : start + PREDICT_BATCH]])
        return [self.vocabulary.text(ids).strip() for ids in written]

    def run(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> Run:
        predicted = self.target_tokens(target or self.translate([tokens])[0])
        self.check_length(len(predicted), "target")
        # The decoder reads <s> I like cats and predicts I like cats </s>: the same, one apart.
        read = self.vocabulary.tokens_of_ids([START]) + predicted[:-1]
        with nn.observing(recorder.record):
            logits = self.network(self.batch([tokens]), self.batch([read]))
        chosen = logits.softmax(-1).gather(-1, self.batch([predicted])[..., None]).flatten()
        answer = Answer(
            self.task,
            "".join(token.text for token in predicted).strip(),
            tuple(map(Outcome, [token.label for token in predicted], chosen.tolist())),
            given=bool(target),
        )
        stacks = {
            "encoder": recorder.stack("encoder", tokens, tokens),
            "decoder": recorder.stack("decoder", read, read, predicted),
            "cross": recorder.stack("cross", read, tokens, predicted),
        }
        notes = []
        if target and isinstance(target, str):
            notes.append(Message("notes.given_target"))
        elif not target and predicted[-1].id != END:
            notes.append(Message("notes.output_cut"))
        return Run(stacks, answer, tuple(notes))


class OwnLanguageModel(OwnWriter):
    task = "language_model"
    stack_names = ("decoder",)
    network: nn.LanguageModel

    def predict(self, texts: Sequence[str], beams: int = 1) -> list[str]:
        raise NotImplementedError

    def run(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> Run:
        if target:
            tokens = tokens + self.target_tokens(target)
            self.check_length(len(tokens), "target")
        with nn.observing(recorder.record):
            logits = self.network(self.batch([tokens]))[0, -1]
        best = logits.softmax(-1).topk(min(NEXT_TOKENS_SHOWN, len(logits)))
        labels = [self.vocabulary.tokens_of_ids([i])[0].label for i in best.indices.tolist()]
        answer = Answer(self.task, labels[0], tuple(map(Outcome, labels, best.values.tolist())))
        return Run({"decoder": recorder.stack("decoder", tokens, tokens)}, answer)
