"""A Hugging Face model, made ready for new data: new tokens, and perhaps a new head."""

from pathlib import Path
from typing import Any

import torch
import transformers

from viz_transformer.models.hf import loading
from viz_transformer.strings import Message
from viz_transformer.training.examples import Pair, Splits, TrainingTask
from viz_transformer.training.learners.base import labels_in, wrong_task
from viz_transformer.training.learners.hub import HubLearner
from viz_transformer.training.settings import Settings


def from_pretrained(folder: Path, data: Splits, settings: Settings) -> HubLearner:
    with loading.explained(settings.model, "hub.damaged"):
        tokenizer = loading.read_tokenizer(settings.model, folder)
        network, new_head = read_network(folder, settings.model, data.task, labels_in(data))
    if tokenizer.pad_token is None:  # GPT-2 and Llama never met padding
        tokenizer.pad_token = tokenizer.eos_token
    network.config.pad_token_id = tokenizer.pad_token_id
    texts = [e.text for e in data.train] + [e.target for e in data.train if isinstance(e, Pair)]
    added = add_characters(network, tokenizer, sorted(set("".join(texts))))
    learner = HubLearner(data.task, network, tokenizer)
    learner.untrained_head = new_head
    learner.notes = (Message("training.tokens_added", count=added),) if added else ()
    if settings.lora:
        head = head_of(network) if learner.labels else []
        learner.use_lora(settings.lora_rank, head + (token_tables(network) if added else []))
    return learner


def head_fits(name: str, config: Any, task: TrainingTask, labels: list[str]) -> bool:
    """False if the task needs a new head. Raises if the model cannot have one."""
    table = next(table for kind, _, table in loading.HEADS if kind.task == task)
    # transformers would also make a language model of BERT, which sees the token to predict.
    sees_ahead = task == "language_model" and (
        config.is_encoder_decoder or loading.class_name(config, "MASKED_LM")
    )
    if not loading.class_name(config, table) or sees_ahead:
        raise wrong_task(name, task)
    has_head = loading.class_name(config, table) in (config.architectures or [])
    known = set((config.id2label or {}).values())
    return not labels or (has_head and set(labels) <= known)


def read_network(
    folder: Path, name: str, task: TrainingTask, labels: list[str]
) -> tuple[Any, bool]:
    """The network for the task, and whether its head is new."""
    config = loading.read_config(name, folder)
    loader = next(loader for kind, loader, _ in loading.HEADS if kind.task == task)
    new_head = not head_fits(name, config, task, labels)
    if new_head:
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: number for number, label in enumerate(labels)}
    if task == "classification":
        config.problem_type = "single_label_classification"
    network = getattr(transformers, loader).from_pretrained(
        folder,
        config=config,
        dtype=torch.float32,
        weights_only=True,
        ignore_mismatched_sizes=new_head,
        **loading.SAFELY,
    )
    if new_head:  # an old head with as many outputs would load, though they mean something else
        for parameter in torch.nn.ModuleList(head_of(network)).parameters():
            torch.nn.init.normal_(parameter, std=0.02 if parameter.dim() > 1 else 0)
    return network, new_head


def head_of(network: Any) -> list[torch.nn.Module]:
    return [module for module in network.children() if module is not network.base_model]


def token_tables(network: Any) -> list[Any]:
    tables = (network.get_input_embeddings(), network.get_output_embeddings())
    return [table for table in tables if table is not None]


@torch.no_grad()
def add_characters(network: Any, tokenizer: Any, characters: list[str]) -> int:
    """Give a token to each character that would be read as unknown, like Chinese by T5."""
    spelt = tokenizer(characters, add_special_tokens=False)["input_ids"]
    unknown = [c for c, ids in zip(characters, spelt, strict=True) if tokenizer.unk_token_id in ids]
    known = len(tokenizer)
    tokenizer.add_tokens(unknown)
    if len(tokenizer) > len(network.get_input_embeddings().weight):
        network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    if len(tokenizer) > known:
        for table in token_tables(network):
            spread, centre = torch.std_mean(table.weight[:known], dim=0)
            rows = table.weight[known : len(tokenizer)]
            rows.copy_(centre + spread * torch.randn_like(rows))
    return len(tokenizer) - known
