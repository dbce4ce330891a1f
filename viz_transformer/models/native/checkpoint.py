"""A trained model of our own on disk: config.json, model.safetensors and tokenizer.json."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from tokenizers import Tokenizer
from torch import Tensor

from viz_transformer import nn
from viz_transformer.errors import InputError, first_line
from viz_transformer.models.native.normalization import NORMALIZERS, Normalization
from viz_transformer.models.native.vocabulary import Vocabulary
from viz_transformer.nn.int8 import is_quantised, quantise_weights, quantises_activations
from viz_transformer.strings import Message

FORMAT = "viz-transformer"
# 2 adds pruned heads and int8, and 3 pairs, spans, [MASK] and other kinds of classifier. A model is
# written in the oldest version that holds it.
FORMAT_VERSION = 3
INT8_NOTE = Message("shrinking.int8_note")


@dataclass(frozen=True)
class TextSettings:
    """How text becomes the network's input, and what its outputs are called."""

    source: Normalization = "verbatim"
    target: Normalization = "verbatim"
    labels: list[str] = field(default_factory=list)
    head: dict[str, Any] = field(default_factory=dict)  # the task's other settings

    def __post_init__(self) -> None:
        if not {self.source, self.target} <= NORMALIZERS.keys():
            raise ValueError(f"source and target must be among {', '.join(NORMALIZERS)}")


@dataclass(frozen=True)
class Checkpoint:
    network: nn.Network
    vocabulary: Vocabulary
    text: TextSettings

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        """float16 halves the file. Whatever is stored, the model computes in float32."""
        config_dict: dict[str, Any] = {
            "network": asdict(self.network.config),
            "text": asdict(self.text),
        }
        config, version = self.network.config, 1
        if is_quantised(self.network):
            config_dict["int8"] = {"activations": quantises_activations(self.network)}
        if config.removed or "int8" in config_dict:
            version = 2
        if config.token_types or self.text.head or config.architecture == "masked_lm":
            version = 3
        for part, name in (("network", "removed"), ("network", "token_types"), ("text", "head")):
            if not config_dict[part][name]:
                del config_dict[part][name]
        write_weights(folder, self.network.state_dict(), config_dict, version, dtype)
        (folder / "tokenizer.json").write_text(self.vocabulary.tokenizer.to_str(), encoding="utf-8")


def write_weights(
    folder: Path,
    tensors: Mapping[str, Tensor],
    config_dict: Mapping[str, Any],
    version: int,
    dtype: torch.dtype = torch.float32,
) -> None:
    stored = {
        name: tensor.to("cpu", dtype if tensor.is_floating_point() else None).contiguous()
        for name, tensor in tensors.items()
    }
    weights = safetensors.torch.save(stored)
    checksum = hashlib.sha256(weights).hexdigest()
    config = {
        "format": FORMAT,
        "format_version": version,
        **config_dict,
        "weights_sha256": checksum,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.safetensors").write_bytes(weights)
    text = json.dumps(config, ensure_ascii=False, indent=2) + "\n"
    (folder / "config.json").write_text(text, encoding="utf-8")


def read_config(folder: Path) -> dict[str, Any]:
    with reading_file(folder / "config.json") as content:
        config = dict(json.loads(content))
        if config["format_version"] > FORMAT_VERSION:
            raise InputError("errors.newer_checkpoint", "model", model=folder.name)
    return config


def removed_heads(folder: Path) -> list[tuple[str, int, int]]:
    """Of any saved model, without loading it. Only our own can be pruned."""
    with reading_file(folder / "config.json") as content:
        removed = json.loads(content).get("network", {}).get("removed", [])
        return [(stack, layer, head) for stack, layer, head in removed]


@contextmanager
def reading_weights(folder: Path, checksum: str) -> Iterator[dict[str, Tensor]]:
    with reading_file(folder / "model.safetensors") as content:
        # Changed bytes would still load, and draw a wrong picture without a word.
        if hashlib.sha256(content).hexdigest() != checksum:
            raise ValueError("its checksum differs from the one in config.json")
        yield safetensors.torch.load(content)


def read_checkpoint(folder: Path, with_weights: bool = True) -> Checkpoint:
    config = read_config(folder)
    with reading_file(folder / "config.json"):
        network = nn.build(nn.Config(**config["network"]))
        text, checksum = TextSettings(**config["text"]), config["weights_sha256"]
        if "int8" in config:
            quantise_weights(network, network.embedding, config["int8"]["activations"])
    if with_weights:
        with reading_weights(folder, checksum) as weights:
            network.load_state_dict(weights)
    with reading_file(folder / "tokenizer.json") as content:
        vocabulary = Vocabulary(Tokenizer.from_buffer(content))
        if len(vocabulary) != network.config.vocab_size:
            raise ValueError("its size differs from the one in config.json")
    return Checkpoint(network.eval(), vocabulary, text)


@contextmanager
def reading_file(path: Path) -> Iterator[bytes]:
    """The file's bytes. Whatever goes wrong while they are used is reported as its damage."""
    try:
        yield path.read_bytes()
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        reason = error.strerror if isinstance(error, OSError) else first_line(error)
        raise InputError(
            "errors.damaged_checkpoint",
            "model",
            model=path.parent.name,
            file=path.name,
            reason=f"{reason} is missing" if isinstance(error, KeyError) else reason,
        ) from error
