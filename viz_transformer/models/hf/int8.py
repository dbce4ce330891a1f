"""A Hugging Face text model in int8, on disk. Importing this imports transformers.

The folder is a checkpoint of ours, with transformers' config and tokenizer in a folder inside it:
transformers itself would read the integers as weights, and answer nonsense without a word.
"""

import itertools
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.initialization import no_init_weights

from viz_transformer.models.base import Model
from viz_transformer.models.fast_linear import shallow_copy
from viz_transformer.models.hf import loading, read_folder
from viz_transformer.models.native import checkpoint
from viz_transformer.nn.int8 import quantise_weights

HF_FOLDER = "transformers"


def tensors_of(network: Any) -> dict[str, torch.Tensor]:
    """Each once, under its first name. With every buffer, since `empty_network` computes none."""
    return dict(itertools.chain(network.named_parameters(), network.named_buffers()))


def empty_network(kind: str, config: Any) -> Any:
    with read_folder.lock, read_folder.quiet(), no_init_weights():
        return getattr(transformers, kind)(config).float()


def quantise_layers(network: Any, activations: bool) -> None:
    """The layer that scores the vocabulary stays float: it meets the largest inputs of all."""
    quantise_weights(
        network, network.get_input_embeddings(), activations, network.get_output_embeddings()
    )


def save_quantised(model: Any, folder: Path, activations: bool) -> None:
    network = model.network
    rounded = shallow_copy(network)
    quantise_layers(rounded, activations)
    # The class that was loaded, or the one of transformers' that a user's own class extends.
    kind = next(c for c in type(network).__mro__ if c.__module__.startswith("transformers."))
    first_names = {parameter: name for name, parameter in network.named_parameters()}
    every = network.named_parameters(remove_duplicate=False)
    tied = {name: first_names[p] for name, p in every if name != first_names[p]}
    config_dict = {
        HF_FOLDER: {"class": kind.__name__, "tied": tied},
        "int8": {"activations": activations},
    }
    checkpoint.write_weights(folder, tensors_of(rounded), config_dict, version=2)
    network.config.save_pretrained(folder / HF_FOLDER)
    model.processor.tokenizer.save_pretrained(folder / HF_FOLDER)


def load_quantised(name: str, folder: Path, device: torch.device) -> Model:
    with checkpoint.reading_file(folder / "config.json") as content:
        config_dict = json.loads(content)
        checksum = config_dict["weights_sha256"]
    with read_folder.as_input_errors(name, "hub.damaged"):
        tokenizer = read_folder.read_tokenizer(name, folder / HF_FOLDER)
        network = empty_network(
            config_dict[HF_FOLDER]["class"], read_folder.read_config(name, folder / HF_FOLDER)
        )
        for copy_name, first in config_dict[HF_FOLDER]["tied"].items():
            owner, _, attribute = copy_name.rpartition(".")
            setattr(network.get_submodule(owner), attribute, network.get_parameter(first))
        quantise_layers(network, config_dict["int8"]["activations"])
    with checkpoint.reading_weights(folder, checksum) as stored:
        for key, tensor in tensors_of(network).items():
            tensor.data.copy_(stored[key])
    network.name_or_path = name
    model = loading.wrap(network.to(device), tokenizer)
    model.info = replace(model.info, notes=(*model.info.notes, checkpoint.INT8_NOTE))
    return model
