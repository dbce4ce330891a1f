"""Tiny random models of photos and sound, with real processors, that need no download."""

import io
import wave

import numpy as np
import torch
import transformers as hf
from PIL import Image
from tokenizers import pre_tokenizers

FAMILIES = ("vit", "deit", "dinov2", "dinov2_with_registers", "detr", "clip", "whisper")
CAPTIONS = "a cat\na dog in the garden\n一只猫"
LAYERS = {"num_hidden_layers": 2, "num_attention_heads": 2, "hidden_size": 16}
BOTH_SIDES = {
    "d_model": 16,
    **{f"{side}_layers": 2 for side in ("encoder", "decoder")},
    **{f"{side}_attention_heads": 2 for side in ("encoder", "decoder")},
    **{f"{side}_ffn_dim": 32 for side in ("encoder", "decoder")},
}
CLASSES = {"id2label": dict(enumerate(["cat", "dog", "cup"]))}
CLASSIFIERS = {
    "vit": hf.ViTForImageClassification,
    "deit": hf.DeiTForImageClassificationWithTeacher,
}
CROPPING = {"size": {"shortest_edge": 72}, "crop_size": {"height": 64, "width": 64}}
BYTES = sorted(pre_tokenizers.ByteLevel.alphabet())
WHISPER_TOKENS = "endoftext startoftranscript en zh de translate transcribe notimestamps"
WHISPER_SECONDS = 2


def patches(family):
    sizes = {"image_size": 64, "patch_size": 16, **LAYERS, **CLASSES}
    if family in ("vit", "deit"):
        config = hf.AutoConfig.for_model(family, intermediate_size=32, **sizes)
        processor = hf.ViTImageProcessorPil(size={"height": 64, "width": 64})
        return CLASSIFIERS[family](config), processor
    config = hf.AutoConfig.for_model(family, **sizes)
    return hf.AutoModel.from_config(config), hf.BitImageProcessorPil(**CROPPING)


def detr():
    resnet = hf.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage4"]
    )
    config = hf.DetrConfig(backbone_config=resnet, num_queries=6, **BOTH_SIDES, **CLASSES)
    processor = hf.DetrImageProcessorPil(size={"shortest_edge": 128, "longest_edge": 213})
    return hf.DetrForObjectDetection(config), processor


def clip():
    pieces = [*BYTES, *(f"{byte}</w>" for byte in BYTES), "ca", "cat</w>"]
    pieces += ["<|startoftext|>", "<|endoftext|>"]
    vocab = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = hf.CLIPTokenizer(vocab=vocab, merges=[("c", "a"), ("ca", "t</w>")])
    tower = {"intermediate_size": 32, **LAYERS}
    ends = {"bos_token_id": len(vocab) - 2, "eos_token_id": len(vocab) - 1}
    config = hf.CLIPConfig(
        text_config={"vocab_size": len(vocab), **tower, **ends},
        vision_config={"image_size": 64, "patch_size": 16, **tower, "num_attention_heads": 4},
        projection_dim=8,
    )
    return hf.CLIPModel(config), hf.CLIPProcessor(hf.CLIPImageProcessorPil(**CROPPING), tokenizer)


def whisper():
    tokenizer = hf.WhisperTokenizer(vocab={byte: i for i, byte in enumerate(BYTES)}, merges=[])
    names = WHISPER_TOKENS.split()
    tokenizer.add_tokens([f"<|{name}|>" for name in names], special_tokens=True)
    ids = {name: tokenizer.convert_tokens_to_ids(f"<|{name}|>") for name in names}
    marks = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), ids["endoftext"])
    marks["decoder_start_token_id"] = ids["startoftranscript"]
    config = hf.WhisperConfig(
        vocab_size=len(tokenizer),
        max_source_positions=50 * WHISPER_SECONDS,
        max_target_positions=24,
        **BOTH_SIDES,
        **marks,
    )
    network = hf.WhisperForConditionalGeneration(config)
    network.generation_config = hf.GenerationConfig(
        lang_to_id={f"<|{code}|>": ids[code] for code in ("en", "zh", "de")},
        task_to_id={task: ids[task] for task in ("translate", "transcribe")},
        forced_decoder_ids=[[1, None], [2, ids["transcribe"]]],
        no_timestamps_token_id=ids["notimestamps"],
        suppress_tokens=[*range(0, 256, 2), *(ids[name] for name in names[1:])],
        begin_suppress_tokens=[ids["endoftext"]],
        is_multilingual=True,
        max_length=24,
        **marks,
    )
    extractor = hf.WhisperFeatureExtractor(chunk_length=WHISPER_SECONDS)
    return network, hf.WhisperProcessor(extractor, tokenizer)


@torch.no_grad()
def build(family, seed=0):
    """(network, processor), with weights large enough that no two heads look alike."""
    torch.manual_seed(seed)
    makers = {"detr": detr, "clip": clip, "whisper": whisper}
    network, processor = makers[family]() if family in makers else patches(family)
    for name, parameter in network.named_parameters():
        if "backbone" not in name:
            parameter += torch.randn_like(parameter) * (0.3 if parameter.dim() > 1 else 0.05)
    network.set_attn_implementation("eager")
    return network.eval(), processor


def saved(family, folder):
    """A folder that `vt.load` opens."""
    for part in build(family):
        part.save_pretrained(folder)
    return folder


def photo(width=150, height=100, seed=0):
    """Smooth blotches of colour."""
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 7, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def png(seed=0):
    photo(seed=seed).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def sound(seconds=1.0, rate=16_000, pitch=300):
    """(rate, samples) of a rising tone."""
    times = np.arange(round(seconds * rate)) / rate
    return rate, (0.4 * np.sin(2 * np.pi * pitch * times * (1 + times))).astype(np.float32)


def inputs(family):
    """The arguments of `trace`."""
    if family == "whisper":
        return {"audio": sound()}
    return {"image": photo()} | ({"text": CAPTIONS} if family == "clip" else {})


def wav(rate, samples):
    """A 16-bit file of (sample,) or (sample, channel) floats."""
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((samples[0].size, 2, rate, 0, "NONE", ""))
        file.writeframes((samples * 32768).round().astype("<i2").tobytes())
    return content.getvalue()
