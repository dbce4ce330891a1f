"""What a transformers config says before any weights are read: whether the model runs on text.

A composite model nests one config for each part, such as a vision encoder and a language model.
"""

import inspect
import re
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import transformers
from transformers import PreTrainedConfig
from transformers.models.auto import modeling_auto as auto

from viz_transformer.errors import InputError
from viz_transformer.tasks import TASKS, Task

TEXT_PARTS = ("text_config", "encoder", "decoder")
TEXT_MAPPINGS = [task.auto_mapping for task in TASKS.values() if task.auto_mapping]
MEDIA_ARGUMENTS = ("pixel_values", "visual_embeds", "input_features", "input_values", "protein_")
# Its prompt is attended to in both directions, and it was never trained without an image.
NEEDS_IMAGE = ("paligemma",)


def class_name(family: str, table: str) -> str | None:
    """The class that `AutoModelFor…` picks for this model type, from one of its tables."""
    return getattr(auto, f"MODEL_FOR_{table}_MAPPING_NAMES").get(family)


def text_configs(config: PreTrainedConfig) -> list[PreTrainedConfig]:
    """The configs of the stacks that read text, the encoder's first."""
    parts = [getattr(config, name) for name in TEXT_PARTS if name in config.sub_configs]
    return [inner for part in parts for inner in text_configs(part)] or [config]


def is_multimodal(family: str) -> bool:
    """Whether it generates text from images or audio, as LLaVA does."""
    listed = class_name(family, "MULTIMODAL_LM") is not None
    return listed and not reads_only_text(body_class(family))


def body_class(family: str) -> Any:
    return auto.MODEL_MAPPING.get(transformers.CONFIG_MAPPING[family], None)


def reads_only_text(body: Any) -> bool:
    """A multimodal family's text model, saved alone, inherits its modalities but takes no media."""
    if not isinstance(body, type):
        return body is not None  # Funnel has two bodies
    arguments = inspect.signature(body.forward).parameters  # type: ignore[attr-defined]
    takes_media = any(name.startswith(MEDIA_ARGUMENTS) for name in arguments)
    return "text" in getattr(body, "input_modalities", "text") and not takes_media


def check_runs_on_text(name: str, config_dict: Mapping[str, Any]) -> None:
    """`config_dict` is the content of config.json."""
    family = config_dict["model_type"]
    if not (has_language_model(config_dict) if is_multimodal(family) else is_text_model(family)):
        raise InputError("hub.not_text", "model", model=name, family=family)
    if family == "encoder-decoder":
        encoder, decoder = text_configs(config_of(config_dict))
        if encoder.vocab_size != decoder.vocab_size:
            raise InputError("hub.two_vocabularies", "model", model=name)


def is_text_model(family: str) -> bool:
    body = body_class(family)
    if getattr(body, "main_input_name", "input_ids") != "input_ids":
        return False
    if class_name(family, "TEXT_TO_WAVEFORM"):
        return class_name(family, "SEQ_TO_SEQ_CAUSAL_LM") is not None  # SeamlessM4T also translates
    return any(class_name(family, table) for table in TEXT_MAPPINGS) or reads_only_text(body)


def has_language_model(config_dict: Mapping[str, Any]) -> bool:
    """Whether a multimodal model is built on a language model that runs without the rest."""
    family = config_dict["model_type"]
    config_class = transformers.CONFIG_MAPPING[family]
    if family in NEEDS_IMAGE:
        return False
    if class_name(family, "CAUSAL_LM") or class_name(family, "SEQ_TO_SEQ_CAUSAL_LM"):
        return True
    if "text_config" not in config_class.sub_configs:
        return False
    model_class: Any = auto.MODEL_FOR_MULTIMODAL_LM_MAPPING[config_class]
    images = inspect.signature(model_class.forward).parameters.get("pixel_values")
    if images and images.default is images.empty:
        return False
    text = text_configs(config_of(config_dict))[0]
    return text.model_type in auto.MODEL_MAPPING_NAMES and not text.is_encoder_decoder


def config_of(config_dict: Mapping[str, Any]) -> PreTrainedConfig:
    config_class = transformers.CONFIG_MAPPING[config_dict["model_type"]]
    return config_class.from_dict(deepcopy(dict(config_dict)))


def with_config(task: Task, config: Any, tokenizer: Any = None) -> Task:
    """The task as this model performs it."""
    labels = config.id2label or {}
    # Only models that were trained here say so in their config. Others' names do.
    is_squad2 = bool(re.search("squad.?v?2", config.name_or_path or "", re.IGNORECASE))
    return task.with_settings(
        labels=[labels[index] for index in sorted(labels)] if task.has_labels else [],
        problem_type=config.problem_type,
        by_word=True,
        allows_no_answer=getattr(config, "allows_no_answer", is_squad2),
        mask_token=getattr(tokenizer, "mask_token", None),
        mask_id=getattr(tokenizer, "mask_token_id", None),
        vocab_size=getattr(tokenizer, "vocab_size", 0),
    )
