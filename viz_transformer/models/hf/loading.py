"""The one loader: from a folder in transformers' format, or a network in memory, to a model."""

import copy
import itertools
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.hf import files, read_folder
from viz_transformer.models.hf.configs import check_runs_on_text, class_name, is_multimodal
from viz_transformer.models.hf.families import FAMILIES
from viz_transformer.models.hf.model import HfTextModel
from viz_transformer.models.hf.probe import is_bidirectional
from viz_transformer.models.hf.untrained import has_new_head, is_untrained
from viz_transformer.strings import Message
from viz_transformer.tasks import TASKS, Task

# (task, AutoModelFor…, MODEL_FOR_…_MAPPING_NAMES)
TEXT_HEADS = [
    (task, task.auto_class, task.auto_mapping)
    for task in TASKS.values()
    if task.auto_class and task.name == task.model_task
]
TEXT_HEADS.append((TASKS["language_model"], "MultimodalLM", "MULTIMODAL_LM"))
NO_TASK = TASKS["encoding"]


def load_folder(name: str, folder: Path, device: torch.device) -> Model:
    family = FAMILIES.get(files.family_of(folder))
    notes: list[Message] = []
    with read_folder.as_input_errors(name, "hub.damaged"):
        config_dict = files.read_config_dict(folder)
        if not family:
            read_folder.check_family(name, config_dict)
        read_folder.check_weights(name, folder)
        with read_folder.lock, read_folder.quiet():
            if family:
                processor = family.model_class.read_processor(name, folder, family)
                network = family.model_class.read_network(name, folder, family, config_dict)
            else:
                processor = read_folder.read_tokenizer(name, folder)
                network, notes = read_text_network(name, folder, config_dict)
    if "auto_map" in config_dict:
        notes.append(Message("hub.code_ignored", family=config_dict["model_type"]))
    return build_model(name, copied_to(network, device), processor, notes)


def wrap(network: Any, processor: Any) -> Model:
    """`processor` is a tokenizer, or for an image or speech model, its processor."""
    network = unwrapped(network)
    if not isinstance(network, PreTrainedModel):
        raise InputError("hub.cannot_wrap", "model")
    name, model_type = Path(network.name_or_path or "").name, network.config.model_type
    name = name or type(network).__name__
    if family := FAMILIES.get(model_type):
        family.model_class.check_processor(processor, family)
    else:
        processor = getattr(processor, "tokenizer", processor)  # of a multimodal model's processor
        if not isinstance(processor, PreTrainedTokenizerBase):
            raise InputError("hub.cannot_wrap", "model")
        if model_type in transformers.CONFIG_MAPPING:  # a user's own is judged by running it
            check_runs_on_text(name, network.config.to_dict())
    model = build_model(name, sharing_weights(network), processor, [])
    model.shares_weights = True
    return model


def build_model(name: str, network: Any, processor: Any, notes: list[Message]) -> Model:
    config = network.config
    network.eval()  # dropout would leave rows that don't sum to 1
    config.output_attentions = config.output_hidden_states = False
    config.return_dict = True
    family = FAMILIES.get(config.model_type)
    task = family.model_class.task_of(name, network, family) if family else text_task(name, network)
    if not family and is_multimodal(config.model_type):
        notes.append(Message("hub.text_alone"))
    if is_untrained(network.base_model):
        notes.append(Message("hub.untrained"))
    elif task.auto_class and has_new_head(network):
        task = NO_TASK
        notes.append(Message("hub.untrained_head"))
    with read_folder.as_input_errors(name, "hub.unsupported"):
        if task.continues_text and is_bidirectional(network):  # such as EmbeddingGemma
            task, network = NO_TASK, network.base_model
            notes.append(Message("hub.looks_ahead"))
        model_class = family.model_class if family else HfTextModel
        return model_class(name, network, processor, task, notes)


def text_task(name: str, network: PreTrainedModel) -> Task:
    config, classes = network.config, [parent.__name__ for parent in type(network).__mro__]
    if network.main_input_name != "input_ids":
        raise InputError("hub.not_text", "model", model=name, family=config.model_type)
    for task, _, mapping in TEXT_HEADS:
        if class_name(config.model_type, mapping) in classes:
            # transformers lists Qwen2-Audio as sequence-to-sequence, though it has no encoder.
            is_decoder_only = task.is_seq2seq and not config.is_encoder_decoder
            return TASKS["language_model"] if is_decoder_only else task
    return NO_TASK


def read_text_network(
    name: str, folder: Path, config_dict: dict[str, Any]
) -> tuple[PreTrainedModel, list[Message]]:
    """With the task head that the folder names, if all of that head's weights are there."""
    config = transformers.AutoConfig.from_pretrained(folder, **read_folder.SAFE_ARGS)
    family, saved_as = config.model_type, config.architectures or []
    named = [auto for _, auto, mapping in TEXT_HEADS if class_name(family, mapping) in saved_as]
    # A class with no task of ours, like BertForPreTraining, may still hold a pre-training head.
    possible = [a for task, a, m in TEXT_HEADS if task.scores_vocabulary and class_name(family, m)]
    for auto_class in (named or possible)[:1]:
        loader = getattr(transformers, f"AutoModelFor{auto_class}")
        network, missing = read_folder.read_weights(loader, folder)
        if not missing:
            return network, []
        del network
    is_half = class_name(family, "TEXT_ENCODING") in saved_as  # T5's encoder, saved alone
    base = transformers.AutoModelForTextEncoding if is_half else transformers.AutoModel
    network, missing = read_folder.read_weights(base, folder)
    read_folder.check_missing(name, missing, has_own_code="auto_map" in config_dict)
    return network, [Message("hub.untrained_head")] if named else []


def copied_to(network: PreTrainedModel, device: torch.device) -> PreTrainedModel:
    """The weights are still mapped from their files, and would change when those are saved over."""
    for tensor in itertools.chain(network.parameters(), network.buffers()):
        tensor.data = tensor.data.to(device, copy=True)
    return network


def unwrapped(network: Any) -> Any:
    """The transformers model inside torch.compile's or PEFT's wrapper, with any adapter layers."""
    network = getattr(network, "_orig_mod", network)
    if not hasattr(network, "get_base_model"):
        return network
    if network.active_peft_config.is_prompt_learning:
        raise InputError("hub.prompt_learning", "model")
    return unwrapped(network.get_base_model())


def sharing_weights(network: PreTrainedModel) -> PreTrainedModel:
    """A copy that takes our hooks, so that `network` stays as it was."""
    shared = itertools.chain(network.parameters(), network.buffers())
    copied = copy.deepcopy(network, {id(tensor): tensor for tensor in shared})
    for module in list(copied.modules()):  # compiled code would skip our hooks
        if hasattr(vars(module).get("forward"), "get_compiler_config"):
            del module.forward
        for name, child in list(module.named_children()):
            setattr(module, name, getattr(child, "_orig_mod", child))
    return copied
