"""Our models that write text: the translator and the language model."""

from collections.abc import Sequence

from viz_transformer import nn
from viz_transformer.decoding.rules import GenerationRules, Ids
from viz_transformer.decoding.stepper import Stepper, padded
from viz_transformer.models.generation import Generator
from viz_transformer.models.native.base import OwnModel
from viz_transformer.models.native.normalization import CLEANERS
from viz_transformer.models.native.stepper import NativeCausalStepper, NativeSeq2SeqStepper
from viz_transformer.models.native.vocabulary import END, PAD, START
from viz_transformer.trace import Token


class OwnWriter(OwnModel, Generator):
    @property
    def vocab_size(self) -> int:
        return len(self.vocabulary)

    def target_tokens(self, target: str) -> list[Token]:
        cleaned = CLEANERS[self.checkpoint.text.target](target)
        return self.vocabulary.tokens(cleaned) + self.tokens_of_ids(self.after)

    def prefix_ids(self, prefix: str) -> Ids:
        cleaning = self.checkpoint.text.target
        # A prefix is not a whole sentence, so it must not gain a full stop.
        cleaned = CLEANERS["chinese" if cleaning == "chinese_sentence" else cleaning](prefix)
        return tuple(self.vocabulary.ids([cleaned])[0])


class OwnTranslator(OwnWriter):
    task = "translation"
    stack_names = ("encoder", "decoder", "cross")
    after = (END,)
    network: nn.EncoderDecoder

    def stepper(self, inputs: Sequence[Ids]) -> Stepper:
        return NativeSeq2SeqStepper(self.network, padded(inputs, PAD, self.device))

    def own_rules(self, ids: Ids, limit: int) -> GenerationRules:
        return GenerationRules((START,), frozenset([END]), limit)


class OwnLanguageModel(OwnWriter):
    task = "language_model"
    stack_names = ("decoder",)
    network: nn.LanguageModel
    pads = False  # all rows of a batch stand at one position

    def stepper(self, inputs: Sequence[Ids]) -> Stepper:
        return NativeCausalStepper(self.network, padded(inputs, PAD, self.device))

    def own_rules(self, ids: Ids, limit: int) -> GenerationRules:
        return GenerationRules(ids, frozenset([END]), limit)
