"""Whisper's backend: the prompt that its decoder starts from, and generation after it."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from viz_transformer.decoding.rules import GenerationRules, Ids
from viz_transformer.errors import InputError
from viz_transformer.models.hf.backend import HfBackend
from viz_transformer.models.hf.generation_config import checkpoint_rules
from viz_transformer.models.hf.stepper import HfSeq2SeqStepper
from viz_transformer.tasks import Task

LANGUAGE_TO_DETECT = -1  # a placeholder in the prompt, until the model has the clip


class WhisperBackend(HfBackend):
    def __init__(self, network: Any, task: Task, language: str | None = None) -> None:
        self.template = prompt_template(network, language)
        super().__init__(network, task, network.config.max_target_positions - len(self.template))

    def generation_rules(self, ids: Ids, limit: int) -> GenerationRules:
        # The language is not known yet, and only a penalty on repeats would ever look at it.
        context = tuple(token if token >= 0 else self.template[0] for token in self.template)
        return checkpoint_rules(self.generation_config, ids, context, limit, self.device)

    def forced_first_ids(self) -> Ids:
        return ()


def prompt_template(network: Any, language: str | None = None) -> list[int]:
    """<|startoftranscript|> <|zh|> <|transcribe|> <|notimestamps|>, as generate() builds it.

    A checkpoint may fix the language or the task, and an English-only one has neither.
    """
    config = network.generation_config
    language, task = language or getattr(config, "language", None), getattr(config, "task", None)
    forced = [getattr(each, "forced_decoder_ids", None) for each in (config, network.config)]
    languages = getattr(config, "lang_to_id", None)
    if language or task:
        spoken = language_id(languages, language) if language else None
        steps = [spoken, config.task_to_id[task or "transcribe"]]
    else:
        steps = [token for _, token in forced[0] or forced[1] or [(1, None)]]
    if languages and steps[0] is None:
        steps[0] = LANGUAGE_TO_DETECT
    if (untimed := getattr(config, "no_timestamps_token_id", None)) not in steps:
        steps.append(untimed)
    return [config.decoder_start_token_id, *(token for token in steps if token is not None)]


def language_id(languages: Any, name: str) -> int:
    """For "chinese", "zh" or "<|zh|>"."""
    code = TO_LANGUAGE_CODE.get(name.lower(), name.lower().strip("<|>"))
    if f"<|{code}|>" not in languages:
        raise InputError("media.no_such_language", "language", language=name[:40])
    return languages[f"<|{code}|>"]


def prompts(network: Any, template: Sequence[int], encoded: Tensor) -> Tensor:
    """(clip, token). The language is the one that the model expects after the first token."""
    rows = torch.tensor([template], device=encoded.device).repeat(len(encoded), 1)
    if LANGUAGE_TO_DETECT not in template:
        return rows
    languages = rows.new_tensor(sorted(network.generation_config.lang_to_id.values()))
    decoder = network.model.decoder
    state = decoder(input_ids=rows[:, :1], encoder_hidden_states=encoded, use_cache=False)[0]
    logits = state[:, -1] @ network.proj_out.weight[languages].T
    rows[:, template.index(LANGUAGE_TO_DETECT)] = languages[logits.argmax(-1)]
    return rows


class SpeechStepper(HfSeq2SeqStepper):
    """`encode` gives the encoder's output and the prompts. Nothing runs before the first step."""

    def __init__(
        self, network: Any, clips: int, encode: Callable[[], tuple[Tensor, Tensor]]
    ) -> None:
        super().__init__(network, [(0,)] * clips, 0)
        self.encode = encode

    def start(self) -> Tensor:
        encoded, prompt = self.encode()
        self.encoded = BaseModelOutput(last_hidden_state=encoded)
        return self.last_logits(encoder_outputs=self.encoded, decoder_input_ids=prompt)
