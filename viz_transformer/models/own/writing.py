"""Our models that write text: the translator and the language model."""

from collections.abc import Sequence

import torch
from torch import Tensor

from viz_transformer import nn
from viz_transformer.decoding.rules import Ids, Rules
from viz_transformer.decoding.settings import Settings
from viz_transformer.decoding.step import Stepper
from viz_transformer.models.checkpoint import Checkpoint
from viz_transformer.models.cleaning import CLEANERS
from viz_transformer.models.generation import Generator
from viz_transformer.models.own.base import OwnModel, Run
from viz_transformer.models.own.stepper import ContinuationStepper, TranslationStepper
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.vocabulary import END, PAD, START
from viz_transformer.strings import Message
from viz_transformer.trace import Answer, Outcome, Token

NEXT_TOKENS_SHOWN = 5


class OwnWriter(OwnModel, Generator):
    def __init__(self, name: str, checkpoint: Checkpoint) -> None:
        super().__init__(name, checkpoint)
        self.vocab_size = len(self.vocabulary)

    def input_ids(self, text: str) -> Ids:
        return tuple(token.id for token in self.read(text))

    def prefix_ids(self, prefix: str) -> Ids:
        cleaning = self.checkpoint.text.target
        # A prefix is not a whole sentence, so it must not gain a full stop.
        cleaned = CLEANERS["chinese" if cleaning == "chinese_sentence" else cleaning](prefix)
        return tuple(self.vocabulary.ids([cleaned])[0])

    def output_tokens(self, ids: Sequence[int]) -> list[Token]:
        return self.vocabulary.tokens_of_ids(ids)

    def output_text(self, ids: Sequence[int]) -> str:
        text = self.vocabulary.text(ids)
        return text.strip() if self.task == "translation" else text

    def padded(self, inputs: Sequence[Ids]) -> Tensor:
        longest = max(map(len, inputs))
        rows = [ids + (PAD,) * (longest - len(ids)) for ids in inputs]
        return torch.tensor(rows, device=self.network.embedding.weight.device)

    def target_tokens(self, target: str | Sequence[int]) -> list[Token]:
        """Text is closed like the source. Ids are taken as they are."""
        if not isinstance(target, str):
            return self.vocabulary.tokens_of_ids(self.checked_ids(target, "target"))
        self.check_text(target, "target")
        cleaned = CLEANERS[self.checkpoint.text.target](target)
        return self.vocabulary.tokens(cleaned) + self.vocabulary.tokens_of_ids(self.after)


class OwnTranslator(OwnWriter):
    task = "translation"
    stack_names = ("encoder", "decoder", "cross")
    after = (END,)
    network: nn.EncoderDecoder

    def stepper(self, inputs: Sequence[Ids]) -> Stepper:
        return TranslationStepper(self.network, self.padded(inputs))

    def own_rules(self, ids: Ids, limit: int) -> Rules:
        return Rules((START,), frozenset([END]), limit)

    def run(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> Run:
        source = tuple(token.id for token in tokens)
        predicted = self.target_tokens(target or self.write([source], Settings(beams=1))[0])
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
    pads = False  # all rows of a batch stand at one position

    def stepper(self, inputs: Sequence[Ids]) -> Stepper:
        return ContinuationStepper(self.network, self.padded(inputs))

    def own_rules(self, ids: Ids, limit: int) -> Rules:
        return Rules(ids, frozenset([END]), limit)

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
