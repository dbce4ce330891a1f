"""Hugging Face models that write text."""

from collections.abc import Sequence

from viz_transformer.models.base import Run
from viz_transformer.models.hub.base import HubModel
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.tasks import next_token_run, translation_run
from viz_transformer.trace import Token


class HubWriter(HubModel):
    def target_tokens(self, target: str | Sequence[int]) -> list[Token]:
        if not isinstance(target, str):
            self.check_ids(target, "target")
            return self.tokens_of_ids(target)
        self.check_text(target, "target")
        return self.reader.read_target(target, closed=self.task == "translation")

    def written_ids(self, tokens: list[Token]) -> list[int]:
        inputs = self.inputs([tokens])
        ids = self.network.generate(**inputs, num_beams=1, do_sample=False, max_new_tokens=40)
        return ids[0, 1 if self.task == "translation" else len(tokens) :].tolist()

    def predict(self, texts: Sequence[str], beams: int = 1) -> list[str]:
        return [self.reader.text(self.written_ids(self.read(text))) for text in texts]


class HubTranslator(HubWriter):
    task = "translation"

    def run(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> Run:
        predicted = self.target_tokens(target or self.written_ids(tokens))
        start = self.network.generation_config.decoder_start_token_id
        finished = predicted[-1].special
        return translation_run(self, recorder, tokens, start, predicted, target, finished)


class HubLanguageModel(HubWriter):
    task = "language_model"

    def run(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> Run:
        return next_token_run(
            self, recorder, tokens + self.target_tokens(target) if target else tokens
        )
