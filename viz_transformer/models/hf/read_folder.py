"""Reads the parts of a folder in transformers' format: offline, and running none of its code."""

import pickle
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging

from viz_transformer.errors import InputError, first_line
from viz_transformer.models.hf import families, files
from viz_transformer.models.hf.configs import check_runs_on_text

SAFE_ARGS: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}

# While it loads, transformers swaps some of torch's functions for the whole process.
lock = threading.Lock()


def read_config(name: str, folder: Path) -> PreTrainedConfig:
    check_family(name, files.read_config_dict(folder))
    return transformers.AutoConfig.from_pretrained(folder, **SAFE_ARGS)


def check_family(name: str, config_dict: dict[str, Any]) -> None:
    family = config_dict.get("model_type")
    if not isinstance(family, str):
        key = "hub.custom_code" if "auto_map" in config_dict else "hub.no_model_type"
        raise InputError(key, "model", model=name)
    if family not in transformers.CONFIG_MAPPING:
        key = "hub.custom_code" if "auto_map" in config_dict else "hub.unknown_family"
        raise InputError(key, "model", model=name, family=family)
    if family in families.FAMILIES:
        raise InputError("hub.not_text", "model", model=name, family=family)
    with as_input_errors(name, "hub.damaged"):
        check_runs_on_text(name, config_dict)


def check_weights(name: str, folder: Path) -> None:
    entry = files.weights_entry({path.name for path in folder.iterdir()})
    if entry is None:
        raise InputError("hub.not_a_model", "model", model=name)
    stored = sum((folder / file).stat().st_size for file in files.weight_files(folder, entry))
    files.check_size(name, folder, stored)


def read_tokenizer(name: str, folder: Path) -> PreTrainedTokenizerBase:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **SAFE_ARGS)
    # Without its files, transformers builds a tokenizer that knows only the special tokens.
    if len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1:
        raise InputError("hub.no_tokenizer", "model", model=name)
    return tokenizer


def read_weights(loader: Any, folder: Path, **options: Any) -> tuple[PreTrainedModel, list[str]]:
    network, report = loader.from_pretrained(
        folder,
        dtype=torch.float32,
        attn_implementation="eager",
        weights_only=True,  # a .bin file is a pickle, and may hold tensors but no code
        output_loading_info=True,
        **SAFE_ARGS,
        **options,
    )
    return network, sorted(report["missing_keys"])


def check_missing(name: str, keys: Sequence[str], has_own_code: bool = False) -> None:
    """Attention reads neither a pooler nor the token that hid patches in pretraining."""
    missing = [key for key in keys if "pooler" not in key and "mask_token" not in key]
    if missing and has_own_code:
        raise InputError("hub.custom_code", "model", model=name)
    if missing:
        raise InputError(
            "hub.missing_weights", "model", model=name, count=len(missing), first=missing[0]
        )


@contextmanager
def quiet() -> Iterator[None]:
    """We read the loading report ourselves, and say what matters in it."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    bars = logging.set_tqdm_hook(
        lambda bar, args, options: bar(*args, **options | {"disable": True})
    )
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(bars)


@contextmanager
def as_input_errors(name: str, key: str) -> Iterator[None]:
    """transformers reports a bad folder by exceptions of a dozen kinds, its libraries' included."""
    try:
        yield
    except InputError:
        raise
    except pickle.UnpicklingError as error:
        raise InputError("hub.unsafe_pickle", "model", model=name) from error
    except Exception as error:
        if "trust_remote_code" in str(error):
            raise InputError("hub.custom_code", "model", model=name) from error
        raise InputError(key, "model", model=name, reason=first_line(error)) from error
