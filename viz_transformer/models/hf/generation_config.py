"""A checkpoint's generation config as rules: its forced and banned tokens, and its penalties."""

from collections.abc import Callable
from typing import Any

import torch
import transformers as hf

from viz_transformer.decoding.rules import GenerationRules, Ids
from viz_transformer.strings import Message

# What each setting is when it changes nothing, apart from None.
NEUTRAL_VALUES = {
    "length_penalty": 1.0,
    "no_repeat_ngram_size": 0,
    "early_stopping": False,
    "repetition_penalty": 1.0,
    "encoder_repetition_penalty": 1.0,
    "encoder_no_repeat_ngram_size": 0,
    "min_length": 0,
    "min_new_tokens": 0,
    "renormalize_logits": False,
    "guidance_scale": 1.0,
}
SEARCH_SETTINGS = ("length_penalty", "no_repeat_ngram_size", "early_stopping")
SCALING_SETTINGS = {
    "repetition_penalty",
    "encoder_repetition_penalty",
    "exponential_decay_length_penalty",
}
NOT_APPLIED = ("guidance_scale", "watermarking_config", "stop_strings", "force_words_ids")
MAX_VALUE_LENGTH = 40  # characters; a list of banned tokens may hold hundreds


def first_token(config: Any) -> int:
    """The decoder's start token in an encoder-decoder."""
    start = config.decoder_start_token_id
    return config.bos_token_id if start is None else start


def checkpoint_rules(
    config: Any, source: Ids, context: Ids, limit: int, device: torch.device
) -> GenerationRules:
    ends = [config.eos_token_id] if isinstance(config.eos_token_id, int) else config.eos_token_id
    makers = processor_makers(config, source, len(context), limit, ends or [], device)
    active = active_settings(config, [*SEARCH_SETTINGS, *makers])
    if "min_new_tokens" in active:
        active.pop("min_length", None)  # in generate(), too, the newer setting replaces the older
    processors: Any = hf.LogitsProcessorList(makers[n](active[n]) for n in makers if n in active)
    notes = []
    if active:
        notes.append(Message("decoding.own_settings", settings=format_settings(active)))
    if ignored := active_settings(config, list(NOT_APPLIED)):
        notes.append(Message("decoding.ignored_settings", settings=", ".join(ignored)))
    return GenerationRules(
        context,
        frozenset(ends or ()),
        limit,
        length_penalty=active.get("length_penalty", 1.0),
        no_repeat_ngram=active.get("no_repeat_ngram_size", 0),
        early_stopping=active.get("early_stopping", False),
        logits_processor=processors or None,
        scales_scores=not SCALING_SETTINGS.isdisjoint(active),
        forces_eos="forced_eos_token_id" in active,
        notes=tuple(notes),
    )


def processor_makers(
    config: Any, source: Ids, prompt_length: int, limit: int, ends: list[int], device: torch.device
) -> dict[str, Callable[[Any], Any]]:
    """setting → its logits processor, in the order in which generate() applies them."""
    source_ids: Any = torch.tensor([source], device=device)
    end = torch.tensor(ends, dtype=torch.long, device=device)
    first_free = prompt_length + (prompt_length == 1 and config.forced_bos_token_id is not None)
    return {
        "sequence_bias": hf.SequenceBiasLogitsProcessor,
        "encoder_repetition_penalty": lambda penalty: source_penalty(penalty, source_ids),
        "repetition_penalty": hf.RepetitionPenaltyLogitsProcessor,
        "encoder_no_repeat_ngram_size": lambda n: hf.EncoderNoRepeatNGramLogitsProcessor(
            n, source_ids
        ),
        "bad_words_ids": lambda words: hf.NoBadWordsLogitsProcessor(words, end),
        "min_length": lambda length: hf.MinLengthLogitsProcessor(length, end),
        "min_new_tokens": lambda length: hf.MinLengthLogitsProcessor(prompt_length + length, end),
        "forced_bos_token_id": hf.ForcedBOSTokenLogitsProcessor,
        "forced_eos_token_id": lambda token: hf.ForcedEOSTokenLogitsProcessor(
            prompt_length + limit, token, device=str(device)
        ),
        "exponential_decay_length_penalty": lambda decay: hf.ExponentialDecayLengthPenalty(
            decay, end, prompt_length
        ),
        "suppress_tokens": lambda ids: hf.SuppressTokensLogitsProcessor(ids, str(device)),
        "begin_suppress_tokens": lambda ids: hf.SuppressTokensAtBeginLogitsProcessor(
            ids, first_free, str(device)
        ),
        "renormalize_logits": lambda _: hf.LogitNormalization(),
    }


def source_penalty(penalty: float, source_ids: torch.Tensor) -> Callable[..., torch.Tensor]:
    """That processor wants the source once for each row, and our rows come and go."""

    def process(ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        rows: Any = source_ids.expand(len(ids), -1)
        return hf.EncoderRepetitionPenaltyLogitsProcessor(penalty, rows)(ids, scores)

    return process


def active_settings(config: Any, names: list[str]) -> dict[str, Any]:
    values = {name: getattr(config, name, None) for name in names}
    return {name: v for name, v in values.items() if v not in (None, [], NEUTRAL_VALUES.get(name))}


def format_settings(settings: dict[str, Any]) -> str:
    values = {name: str(value) for name, value in settings.items()}
    return ", ".join(
        f"{name}={value if len(value) <= MAX_VALUE_LENGTH else value[:MAX_VALUE_LENGTH] + '…'}"
        for name, value in values.items()
    )
