"""From a folder in transformers' format, or a network in memory, to the model for its task."""

import copy
import itertools
import json
import pickle
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import torch
import transformers
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.hf import families, files, labelling, writing
from viz_transformer.models.hf.base import HubModel
from viz_transformer.models.hf.configs import check_runs_on_text, class_name, is_multimodal
from viz_transformer.models.hf.probe import looks_ahead
from viz_transformer.models.hf.untrained import has_new_head, is_untrained
from viz_transformer.strings import Message

# Our class, transformers' loader, and its table of class names. BART is in two: the first wins.
HEADS: Sequence[tuple[type[HubModel], str, str]] = (
    (labelling.HubClassifier, "AutoModelForSequenceClassification", "SEQUENCE_CLASSIFICATION"),
    (labelling.HubTagger, "AutoModelForTokenClassification", "TOKEN_CLASSIFICATION"),
    (labelling.HubSpanFinder, "AutoModelForQuestionAnswering", "QUESTION_ANSWERING"),
    (writing.HubTranslator, "AutoModelForSeq2SeqLM", "SEQ_TO_SEQ_CAUSAL_LM"),
    (labelling.HubMaskFiller, "AutoModelForMaskedLM", "MASKED_LM"),
    (writing.HubLanguageModel, "AutoModelForCausalLM", "CAUSAL_LM"),
    (writing.HubLanguageModel, "AutoModelForMultimodalLM", "MULTIMODAL_LM"),
)
# A class with no task of ours, like BertForPreTraining or GPT2Model, may still hold these heads.
PRETRAINING_HEADS = HEADS[3:]
SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}

# While it loads, transformers swaps some of torch's functions for the whole process.
loading = threading.Lock()


def open_folder(name: str, folder: Path, device: torch.device) -> Model:
    if files.family_of(folder) in families.FAMILIES:
        from viz_transformer.models.hf.families.opening import open_media

        return open_media(name, folder, device)
    with explained(name, "hub.damaged"):
        config = read_config(name, folder)
        check_weights(name, folder)
        with loading, quiet():
            tokenizer = read_tokenizer(name, folder)
            kind, network, notes = read_network(name, folder, config)
    if hasattr(config, "auto_map"):
        notes.append(Message("hub.code_ignored", family=config.model_type))
    return adapt(name, kind, copied_to(network, device), tokenizer, notes)


def copied_to(network: PreTrainedModel, device: torch.device) -> PreTrainedModel:
    """The weights are still mapped from their files, and would change when those are saved over."""
    for tensor in itertools.chain(network.parameters(), network.buffers()):
        tensor.data = tensor.data.to(device, copy=True)
    return network


def wrap(network: Any, tokenizer: Any) -> Model:
    """For a model of photos or sound, `tokenizer` is its processor."""
    network = unwrapped(network)
    if isinstance(network, PreTrainedModel) and network.config.model_type in families.FAMILIES:
        from viz_transformer.models.hf.families.opening import wrap_media

        return wrap_media(network, tokenizer)
    tokenizer = getattr(tokenizer, "tokenizer", tokenizer)  # a multimodal model's processor
    if not isinstance(network, PreTrainedModel) or not isinstance(
        tokenizer, PreTrainedTokenizerBase
    ):
        raise InputError("hub.cannot_wrap", "model")
    family = network.config.model_type
    if family in transformers.CONFIG_MAPPING:  # a user's own family is judged by running it
        check_runs_on_text(name_of(network), network.config.to_dict())
    classes = [parent.__name__ for parent in type(network).__mro__]
    heads = [kind for kind, _, table in HEADS if class_name(family, table) in classes]
    kind = heads[0] if heads else labelling.HubEncoder
    return adapt(name_of(network), kind, sharing_weights(network), tokenizer, [])


def unwrapped(network: Any) -> Any:
    """The transformers model inside torch.compile's or PEFT's wrapper, with any adapter layers."""
    network = getattr(network, "_orig_mod", network)
    if not hasattr(network, "get_base_model"):
        return network
    if network.active_peft_config.is_prompt_learning:
        raise InputError("hub.prompt_learning", "model")
    return unwrapped(network.get_base_model())


def name_of(network: PreTrainedModel) -> str:
    return Path(network.name_or_path or "").name or type(network).__name__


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


def make_plain(network: PreTrainedModel) -> None:
    network.eval()  # dropout would leave rows that don't sum to 1
    network.config.output_attentions = network.config.output_hidden_states = False
    network.config.return_dict = True


def adapt(
    name: str,
    kind: type[HubModel],
    network: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    notes: list[Message],
) -> HubModel:
    if network.main_input_name != "input_ids":
        raise InputError("hub.not_text", "model", model=name, family=network.config.model_type)
    make_plain(network)
    if is_multimodal(network.config.model_type):
        notes = [*notes, Message("hub.text_alone")]
    if kind is writing.HubTranslator and not network.config.is_encoder_decoder:
        kind = writing.HubLanguageModel  # transformers lists Qwen2-Audio as sequence-to-sequence
    if is_untrained(network.base_model):
        notes = [*notes, Message("hub.untrained")]
    elif kind is not labelling.HubEncoder and has_new_head(network):
        kind, notes = labelling.HubEncoder, [*notes, Message("hub.untrained_head")]
    with explained(name, "hub.unsupported"):
        if kind is writing.HubLanguageModel and looks_ahead(network):  # such as EmbeddingGemma
            kind, network = labelling.HubEncoder, cast(PreTrainedModel, network.base_model)
            notes = [*notes, Message("hub.looks_ahead")]
        return kind(name, network, tokenizer, notes)


def read_config(name: str, folder: Path) -> PreTrainedConfig:
    described = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    check_family(name, described)
    return transformers.AutoConfig.from_pretrained(folder, **SAFELY)


def check_family(name: str, described: dict[str, Any]) -> None:
    family = described.get("model_type")
    if not isinstance(family, str):
        key = "hub.custom_code" if "auto_map" in described else "hub.no_model_type"
        raise InputError(key, "model", model=name)
    if family not in transformers.CONFIG_MAPPING:
        key = "hub.custom_code" if "auto_map" in described else "hub.unknown_family"
        raise InputError(key, "model", model=name, family=family)
    if family in families.FAMILIES:
        raise InputError("hub.not_text", "model", model=name, family=family)
    with explained(name, "hub.damaged"):
        check_runs_on_text(name, described)


def check_weights(name: str, folder: Path) -> None:
    entry = files.weights_entry({path.name for path in folder.iterdir()})
    if entry is None:
        raise InputError("hub.not_a_model", "model", model=name)
    stored = sum((folder / file).stat().st_size for file in files.weight_files(folder, entry))
    files.check_size(name, folder, stored)


def read_tokenizer(name: str, folder: Path) -> PreTrainedTokenizerBase:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **SAFELY)
    # Without its files, transformers builds a tokenizer that knows only the special tokens.
    if len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1:
        raise InputError("hub.no_tokenizer", "model", model=name)
    return tokenizer


def read_network(
    name: str, folder: Path, config: PreTrainedConfig
) -> tuple[type[HubModel], PreTrainedModel, list[Message]]:
    """With the head that the folder names, if all of that head's weights are there."""
    family, saved_as = config.model_type, config.architectures or []
    named = [head for head in HEADS if class_name(family, head[2]) in saved_as]
    possible = [head for head in PRETRAINING_HEADS if class_name(family, head[2])]
    for kind, loader, _ in (named or possible)[:1]:
        network, missing = read_weights(getattr(transformers, loader), folder)
        if not missing:
            return kind, network, []
        del network
    halved = class_name(family, "TEXT_ENCODING") in saved_as  # T5's encoder, saved alone
    body = transformers.AutoModelForTextEncoding if halved else transformers.AutoModel
    network, missing = read_weights(body, folder)
    check_missing(name, missing, has_own_code=hasattr(config, "auto_map"))
    return labelling.HubEncoder, network, [Message("hub.untrained_head")] if named else []


def check_missing(name: str, keys: Sequence[str], has_own_code: bool = False) -> None:
    """Attention reads neither a pooler nor the token that hid patches in pretraining."""
    missing = [key for key in keys if "pooler" not in key and "mask_token" not in key]
    if missing and has_own_code:
        raise InputError("hub.custom_code", "model", model=name)
    if missing:
        raise InputError(
            "hub.missing_weights", "model", model=name, count=len(missing), first=missing[0]
        )


def read_weights(loader: Any, folder: Path, **options: Any) -> tuple[PreTrainedModel, list[str]]:
    network, report = loader.from_pretrained(
        folder,
        dtype=torch.float32,
        attn_implementation="eager",
        weights_only=True,  # a .bin file is a pickle, and may hold tensors but no code
        output_loading_info=True,
        **SAFELY,
        **options,
    )
    return network, sorted(report["missing_keys"])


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
def explained(name: str, key: str) -> Iterator[None]:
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
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise InputError(key, "model", model=name, reason=reason) from error
