"""Hugging Face models in the loop. Importing this imports transformers."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from viz_transformer.models.base import Model
from viz_transformer.models.hf.base import longest_input
from viz_transformer.models.hf.loading import wrap
from viz_transformer.models.hf.tokenizer import HfTokenizer
from viz_transformer.training.batches import Batch
from viz_transformer.training.examples import TrainingTask
from viz_transformer.training.learners.base import Learner, Reading

NEW_HEAD_PACE = 20.0


class HubLearner(Learner):
    network: Any

    def __init__(self, task: TrainingTask, network: Any, tokenizer: Any) -> None:
        self.task, self.network, self.tokenizer = task, network.eval(), tokenizer
        self.start = "hub"
        self.with_adapters: Any = None
        config = network.config
        numbered = config.id2label if task in ("classification", "tagging") else {}
        self.labels = [numbered[number] for number in sorted(numbered)]
        self.width, self.max_length = config.hidden_size, longest_input(network, tokenizer)
        self.pad_id = tokenizer.pad_token_id or 0

    def reader(self) -> HfTokenizer:
        return HfTokenizer(self.tokenizer)

    def read(self, texts: Sequence[str]) -> list[Reading]:
        reader = self.reader()
        if self.task == "tagging":
            return [by_word(reader, text) for text in texts]
        rows = reader.encode(text=list(texts))["input_ids"]
        return [Reading(text, ids, []) for text, ids in zip(texts, rows, strict=True)]

    def target_ids(self, texts: Sequence[str]) -> list[list[int]]:
        return self.reader().encode(text_target=list(texts))["input_ids"]

    def logits(self, batch: Batch) -> Tensor:
        arguments: dict[str, Any] = {"input_ids": batch.inputs, "attention_mask": batch.mask.long()}
        if (
            self.task == "classification"
            and getattr(self.network.config, "summary_type", "") == "last"
        ):
            # XLNet answers from the last position, so its padding goes in front.
            order = batch.mask.long().argsort(dim=1, stable=True)
            arguments = {name: rows.gather(1, order) for name, rows in arguments.items()}
        if self.task == "translation":
            shifted = self.network.prepare_decoder_input_ids_from_labels(labels=batch.labels)
            arguments["decoder_input_ids"] = shifted
        if not self.labels:
            arguments["use_cache"] = False
        logits = self.network(**arguments).logits
        return logits[:, None] if self.task == "classification" else logits

    def pace(self, name: str) -> float:
        """A rate gentle enough for the trained body would leave a new head learning for epochs."""
        in_body = name.startswith(f"{self.network.base_model_prefix}.")
        return NEW_HEAD_PACE if self.start == "hub" and self.untrained_head and not in_body else 1.0

    def use_lora(self, rank: int, also_trained: Sequence[torch.nn.Module]) -> None:
        """LoRA (Hu et al., 2021) freezes each matrix W, and learns a thin pair B A to add to it."""
        import peft

        outside = {module for whole in also_trained for module in whole.modules()}
        outside.add(self.network.get_output_embeddings())
        matrices = {
            name: type(module).__name__
            for name, module in self.network.named_modules()
            if type(module).__name__ in ("Linear", "Conv1D") and module not in outside
        }
        config = peft.LoraConfig(
            r=rank,
            lora_alpha=2 * rank,
            target_modules=list(matrices),
            fan_in_fan_out="Conv1D" in matrices.values(),  # GPT-2 stores its matrices transposed
        )
        self.start, self.with_adapters = "lora", peft.get_peft_model(self.network, config)
        for module in also_trained:
            module.requires_grad_()
        self.network.eval()

    def plain_network(self) -> Any:
        """With W + B A in place of each adapter, so that whoever opens it needs no peft."""
        if self.with_adapters is None:
            return self.network
        return copy.deepcopy(self.with_adapters).merge_and_unload()

    def model(self, name: str = "run") -> Model:
        network = self.plain_network()
        network.name_or_path = name
        return wrap(network, self.tokenizer)

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        network = self.plain_network()
        if dtype != network.dtype:
            network = copy.deepcopy(network).to(dtype)
        network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


class LoadedHubLearner(HubLearner):
    """Around a model that is already open, and is only scored."""

    def __init__(self, task: TrainingTask, loaded: Any) -> None:
        super().__init__(task, loaded.network, loaded.tokenizer)
        self.loaded = loaded

    def reader(self) -> HfTokenizer:
        return self.loaded.reader  # which knows a multilingual translator's languages

    def model(self, name: str = "run") -> Model:
        return self.loaded


def by_word(reader: HfTokenizer, text: str) -> Reading:
    """As in BERT's paper, a word's first piece carries its tag, and the other pieces have none."""
    tokens = reader.read(text)
    offsets: list[tuple[int, int]] = []
    first = end = 0
    for token in tokens:
        start, end = end, end + len(token.text)
        if token.continues and offsets:
            offsets[first] = (offsets[first][0], end)
            offsets.append((end, end))
        else:
            first = len(offsets)
            offsets.append((start, end))
    return Reading("".join(token.text for token in tokens), [t.id for t in tokens], offsets)
