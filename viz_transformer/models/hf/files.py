"""Which files make a model in transformers' format, and whether it fits in memory."""

import json
from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.models.hf import families
from viz_transformer.models.memory import model_memory

# (the whole, or the index of its shards), in order of preference
WEIGHTS = (
    *("model.safetensors", "model.safetensors.index.json"),
    *("pytorch_model.bin", "pytorch_model.bin.index.json"),
)
PROCESSORS = ("preprocessor_config.json", "processor_config.json")
SETTINGS = (
    *("config.json", "generation_config.json", "tokenizer_config.json"),
    *("special_tokens_map.json", "added_tokens.json", "chat_template.jinja"),
    *PROCESSORS,
)
# What tokenizer.json replaces
VOCABULARIES = ("*vocab*.json", "*vocab*.txt", "merges.txt", "*.model", "*.spm", "bpe.codes")


def weights_entry(names: Collection[str]) -> str | None:
    return next((name for name in WEIGHTS if name in names), None)


def weight_files(folder: Path, entry: str) -> list[str]:
    """The one file, or the shards that the index in `folder` lists."""
    if not entry.endswith(".json"):
        return [entry]
    return sorted(set(json.loads((folder / entry).read_bytes())["weight_map"].values()))


def tokenizer_files(names: Collection[str]) -> list[str]:
    # Some tokenizers have no fast form, and read their own files even beside a tokenizer.json.
    # BERTweet and PhoBERT are among them, and are known by their bpe.codes.
    is_fast = "tokenizer.json" in names and "bpe.codes" not in names
    wanted = ("tokenizer.json", *(("*.model", "*.spm") if is_fast else VOCABULARIES))
    return [n for n in names if "/" not in n and any(fnmatch(n, pattern) for pattern in wanted)]


def is_complete(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir() if path.is_file()}
    entry = weights_entry(names)
    readable = "tokenizer_config.json" in names or bool(tokenizer_files(names))
    if family := families.FAMILIES.get(family_of(folder)):
        readable = not names.isdisjoint(PROCESSORS) and (readable or not family.processor_class)
    return bool(entry and readable and names.issuperset(weight_files(folder, entry)))


def read_config_dict(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "config.json").read_bytes())


def family_of(folder: Path) -> str:
    """Nothing for a damaged folder: opening it says what is wrong."""
    try:
        return str(read_config_dict(folder)["model_type"])
    except (OSError, ValueError, KeyError, TypeError):
        return ""


def weight_bytes(folder: Path) -> int:
    """Of the weights once they are loaded, estimated from their files. 0 for a damaged folder."""
    try:
        entry = weights_entry([path.name for path in folder.iterdir()]) or WEIGHTS[0]
        stored = sum((folder / name).stat().st_size for name in weight_files(folder, entry))
        return loaded_bytes(folder, stored)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return 0


def loaded_bytes(folder: Path, stored_bytes: int) -> int:
    """Models compute in float32, so weights stored in 16 bits take twice their files' size."""
    config = read_config_dict(folder)
    half = (config.get("dtype") or config.get("torch_dtype")) in ("float16", "bfloat16")
    return stored_bytes * (2 if half else 1)


def check_size(name: str, folder: Path, stored_bytes: int) -> None:
    needed, limit = loaded_bytes(folder, stored_bytes), model_memory()
    if needed > limit:
        raise InputError(
            "hub.too_large", "model", model=name, needed=needed / 1e9, limit=limit / 1e9
        )
