"""`TextModel`: any text model, whichever backend runs it and whichever task it has."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import torch
from torch import Tensor

from viz_transformer.decoding.rules import Ids
from viz_transformer.decoding.session import DecodingSession
from viz_transformer.decoding.settings import Settings
from viz_transformer.decoding.stepper import padded
from viz_transformer.errors import InputError
from viz_transformer.models import limits
from viz_transformer.models.base import Model, ModelInputs, ModelOutputs, recorded_stacks
from viz_transformer.models.input_warnings import input_notes, wrong_script
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.run_with_hooks import Replay
from viz_transformer.nn.hooks import is_requested
from viz_transformer.strings import Message
from viz_transformer.tasks.tokenization import Messages, TextProcessor
from viz_transformer.trace import Answer, Token, Trace

BATCH_ROWS = 64
BATCH_TOKENS = 8192  # padding included


class TextModel(Model):
    processor: TextProcessor

    def tokenize(self, text: str, pair: str | None = None) -> list[Token]:
        """The tokens that the network gets, special ones included, or the reason why it can't."""
        windows = self.windows(text, pair)
        return windows[self.best_windows([windows])[0][0] if len(windows) > 1 else 0]

    def windows(self, text: str, pair: str | None = None) -> list[list[Token]]:
        """One, unless the task can answer from overlapping parts of an input that is too long."""
        limits.check_text(text)
        if pair:
            if not self.info.takes_pair:
                raise InputError("errors.no_pair", "pair", model=self.info.name)
            limits.check_text(pair, "pair")
        tokens = self.processor.tokenize(self.task.prepare(text), pair and self.task.prepare(pair))
        if all(token.special and not token.text for token in tokens):
            raise InputError("errors.empty_text", "text")
        if (last := max(token.id for token in tokens)) >= self.backend.vocab_size:
            raise InputError("hub.no_such_token", "text", id=last, model=self.info.name)
        self.task.check_tokens(tokens, self.info.name)
        limit = self.info.max_length
        windows = [tokens] if len(tokens) <= limit else self.task.windows(tokens, limit)
        limits.check_length(self.info, len(windows[0]))
        return windows

    def logits(
        self,
        rows: Sequence[Sequence[Token]],
        decoder_tokens: Sequence[Token] = (),
        positions: list[int] | None = None,  # in place of those that the task decides at
    ) -> Tensor:
        """One forward pass → (text, decision, option): the logits that the answer is made of.

        A hook that asks for "logits" by name gets those of positions that decide nothing, too.
        """
        device, pad_id = self.device, self.processor.pad_id
        ids = padded([[token.id for token in row] for row in rows], pad_id, device)
        mask = padded([[True] * len(row) for row in rows], False, device)
        types = [[getattr(token, "type_id", 0) for token in row] for row in rows]
        decoder_ids = [[token.id for token in decoder_tokens]] * len(rows)
        positions = positions or self.task.decision_positions(rows[0])
        logits = self.backend.forward(
            ids,
            mask,
            padded(decoder_ids, pad_id, device) if decoder_tokens else None,
            padded(types, 0, device) if any(map(any, types)) else None,
            None if is_requested("logits") else positions,
        )
        if positions is not None and logits.size(1) != len(positions):
            logits = logits[:, positions]
        return self.task.decision_logits(logits, rows)

    def batch_size(self, longest: int) -> int:
        if self.task.generates:
            return BATCH_ROWS
        fitting = max(1, min(BATCH_ROWS, BATCH_TOKENS // longest))
        return fitting if self.backend.takes_batches else 1

    # Tracing

    def forward(self, inputs: ModelInputs, recorder: Recorder) -> ModelOutputs:
        windows = self.windows(inputs.text, inputs.pair)
        index = self.best_windows([windows])[0][0] if len(windows) > 1 else 0
        tokens = windows[index]
        self.check_trace_size(recorder, len(tokens), 1)  # nothing has been generated yet
        outputs = self.forward_tokens(tokens, inputs.target, recorder)
        typed = f"{inputs.text} {inputs.pair}" if inputs.pair else inputs.text
        if len(windows) > 1:
            typed = "".join(token.text for token in tokens)
        notes = input_notes(self.info, typed, tokens, outputs.stacks.values())
        if len(windows) > 1:
            notes.append(Message("notes.best_window", number=index + 1, count=len(windows)))
        return replace(outputs, notes=(*notes, *outputs.notes))

    def forward_tokens(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> ModelOutputs:
        if self.task.is_seq2seq:
            return self.teacher_forced(tokens, target, recorder)
        if target:  # a language model's, which continues its text
            tokens = tokens + self.generator.target_tokens(target)
            limits.check_length(self.info, len(tokens), "target")
        # BART labels a text by reading it twice: its decoder gets it again, one position later.
        start = self.backend.decoder_start_for_labels(tokens)
        shifted = [] if start is None else [*self.processor.tokens_of_ids([start]), *tokens[:-1]]
        logits = self.recorded_logits(recorder, tokens, shifted)
        answer = self.task.answer(tokens, logits, self.processor) if logits.numel() else None
        return ModelOutputs(recorded_stacks(recorder, tokens, shifted), answer)

    def teacher_forced(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> ModelOutputs:
        """One pass over the whole output, be it the `target` or the model's own greedy one."""
        generator, greedy = self.generator, Settings(beams=1)
        predicted = generator.target_tokens(target) if target else []
        source = tuple(token.id for token in tokens)
        rules = generator.rules(source, greedy)
        generated = () if target else generator.generate([source], greedy)[0]
        predicted = predicted or self.processor.tokens_of_ids(generated)
        limits.check_length(self.info, len(predicted), "target")
        start = self.processor.tokens_of_ids(rules.context[:1])
        # The decoder reads <s> I like cats and predicts I like cats </s>: the same, one apart.
        shifted = start + predicted[:-1]
        logits = self.recorded_logits(recorder, tokens, shifted)
        answer, notes = generator.scored(predicted, logits, target, rules.has_ended(generated))
        return ModelOutputs(recorded_stacks(recorder, tokens, shifted, predicted), answer, notes)

    def recorded_logits(
        self, recorder: Recorder, tokens: Sequence[Token], decoder_tokens: Sequence[Token] = ()
    ) -> Tensor:
        """(decision, option): `logits` for one text, with `recorder` watching."""
        self.check_trace_size(recorder, len(tokens), len(decoder_tokens))
        with self.backend.recording(recorder):
            return self.logits([tokens], decoder_tokens)[0]

    def check_trace_size(self, recorder: Recorder, inputs: int, outputs: int) -> None:
        needed, limit = self.trace_bytes(recorder, inputs, outputs), self.max_trace_bytes
        limits.check_bytes(needed, limit, "hub.trace_too_large", tokens=max(inputs, outputs))

    def replay(self, trace: Trace) -> Replay:
        tokens = trace.stack(trace.stacks[0]).keys
        decoder_tokens = trace.stack("cross").queries if "cross" in trace.stacks else ()
        return lambda copies, changed: self.logits([tokens] * copies, decoder_tokens)

    # Prediction

    def predict(self, texts: Sequence[Any], beams: int = 1, **settings: Any) -> list[Any]:
        """A label, entity list, span, translation or continuation for each text.

        An input may also be a (text, pair), or for a chat model a list of messages. A model that
        generates takes the settings of `decode`.
        """
        if not self.task.generates:
            return [self.task.prediction(answer) for answer in self.answers(texts, **settings)]
        generator, prompts = self.generator, limits.map_texts(self.prompt_ids, texts)
        outputs = generator.generate(prompts, Settings.of(beams, settings))
        return [generator.output_text(ids) for ids in outputs]

    def answers(self, inputs: Sequence[Any]) -> list[Answer]:
        """For each text or (text, pair), where the task takes one forward pass."""
        self.check_has_answer()
        windows = limits.map_texts(lambda each: self.windows(*text_and_pair(each)), inputs)
        return [
            self.task.answer(rows[index], logits, self.processor)
            for rows, (index, logits) in zip(windows, self.best_windows(windows), strict=True)
        ]

    def best_windows(self, inputs: Sequence[Sequence[list[Token]]]) -> list[tuple[int, Tensor]]:
        """For each input, which of its windows holds the answer, and that window's logits."""
        every = iter(self.batched_logits([row for windows in inputs for row in windows]))
        best = []
        for windows in inputs:
            logits = list(islice(every, len(windows)))
            scores = [*map(self.task.window_score, logits)] if len(logits) > 1 else [0.0]
            best.append((index := scores.index(max(scores)), logits[index]))
        return best

    @torch.inference_mode()
    def batched_logits(self, rows: Sequence[Sequence[Token]]) -> list[Tensor]:
        # Texts of like length go together, so that little of a batch is padding.
        waiting = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
        found: dict[int, Tensor] = {}
        while len(found) < len(rows):
            longest = rows[waiting[len(found)]]
            size = self.batch_size(len(longest)) if self.task.is_batched else 1
            chosen = waiting[len(found) : len(found) + size]
            shortest = rows[chosen[-1]]
            if len(shortest) < len(longest) and not self.ignores_padding(shortest, longest):
                chosen = [index for index in chosen if len(rows[index]) == len(longest)]
            logits = self.logits([rows[index] for index in chosen]).cpu()
            found.update(zip(chosen, logits, strict=True))
        return [found[index] for index in range(len(rows))]

    def ignores_padding(self, short: Sequence[Token], long: Sequence[Token]) -> bool:
        """XLNet answers from the last position, and ConvBERT's convolutions reach into padding."""
        backend = self.backend
        if backend.ignores_padding is None:
            alone, in_batch = self.logits([short])[0], self.logits([short, long])[0]
            in_batch = in_batch[: alone.size(0), : alone.size(1)]
            backend.ignores_padding = in_batch.allclose(alone, backend.tolerance, backend.tolerance)
        return backend.ignores_padding

    # Generation

    def prompt(self, text: str | Messages) -> str:
        if isinstance(text, list):
            return self.processor.chat_prompt(limits.checked_messages(text))
        limits.check_text(text)
        return self.processor.prompt(text)

    def prompt_ids(self, text: str | Messages) -> Ids:
        return tuple(token.id for token in self.tokenize(self.prompt(text)))

    def decoding_session(self, inputs: ModelInputs, settings: Settings) -> DecodingSession:
        generator, prompt = self.generator, self.prompt(inputs.text)
        tokens = self.tokenize(prompt)
        ids = tuple(token.id for token in tokens)
        rules = generator.rules(ids, settings)
        notes = [wrong.note] if (wrong := wrong_script(self.info, inputs.text, tokens)) else []
        if unknown := dict.fromkeys(token.label for token in tokens if token.unknown):
            notes.append(Message("notes.unknown_tokens", tokens=" ".join(unknown)))
        rules = replace(rules, notes=(*notes, *rules.notes))
        return DecodingSession(generator, prompt, settings, rules, self.backend.stepper([ids]))


def text_and_pair(given: Any) -> tuple[Any, Any]:
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    return (given[0], given[1]) if is_pair else (given, None)


def text_model(model: Model) -> TextModel:
    """For work that an image or speech model cannot do."""
    if not isinstance(model, TextModel):
        raise limits.wrong_input(model.info, "text")
    return model
