"""From a folder, or a network in memory, to the model of photos or sound for its task."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers

from viz_transformer.errors import InputError
from viz_transformer.models.hf import files, loading
from viz_transformer.models.hf.families import FAMILIES, WITH_TOKENIZER, detr_backbone
from viz_transformer.models.hf.families.base import MediaModel
from viz_transformer.models.hf.families.clip import Matcher
from viz_transformer.models.hf.families.detr import Detector
from viz_transformer.models.hf.families.vit import PhotoClassifier, PhotoEncoder
from viz_transformer.models.hf.families.whisper import Transcriber
from viz_transformer.models.hf.untrained import has_new_head, is_untrained
from viz_transformer.strings import Message

# The families that have one task: our class, and transformers' class
TASKS: dict[str, tuple[type[MediaModel], str]] = {
    "detr": (Detector, "DetrForObjectDetection"),
    "clip": (Matcher, "CLIPModel"),
    "whisper": (Transcriber, "WhisperForConditionalGeneration"),
}


def open_media(name: str, folder: Path, device: torch.device) -> MediaModel:
    with loading.explained(name, "hub.damaged"):
        described = json.loads((folder / "config.json").read_bytes())
        loading.check_weights(name, folder)
        with loading.loading, loading.quiet():
            processor = read_processor(name, folder, described["model_type"])
            network = read_network(name, folder, described)
    ignored = Message("hub.code_ignored", family=described["model_type"])
    notes = [ignored] if "auto_map" in described else []
    return adapt(name, loading.copied_to(network, device), processor, notes)


def wrap_media(network: Any, processor: Any) -> MediaModel:
    family = network.config.model_type
    part = "feature_extractor" if "audio" in FAMILIES[family] else "image_processor"
    if family in WITH_TOKENIZER:
        fits = hasattr(processor, part) and hasattr(processor, "tokenizer")
    else:
        fits = isinstance(getattr(processor, part, processor), transformers.BaseImageProcessor)
    if not fits:
        raise InputError("media.cannot_wrap", "model")
    model = adapt(loading.name_of(network), loading.sharing_weights(network), processor, [])
    model.wrapped = True
    return model


def adapt(name: str, network: Any, processor: Any, notes: list[Message]) -> MediaModel:
    loading.make_plain(network)
    classifies = any(map(is_classifier, (each.__name__ for each in type(network).__mro__)))
    kind: type[MediaModel] = PhotoClassifier if classifies else PhotoEncoder
    if network.config.model_type in TASKS:
        kind, needed = TASKS[network.config.model_type]
        if not isinstance(network, getattr(transformers, needed)):
            raise InputError("media.other_class", "model", model=name, needed=needed)
    if is_untrained(network.base_model):
        notes = [*notes, Message("hub.untrained")]
    elif kind is PhotoClassifier and has_new_head(network):
        kind, notes = PhotoEncoder, [*notes, Message("hub.untrained_head")]
    with loading.explained(name, "hub.unsupported"):
        return kind(name, network, processor, notes)


def is_classifier(class_name: str) -> bool:
    return class_name.endswith(("ForImageClassification", "ForImageClassificationWithTeacher"))


def read_processor(name: str, folder: Path, family: str) -> Any:
    if not any((folder / file).is_file() for file in files.PROCESSORS):
        raise InputError("media.no_processor", "model", model=name)
    if family == "whisper":
        extractor = transformers.WhisperFeatureExtractor.from_pretrained(folder, **loading.SAFELY)
        return transformers.WhisperProcessor(extractor, loading.read_tokenizer(name, folder))
    # Pillow's, even beside torchvision, whose resizing differs a little: the same picture for all.
    images = transformers.AutoImageProcessor.from_pretrained(
        folder, backend="pil", **loading.SAFELY
    )
    if family == "clip":
        return transformers.CLIPProcessor(images, loading.read_tokenizer(name, folder))
    return images


def read_network(name: str, folder: Path, described: dict[str, Any]) -> Any:
    family = described["model_type"]
    loader, options = "AutoModel", {}
    if family in TASKS:
        loader = TASKS[family][1]
    elif any(map(is_classifier, described.get("architectures") or ())):
        loader = "AutoModelForImageClassification"
    if backbone := family == "detr" and detr_backbone.timm_backbone(described):
        config = transformers.DetrConfig(**detr_backbone.with_own_resnet(name, described, backbone))
        options = {"config": config, "key_mapping": detr_backbone.renaming()}
    network: Any
    network, missing = loading.read_weights(getattr(transformers, loader), folder, **options)
    loading.check_missing(name, missing)
    if backbone and network.config.dilation:
        detr_backbone.dilate(network.model.backbone.model)
    return network
