"""DETR's checkpoints name their ResNet as timm does. This loads it into transformers' own ResNet.

The two compute the same. timm would bring torchvision, which ties a user to one build of torch.
"""

from typing import Any

from torch.nn import Conv2d
from transformers import ResNetConfig

from viz_transformer.errors import InputError

BASIC_BLOCKS = {"layer_type": "basic", "hidden_sizes": [64, 128, 256, 512]}
RESNET_CONFIGS: dict[str, dict[str, Any]] = {
    "resnet18": {"depths": [2, 2, 2, 2], **BASIC_BLOCKS},
    "resnet34": {"depths": [3, 4, 6, 3], **BASIC_BLOCKS},
    "resnet50": {"depths": [3, 4, 6, 3]},
    "resnet101": {"depths": [3, 4, 23, 3]},
    "resnet152": {"depths": [3, 8, 36, 3]},
}


def timm_backbone(config_dict: dict[str, Any]) -> str | None:
    """Its name in timm, from an old config.json or a new one. None for transformers' own."""
    if inner := config_dict.get("backbone_config"):
        return inner.get("backbone") if inner.get("model_type") == "timm_backbone" else None
    return config_dict.get("backbone") or "resnet50"


def with_hf_resnet(name: str, config_dict: dict[str, Any], backbone: str) -> dict[str, Any]:
    """The config, with nothing left in it that transformers would look up on the Hub."""
    if (shape := RESNET_CONFIGS.get(backbone.partition(".")[0])) is None:
        raise InputError("media.other_backbone", "model", model=name, backbone=backbone)
    kept = {key: value for key, value in config_dict.items() if "backbone" not in key}
    return kept | {"backbone_config": ResNetConfig.from_dict(shape | {"out_features": ["stage4"]})}


def key_mapping() -> dict[str, str]:
    """layer1.0.conv2 → encoder.stages.0.layers.0.layer.1.convolution, and so on."""
    names = {
        r"model\.conv1\.": "model.embedder.embedder.convolution.",
        r"model\.bn1\.": "model.embedder.embedder.normalization.",
        r"\.downsample\.0\.": ".shortcut.convolution.",
        r"\.downsample\.1\.": ".shortcut.normalization.",
    }
    for i in range(3):
        names[rf"\.conv{i + 1}\."] = f".layer.{i}.convolution."
        names[rf"\.bn{i + 1}\."] = f".layer.{i}.normalization."
    for i in range(4):
        names[rf"model\.layer{i + 1}\."] = f"model.encoder.stages.{i}.layers."
    return names


def dilate(resnet: Any) -> None:
    """DETR-DC5: the last stage keeps its resolution, and spreads its kernels to see as far."""
    for part in resnet.encoder.stages[-1].modules():
        if isinstance(part, Conv2d):
            if part.kernel_size == (3, 3) and part.stride == (1, 1):
                part.dilation = part.padding = (2, 2)
            part.stride = (1, 1)
