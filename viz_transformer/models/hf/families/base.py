"""What the image and speech models share: loading, and finding their attention modules."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import transformers
from torch import nn

from viz_transformer.errors import InputError
from viz_transformer.models import limits
from viz_transformer.models.base import Model
from viz_transformer.models.hf import attention, files, read_folder
from viz_transformer.models.hf.backend import HfBackend
from viz_transformer.models.hf.configs import with_config
from viz_transformer.models.hf.families import FAMILIES, Family
from viz_transformer.models.hf.hooks import install_hooks
from viz_transformer.models.hf.probe import use_attention
from viz_transformer.models.info import SCORE_POINTS, Intermediates, ModelInfo
from viz_transformer.nn.hooks import HookPoint
from viz_transformer.strings import Message
from viz_transformer.tasks import TASKS, Task

PER_TOKEN_POINTS = ("q", "k", "v", "heads", "input", "output")
CLASSIFIERS = ("ForImageClassification", "ForImageClassificationWithTeacher")


class MediaModel(Model):
    """Its attention modules are listed, not probed as a text model's: a run may take gigabytes."""

    backend_class: Callable[[Any, Task], HfBackend] = HfBackend

    def __init__(
        self, name: str, network: Any, processor: Any, task: Task, notes: Sequence[Message]
    ) -> None:
        """Takes `network` over: it gets our attention function and our hook points."""
        config = network.config
        backend = self.backend_class(network, with_config(task, config))
        found = self.attention_modules(network)
        attention.register()
        use_attention(network, attention.IMPLEMENTATION)
        points: dict[nn.Module, list[HookPoint]] = {
            module: [HookPoint(stack, layer)]
            for stack, (modules, _) in found.items()
            for layer, module in enumerate(modules)
        }
        install_hooks(network, points)
        info = ModelInfo(
            name,
            task.name,
            {stack: (len(modules), heads) for stack, (modules, heads) in found.items()},
            self.max_text_length(backend),
            backend.nbytes,
            config.model_type,
            notes=tuple(notes),
            inputs=FAMILIES[config.model_type].inputs,
        )
        intermediates = Intermediates(
            SCORE_POINTS,
            dict.fromkeys(PER_TOKEN_POINTS, getattr(config, "vision_config", config).hidden_size),
            getattr(config, "vocab_size", len(config.id2label or {})),
        )
        super().__init__(info, intermediates, backend, self.adapt_processor(processor, network))

    @abstractmethod
    def adapt_processor(self, processor: Any, network: Any) -> Any:
        """Our processor around transformers'."""

    def attention_modules(self, network: Any) -> dict[str, tuple[list[nn.Module], int]]:
        """stack → (its attention module in each layer, heads)"""
        body, config = network.base_model, network.config
        if not config.is_encoder_decoder:
            return {"encoder": (find_attention_modules(body), config.num_attention_heads)}
        layers, heads = body.decoder.layers, config.decoder_attention_heads
        return {
            "encoder": (find_attention_modules(body.encoder), config.encoder_attention_heads),
            "decoder": ([layer.self_attn for layer in layers], heads),
            "cross": ([layer.encoder_attn for layer in layers], heads),
        }

    def max_text_length(self, backend: HfBackend) -> int:
        """In tokens: of a caption, or of a transcript."""
        return backend.max_length

    def check_trace_size(self, needed: int) -> None:
        name, field = self.info.name, self.info.inputs[0]
        limits.check_bytes(needed, self.max_trace_bytes, "media.trace_too_large", field, model=name)

    # What the loader asks of a family

    @classmethod
    def read_processor(cls, name: str, folder: Path, family: Family) -> Any:
        if not any((folder / file).is_file() for file in files.PROCESSORS):
            raise InputError("media.no_processor", "model", model=name)
        if "audio" in family.inputs:
            part = transformers.AutoFeatureExtractor.from_pretrained(
                folder, **read_folder.SAFE_ARGS
            )
        else:
            # Pillow's, even beside torchvision, whose resizing differs a little: all see the same.
            images = transformers.AutoImageProcessor
            part = images.from_pretrained(folder, backend="pil", **read_folder.SAFE_ARGS)
        if not family.processor_class:
            return part
        tokenizer = read_folder.read_tokenizer(name, folder)
        return getattr(transformers, family.processor_class)(part, tokenizer)

    @classmethod
    def check_processor(cls, processor: Any, family: Family) -> None:
        part = "feature_extractor" if "audio" in family.inputs else "image_processor"
        if family.processor_class:
            fits = hasattr(processor, part) and hasattr(processor, "tokenizer")
        else:
            fits = isinstance(getattr(processor, part, processor), transformers.BaseImageProcessor)
        if not fits:
            raise InputError("media.cannot_wrap", "model")

    @classmethod
    def read_network(
        cls, name: str, folder: Path, family: Family, config_dict: dict[str, Any], **options: Any
    ) -> Any:
        classifies = any(
            each.endswith(CLASSIFIERS) for each in config_dict.get("architectures") or ()
        )
        auto_class = "AutoModelForImageClassification" if classifies else "AutoModel"
        loader = getattr(transformers, family.network_class or auto_class)
        network, missing = read_folder.read_weights(loader, folder, **options)
        read_folder.check_missing(name, missing)
        return network

    @classmethod
    def task_of(cls, name: str, network: Any, family: Family) -> Task:
        if not family.task:
            classifies = any(each.__name__.endswith(CLASSIFIERS) for each in type(network).__mro__)
            return TASKS["classification" if classifies else "encoding"]
        if not isinstance(network, getattr(transformers, family.network_class)):
            raise InputError("media.other_class", "model", model=name, needed=family.network_class)
        return TASKS[family.task]


def find_attention_modules(body: nn.Module) -> list[nn.Module]:
    """transformers' attention functions ask their module whether it `is_causal`."""
    found = [module for module in body.modules() if hasattr(module, "is_causal")]
    if not found:
        raise ValueError("no attention layers were found in it")
    return found
