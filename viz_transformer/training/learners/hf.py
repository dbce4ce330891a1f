"""Hugging Face models in training, whole or with LoRA. Importing this imports transformers."""

import copy
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.hf import read_folder
from viz_transformer.models.hf.backend import HfBackend
from viz_transformer.models.hf.configs import class_name, with_config
from viz_transformer.models.hf.languages import default_languages, language_tags, tag_setting
from viz_transformer.models.hf.loading import wrap
from viz_transformer.models.hf.model import components
from viz_transformer.paths import short_name
from viz_transformer.strings import Message
from viz_transformer.tasks import TASKS, Task
from viz_transformer.tasks.seq2seq import Pair
from viz_transformer.training.batches import (
    PASS_COST,
    Batch,
    at_labels,
    batch_logits,
    shared_prefix_length,
)
from viz_transformer.training.cpu_kernels import CpuKernels
from viz_transformer.training.examples import Splits
from viz_transformer.training.learners.base import Learner, not_multilingual, wrong_task
from viz_transformer.training.settings import Settings

NEW_HEAD_LR_SCALE = 20.0


class HfLearner(Learner):
    backend: HfBackend

    def __init__(self, task: Task, network: Any, tokenizer: Any, untrained_head: bool) -> None:
        super().__init__(*components(network, tokenizer, task), "hub", untrained_head)
        self.tokenizer = tokenizer
        self.with_adapters: Any = None
        self.cpu_kernels = CpuKernels()

    def logits(self, batch: Batch) -> Tensor:
        """Prefix sharing: the tokens that all chats begin with, such as a system prompt, run once.

        In a causal model they have the same keys and values in every row. These keep their
        gradients, so that the step is the same as without sharing.
        """
        with self.cpu_kernels if batch.inputs.is_cpu else nullcontext():
            length = shared_prefix_length(batch) if self.task.continues_text else 0
            worthwhile = batch.inputs.is_cpu and length * (len(batch.inputs) - 1) > PASS_COST
            cache = self.backend.prefix_cache(batch.inputs[:1, :length]) if worthwhile else None
            if cache is None or batch.positions is None:
                return batch_logits(self, batch)
            cache.batch_repeat_interleave(len(batch.inputs))
            ids, positions = batch.inputs[:, length:], batch.positions[:, length:]
            logits = self.backend.forward(ids, batch.mask, positions=positions, cache=cache)
            return at_labels(logits, batch._replace(positions=positions))

    def lr_scale(self, name: str) -> float:
        """A rate gentle enough for the trained body would leave a new head learning for epochs."""
        in_body = name.startswith(f"{self.network.base_model_prefix}.")
        return (
            NEW_HEAD_LR_SCALE
            if self.start == "hub" and self.untrained_head and not in_body
            else 1.0
        )

    def use_lora(self, rank: int, also_trained: Sequence[torch.nn.Module]) -> None:
        from viz_transformer.training.learners.lora import add_adapters  # peft is slow to import

        self.start, self.with_adapters = "lora", add_adapters(self.network, rank, also_trained)
        self.network.eval()

    def merged_network(self) -> Any:
        """With W + B A in place of each adapter, so that whoever opens it needs no peft."""
        if self.with_adapters is None:
            return self.network
        return copy.deepcopy(self.with_adapters).merge_and_unload()

    def model(self, name: str = "run") -> Model:
        network = self.merged_network()
        network.name_or_path = name
        return wrap(network, self.tokenizer)

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        network = self.merged_network()
        if dtype != network.dtype:
            network = copy.deepcopy(network).to(dtype)
        network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


def from_pretrained(folder: Path, data: Splits, settings: Settings) -> HfLearner:
    task = TASKS[data.task]
    with read_folder.as_input_errors(settings.model, "hub.damaged"):
        tokenizer = read_folder.read_tokenizer(settings.model, folder)
        network, new_head = read_network(folder, data, settings)
    if tokenizer.pad_token is None:  # GPT-2 and Llama never met padding
        tokenizer.pad_token = tokenizer.eos_token
    network.config.pad_token_id = tokenizer.pad_token_id
    set_languages(network, tokenizer, settings)
    texts = [*data.texts(), *(e.target for e in data.train if isinstance(e, Pair))]
    added = add_characters(network, tokenizer, sorted(set("".join(texts))))
    learner = HfLearner(task, network, tokenizer, new_head)
    learner.notes = (Message("training.tokens_added", count=added),) if added else ()
    if settings.random_weights:
        learner.start = "scratch"
    elif task.prefers_lora if settings.lora is None else settings.lora:
        head = [] if task.scores_vocabulary else head_of(network)
        learner.use_lora(settings.lora_rank, head + (embedding_tables(network) if added else []))
    return learner


def set_languages(network: Any, tokenizer: Any, settings: Settings) -> None:
    """They are saved with the model. NLLB has no target of its own, and calls any text English."""
    given = settings.source_language, settings.target_language
    if not (tags := network.config.is_encoder_decoder and language_tags(tokenizer)):
        if any(given):
            raise not_multilingual(settings.model)
        return
    saved = default_languages(tokenizer, network.generation_config, tags)
    if not (saved.target or all(given)):
        field = "target_language" if given[0] else "source_language"
        raise InputError("training.needs_languages", field, model=short_name(settings.model))
    tokenizer.src_lang, tokenizer.tgt_lang = source, target = saved.changed(*given, tags)
    tokenizer.init_kwargs |= {"src_lang": source, "tgt_lang": target}
    setattr(network.generation_config, tag_setting(tokenizer), tags[target])


def head_fits(name: str, config: Any, task: Task, labels: list[str]) -> bool:
    """False if the task needs a new head. Raises if the model cannot have one."""
    family = config.model_type
    # transformers would also make a language model of BERT, which sees the token to predict.
    is_bidirectional = config.is_encoder_decoder or class_name(family, "MASKED_LM")
    network_class = class_name(family, task.auto_mapping)
    if not network_class or (task.continues_text and is_bidirectional):
        raise wrong_task(name, task.name)
    if task.scores_vocabulary:
        return True
    trained_for = with_config(TASKS[task.model_task], config)
    has_head = network_class in (config.architectures or [])
    return has_head and task.fits(trained_for) and set(labels) <= set(trained_for.labels)


def read_network(folder: Path, data: Splits, settings: Settings) -> tuple[Any, bool]:
    """The network for the task, and whether its head is new."""
    task, config = TASKS[data.task], read_folder.read_config(settings.model, folder)
    new_head, head = (
        not head_fits(settings.model, config, task, data.labels()),
        data.head_settings(),
    )
    labels = head.pop("labels")
    if new_head:
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: number for number, label in enumerate(labels)}
    config.update(head)
    auto_class = getattr(transformers, f"AutoModelFor{task.auto_class}")
    if settings.random_weights:
        return auto_class.from_config(config, dtype=torch.float32), True
    network = auto_class.from_pretrained(
        folder,
        config=config,
        dtype=torch.float32,
        weights_only=True,
        ignore_mismatched_sizes=new_head,
        **read_folder.SAFE_ARGS,
    )
    if new_head:  # an old head with as many outputs would load, though they mean something else
        for parameter in torch.nn.ModuleList(head_of(network)).parameters():
            torch.nn.init.normal_(parameter, std=0.02 if parameter.dim() > 1 else 0)
    return network, new_head


def head_of(network: Any) -> list[torch.nn.Module]:
    return [module for module in network.children() if module is not network.base_model]


def embedding_tables(network: Any) -> list[Any]:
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
        for table in embedding_tables(network):
            spread, centre = torch.std_mean(table.weight[:known], dim=0)
            rows = table.weight[known : len(tokenizer)]
            rows.copy_(centre + spread * torch.randn_like(rows))
    return len(tokenizer) - known
