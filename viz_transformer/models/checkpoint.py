"""A trained model of our own on disk: config.json, model.safetensors and tokenizer.json."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors.torch
import torch
from tokenizers import Tokenizer

from viz_transformer import nn
from viz_transformer.errors import InputError
from viz_transformer.models.cleaning import CLEANERS, Cleaning
from viz_transformer.models.vocabulary import Vocabulary

FORMAT = "viz-transformer"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class TextSettings:
    """How text becomes the network's input, and what its outputs are called."""

    source: Cleaning = "verbatim"
    target: Cleaning = "verbatim"
    labels: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not {self.source, self.target} <= CLEANERS.keys():
            raise ValueError(f"source and target must be among {', '.join(CLEANERS)}")


@dataclass(frozen=True)
class Checkpoint:
    network: nn.Network
    vocabulary: Vocabulary
    text: TextSettings

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        """float16 halves the file. Whatever is stored, the model computes in float32."""
        state = self.network.state_dict()
        weights = safetensors.torch.save({name: state[name].to("cpu", dtype) for name in state})
        config = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "network": asdict(self.network.config),
            "text": asdict(self.text),
            "weights_sha256": hashlib.sha256(weights).hexdigest(),
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.safetensors").write_bytes(weights)
        (folder / "tokenizer.json").write_text(self.vocabulary.tokenizer.to_str(), encoding="utf-8")
        described = json.dumps(config, ensure_ascii=False, indent=2) + "\n"
        (folder / "config.json").write_text(described, encoding="utf-8")


def read_checkpoint(folder: Path) -> Checkpoint:
    with reading(folder / "config.json") as content:
        config = json.loads(content)
        if config["format_version"] > FORMAT_VERSION:
            raise InputError("errors.newer_checkpoint", "model", model=folder.name)
        network = nn.build(nn.Config(**config["network"]))
        text, checksum = TextSettings(**config["text"]), config["weights_sha256"]
    with reading(folder / "model.safetensors") as content:
        # Changed bytes would still load, and draw a wrong picture without a word.
        if hashlib.sha256(content).hexdigest() != checksum:
            raise ValueError("its checksum differs from the one in config.json")
        network.load_state_dict(safetensors.torch.load(content))
    with reading(folder / "tokenizer.json") as content:
        vocabulary = Vocabulary(Tokenizer.from_buffer(content))
        if len(vocabulary) != network.config.vocab_size:
            raise ValueError("its size differs from the one in config.json")
    return Checkpoint(network.eval(), vocabulary, text)


@contextmanager
def reading(path: Path) -> Iterator[bytes]:
    """The file's bytes. Whatever goes wrong while they are used is reported as its damage."""
    try:
        yield path.read_bytes()
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        reason = error.strerror if isinstance(error, OSError) else str(error).splitlines()[0]
        raise InputError(
            "errors.damaged_checkpoint",
            "model",
            model=path.parent.name,
            file=path.name,
            reason=f"{reason} is missing" if isinstance(error, KeyError) else reason,
        ) from error
