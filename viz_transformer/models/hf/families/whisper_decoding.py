"""What Whisper's decoder reads before it writes, and how it goes on from there."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from viz_transformer.errors import InputError
from viz_transformer.models.hf.stepper import HfSeq2SeqStepper

DETECTED = -1  # stands in a prompt for the language, until the model has heard the clip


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
        steps[0] = DETECTED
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
    if DETECTED not in template:
        return rows
    languages = rows.new_tensor(sorted(network.generation_config.lang_to_id.values()))
    decoder = network.model.decoder
    state = decoder(input_ids=rows[:, :1], encoder_hidden_states=encoded, use_cache=False)[0]
    logits = state[:, -1] @ network.proj_out.weight[languages].T
    rows[:, template.index(DETECTED)] = languages[logits.argmax(-1)]
    return rows


class SpeechStepper(HfSeq2SeqStepper):
    """`hear` gives the encoder's output and the prompts. Nothing runs before the first step."""

    def __init__(self, network: Any, clips: int, hear: Callable[[], tuple[Tensor, Tensor]]) -> None:
        super().__init__(network, [(0,)] * clips, 0)
        self.hear = hear

    def start(self) -> Tensor:
        encoded, prompt = self.hear()
        self.encoded = BaseModelOutput(last_hidden_state=encoded)
        return self.last_logits(encoder_outputs=self.encoded, decoder_input_ids=prompt)
