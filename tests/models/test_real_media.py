"""The real models, on the samples that the catalog offers for them."""

import json
import socket

import numpy as np
import pytest
import torch
import transformers
from gradio import media
from PIL import Image, ImageDraw

import viz_transformer as vt
from tests.models import media_reference as reference
from tests.models import tiny_media as tiny
from viz_transformer.models import catalog, loading
from viz_transformer.models.hf.families import detr_backbone
from viz_transformer.models.hf.probe import use_attention
from viz_transformer.models.media import read_clip

DETR, WHISPER = "facebook/detr-resnet-50", "openai/whisper-tiny"


def eager(model, name):
    entry, folder = catalog.find(name), loading.local_folder(name)
    assert (entry.task, entry.inputs) == (model.info.task, model.info.inputs)
    size = sum(file.stat().st_size for file in folder.iterdir())
    assert size == pytest.approx(entry.download_bytes, rel=0.02)
    if name == DETR:  # transformers can't load it without timm; the last test compares with timm
        network = vt.load(name, device="cpu").network
        use_attention(network, "eager")
    else:
        network = type(model.network).from_pretrained(folder, attn_implementation="eager")
    options = {} if name == WHISPER else {"backend": "pil"}
    return network, transformers.AutoProcessor.from_pretrained(folder, **options)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("facebook/dinov2-small", None),
        pytest.param("google/vit-base-patch16-224", "cheetah", marks=pytest.mark.slow),
        pytest.param(DETR, "", marks=pytest.mark.slow),
    ],
)
def test_photo_models_equal_eager_attention(hub_model, name, answer):
    model, path = hub_model(name), media.get_image("cheetah.jpg")
    network, processor = eager(model, name)
    trace, image = model.trace(image=path), Image.open(path)
    reference.assert_same_attention(network, processor, trace, {"image": image})
    assert trace.answer is None if answer is None else trace.answer.text.startswith(answer)
    if name == DETR:
        reference.assert_same_boxes(network, processor, trace, image)


@pytest.mark.parametrize(
    "example",
    [0, pytest.param(1, marks=pytest.mark.slow), pytest.param(2, marks=pytest.mark.slow)],
)
def test_whisper_equals_eager_attention_and_generate(hub_model, example):
    model, path = (
        hub_model(WHISPER),
        media.get_audio(catalog.find(WHISPER).examples[example].sample),
    )
    network, processor = eager(model, WHISPER)
    audio = (16_000, read_clip(path).samples)
    trace, result = model.trace(audio=path), model.decode(audio=path, beams=4)
    reference.assert_same_attention(network, processor, trace, {"audio": audio})
    greedy, _ = reference.generated(network, processor, audio)
    best, score = reference.generated(network, processor, audio, num_beams=4)
    assert trace.answer.text == processor.decode(greedy, skip_special_tokens=True).strip()
    assert (result.greedy.ids, result.beams[0].ids) == (greedy[4:], best[4:])
    assert result.beams[0].score == pytest.approx(score, abs=1e-4)


def test_whisper_spells_chinese_readably(hub_model):
    trace = hub_model(WHISPER).trace(audio=tiny.sound(), target="我们喜欢猫。")
    labels = [outcome.text for outcome in trace.answer.outcomes]
    assert trace.answer.text == "我们喜欢猫。"
    assert labels[:2] == ["我们", "喜欢"] and labels[2].startswith("猫")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "place"), [((900, 600), (0.85, 0.2)), ((500, 700), (0.2, 0.85))], ids=["wide", "tall"]
)
def test_detrs_attention_lies_on_a_disc_in_a_corner(hub_model, size, place):
    image = Image.new("RGB", size, "grey")
    ImageDraw.Draw(image).circle(np.multiply(size, place).tolist(), 25, "red")
    trace = hub_model(DETR).trace(image=image, capture="logits")
    logits, photo = trace.internals["decoder", None, "logits"], trace.photo
    surest = (logits[:, :-1].max(axis=1) - logits[:, -1]).argmax()
    weights = trace.attention("cross")[-3:, :, surest].mean(axis=(0, 1)) ** 2
    cells = np.array([key.patch[::-1] for key in trace.stack("cross").keys])
    drawn = np.average(cells + 0.5, axis=0, weights=weights)
    expected = np.divide(place, photo.covered[2:]) * (photo.columns, photo.rows)
    np.testing.assert_allclose(drawn, expected, atol=0.4)


@pytest.mark.slow
def test_detr_loads_with_no_request(hub_model, monkeypatch):
    hub_model(DETR)
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address: attempts.append(address))
    monkeypatch.setattr(socket.socket, "connect", lambda *address: attempts.append(address))
    found = vt.load(DETR).predict(media.get_image("cheetah1.jpg"))
    assert [outcome.text for outcome in found[0]] == ["cat"] and not attempts


def test_a_backbone_that_is_no_plain_resnet_is_named():
    described = {"backbone_config": {"model_type": "timm_backbone", "backbone": "convnext_tiny"}}
    with pytest.raises(vt.InputError, match="convnext_tiny"):
        detr_backbone.with_hf_resnet("mine", described, detr_backbone.timm_backbone(described))


@pytest.mark.slow
def test_detr_equals_the_one_built_on_timm(hub_model):
    pytest.importorskip("timm")
    model, image = hub_model(DETR), Image.open(media.get_image("lion.jpg")).resize((300, 256))
    folder = loading.local_folder(DETR)
    network = type(model.network).from_pretrained(folder, attn_implementation="eager")
    assert type(network.model.backbone.model).__module__.startswith("timm")
    for each in (model, vt.wrap(network, model.processor)):
        trace = each.trace(image=image)
        reference.assert_same_attention(network, model.processor, trace, {"image": image})
        reference.assert_same_boxes(network, model.processor, trace, image)


@pytest.mark.parametrize(("backbone", "dilation"), [("resnet18", False), ("resnet50", True)])
def test_other_timm_resnets(backbone, dilation, tmp_path):
    pytest.importorskip("timm")
    torch.manual_seed(0)
    config = transformers.DetrConfig(backbone=backbone, dilation=dilation, **tiny.BOTH_SIDES)
    network, processor = transformers.DetrForObjectDetection(config).eval(), tiny.detr()[1]
    for name, parameter in network.named_parameters():
        if parameter.dim() == 4:  # timm starts each block as the identity, which would test little
            torch.nn.init.normal_(parameter, std=parameter[0].numel() ** -0.5)
        elif "backbone" not in name and parameter.dim() == 2:
            torch.nn.init.normal_(parameter, std=0.3)
    for name, buffer in network.model.backbone.named_buffers():
        if name.endswith("weight"):
            buffer.uniform_(0.8, 1.2)
    network.set_attn_implementation("eager")
    for part in (network, processor):
        part.save_pretrained(tmp_path)
    assert (
        detr_backbone.timm_backbone(json.loads((tmp_path / "config.json").read_bytes())) == backbone
    )
    trace = vt.load(tmp_path).trace(image=tiny.photo())
    assert trace.photo.rows == (8 if dilation else 4)
    reference.assert_same_attention(network, processor, trace, {"image": tiny.photo()})
