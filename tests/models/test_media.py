import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import torch
from PIL import Image

import viz_transformer as vt
from tests.models import media_reference as reference
from tests.models import tiny_media as tiny
from tests.refusals import refused
from viz_transformer.cli import main
from viz_transformer.models import catalog
from viz_transformer.models.ablation import answer_log_probability, head_effects
from viz_transformer.models.hf import files

ANSWERING = ("vit", "detr", "clip", "whisper")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return cache(lambda family: tiny.saved(family, tmp_path_factory.mktemp(family)))


@pytest.fixture(scope="module")
def model(folder):
    return cache(lambda family: vt.load(folder(family), device="cpu"))


def refusal(call, *arguments, **options):
    error = refused(call, *arguments, **options)
    return error.message.key, error.field


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_weights_equal_eager_attention_loaded_or_wrapped(model, family):
    network, processor = tiny.build(family)
    given = tiny.inputs(family)
    for ours in (model(family), vt.wrap(network, processor)):
        trace = ours.trace(**given)
        reference.assert_same_attention(network, processor, trace, given)
        assert trace.shapes == ours.info.stacks
        assert trace.text == given.get("text", "")
    assert network.config._attn_implementation == "eager"


def test_leading_tokens_come_before_the_patches(model):
    keys = model("dinov2_with_registers").trace(image=tiny.photo()).stack("encoder").keys
    assert [key.label for key in keys if key.special] == ["[CLS]", *(f"[REG{i}]" for i in range(4))]
    assert [key.patch for key in keys[4:10]] == [None, (0, 0), (0, 1), (0, 2), (0, 3), (1, 0)]


@pytest.mark.parametrize("size", [(300, 200), (170, 290)])
@pytest.mark.parametrize("corner", [(0, 1), (1, 0)])
@pytest.mark.parametrize("family", ["vit", "dinov2", "clip"])
def test_a_marker_changes_the_patch_that_it_is_drawn_in(model, family, corner, size):
    # ViT squeezes the whole photo. The others keep the middle 64/72 of its short side.
    kept = np.array(size if family == "vit" else [min(size) * 64 / 72] * 2)
    x, y = (np.array(size) / 2 + kept * (np.array(corner) - 0.5) * 0.75).round().astype(int)
    plain, marked = Image.new("RGB", size, "grey"), Image.new("RGB", size, "grey")
    marked.paste("red", (x - 5, y - 5, x + 5, y + 5))
    given = tiny.inputs(family) | {"capture": "input"}
    before, after = (model(family).trace(**given | {"image": each}) for each in (plain, marked))
    point = (after.stacks[0], None, "input")
    moved = np.abs(after.internals[point] - before.internals[point]).sum(-1)
    [changed] = np.flatnonzero(moved > 1e-4)
    expected = (3 * corner[1], 3 * corner[0])
    assert after.stack(point[0]).keys[changed].patch == expected
    drawn = np.argwhere(after.photo.pixels[..., 0] > 200).mean(axis=0)
    assert tuple(drawn // 16) == expected
    assert (after.photo.rows, after.photo.columns, after.photo.covered) == (4, 4, (0, 0, 1, 1))


@pytest.mark.parametrize("size", [(450, 300), (310, 500)])
def test_each_of_detrs_cells_holds_the_centre_of_its_receptive_field(size):
    network, processor = tiny.build("detr")
    processor.size["shortest_edge"], processor.size["longest_edge"] = 400, 666
    for parameter in network.model.backbone.parameters():
        torch.nn.init.constant_(parameter, 0.05)  # so that every direction counts the same
    network.model.backbone.model.embedder.pooler = torch.nn.AvgPool2d(3, 2, 1)
    trace = vt.wrap(network, processor).trace(image=tiny.photo(*size))
    photo, (row, column) = trace.photo, (5, 7)
    height, width, _ = photo.pixels.shape
    white = torch.ones(1, 3, height, width, requires_grad=True)
    cells, _ = network.model.backbone(white, white[:, 0])[-1]
    cells[0, :, row, column].sum().backward()
    field = white.grad[0].sum(0).double().numpy()
    y, x = (np.average(places + 0.5, weights=field) for places in np.indices(field.shape))
    left, top, right, bottom = photo.covered
    assert cells.shape[2:] == (photo.rows, photo.columns)
    assert (x / width - left) / (right - left) * photo.columns == pytest.approx(7 + 1 / 64, 1e-4)
    assert (y / height - top) / (bottom - top) * photo.rows == pytest.approx(5 + 1 / 64, 1e-4)
    assert trace.stack("cross").keys[row * photo.columns + column].patch == (row, column)


def test_boxes_equal_transformers_post_processing(model):
    trace = model("detr").trace(image=tiny.photo())
    reference.assert_same_boxes(*tiny.build("detr"), trace, tiny.photo())
    best = trace.answer.outcomes[0]
    assert trace.queries("cross")[best.query] == f"#{best.query} {best.text}"
    [found] = model("detr").predict(tiny.photo())
    assert [each.query for each in found] == [each.query for each in trace.answer.outcomes]


def test_classes_equal_transformers_and_predict(model):
    network, processor = tiny.build("vit")
    photos = [tiny.photo(90 + 20 * seed, seed=seed) for seed in range(10)]
    expected = network(**processor(photos, return_tensors="pt")).logits.softmax(-1)
    names = [network.config.id2label[i] for i in expected.argmax(-1).tolist()]
    assert model("vit").predict(photos) == names
    assert model("vit").predict(np.asarray(photos[3])) == names[3:4]
    best = model("vit").trace(image=photos[0]).answer.outcomes[0]
    assert best.probability == pytest.approx(expected[0].max().item(), abs=1e-5)
    assert refusal(model("dinov2").predict, photos) == ("hub.no_answer", "model")


def test_captions_match_as_in_transformers(model):
    network, processor = tiny.build("clip")
    captions, image = tiny.CAPTIONS.split("\n"), tiny.photo()
    output = network(**processor(text=captions, images=image, padding=True, return_tensors="pt"))
    typed = "\r\n".join([*captions, " ", f" {captions[0]}"])
    answer = model("clip").trace(typed, image=image).answer
    assert [outcome.text for outcome in answer.outcomes] == captions
    expected = output.logits_per_image[0].softmax(-1).tolist()
    assert [o.probability for o in answer.outcomes] == pytest.approx(expected, abs=1e-5)
    cosines = (output.text_embeds @ output.image_embeds[0]).tolist()
    assert [o.cosine for o in answer.outcomes] == pytest.approx(cosines, abs=1e-5)
    assert model("clip").predict([image], captions=captions) == [answer.text]


@pytest.mark.parametrize(
    ("caption", "labels"), [("a cat", ["a", "cat"]), ("一只猫", ["一 1/3", "一 2/3", "一 3/3"])]
)
def test_the_text_tower_shows_the_caption_asked_for(model, caption, labels):
    given = tiny.inputs("clip") | {"target": caption}
    trace = model("clip").trace(**given)
    reference.assert_same_attention(*tiny.build("clip"), trace, given)
    assert trace.keys("text")[1 : 1 + len(labels)] == labels
    assert not np.triu(trace.stack("text").mask, 1).any()
    assert [note.key for note in trace.notes] == ["notes.not_for_chinese"] * (caption == "一只猫")


@pytest.mark.parametrize("family", ANSWERING)
def test_head_effects_equal_one_ablation_at_a_time(model, family):
    ours, given = model(family), tiny.inputs(family)
    trace = ours.trace(**given)
    before = answer_log_probability(ours, trace)
    shown = [outcome.probability for outcome in trace.answer.outcomes]
    made = shown if family in ("detr", "whisper") else [max(shown)]
    assert before == pytest.approx(np.log(made).sum(), abs=1e-3)
    effects = head_effects(ours, trace)
    assert len(effects) == sum(layers * heads for layers, heads in trace.shapes.values())
    for *head, effect in effects:
        after = answer_log_probability(ours, trace, [head])
        assert after - before == pytest.approx(effect, abs=1e-3)
    assert {stack for stack, *_, effect in effects if abs(effect) > 1e-4} == set(trace.stacks)


@pytest.mark.parametrize("family", ["dinov2", *ANSWERING])
def test_a_head_that_is_off_equals_one_with_no_values(model, family):
    network, processor = tiny.build(family)
    given, stack = tiny.inputs(family), next(iter(model(family).info.stacks))
    body = getattr(network, "vision_model", network)
    values = next(m for name, m in body.named_modules() if name.endswith(("v_proj", ".value")))
    width = len(values.bias) // model(family).info.stacks[stack][1]
    with torch.no_grad():
        values.weight[width : 2 * width] = values.bias[width : 2 * width] = 0
    trace = model(family).trace(**given, ablate=[(stack, 0, 1)])
    reference.assert_same_attention(network, processor, trace, given)


@pytest.mark.parametrize("family", ANSWERING)
def test_captured_queries_and_keys_explain_the_weights(model, family):
    trace = model(family).trace(**tiny.inputs(family), capture=True)
    stack = "cross" if "cross" in trace.stacks else trace.stacks[0]
    q, k, scale = (torch.tensor(trace.internals[stack, 1, name]) for name in ("q", "k", "scale"))
    np.testing.assert_allclose((q @ k.mT * scale).softmax(-1), trace.attention(stack)[1], atol=1e-5)
    assert (trace.stacks[0], 1, "output") in trace.internals


def test_users_of_one_model_do_not_see_each_others_photos(model):
    def weights(seed):
        return model("detr").trace(image=tiny.photo(100 + 30 * seed, seed=seed)).attention("cross")

    with ThreadPoolExecutor(4) as pool:
        for seed, together in enumerate(pool.map(weights, range(6))):
            np.testing.assert_allclose(together, weights(seed), atol=1e-6)


def test_the_wrong_kind_of_input_is_named(model, translator):
    image, audio, wrong = tiny.photo(), tiny.sound(), "media.wrong_input"
    assert refusal(model("vit").trace, "a cat") == (wrong, "text")
    assert refusal(model("vit").trace, audio=audio) == (wrong, "audio")
    assert refusal(model("vit").trace) == ("media.needs_image", "image")
    assert refusal(model("vit").decode, audio=audio) == ("decoding.cannot_write", "model")
    assert refusal(model("whisper").trace, image=image) == (wrong, "image")
    assert refusal(model("whisper").decode, "hello") == (wrong, "text")
    assert refusal(model("whisper").decode) == ("media.needs_audio", "audio")
    assert refusal(translator.trace, image=image) == (wrong, "image")
    assert refusal(translator.decode, audio=audio) == (wrong, "audio")
    assert refusal(model("vit").predict, ["a cat"]) == ("media.no_such_file", "image")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"text": " \n"}, ("media.needs_captions", "text")),
        ({"text": "\n".join(map(str, range(33)))}, ("media.too_many_captions", "text")),
        ({"text": "a\n" + "dog " * 40}, ("errors.too_long", "text")),
        ({"text": "a cat", "target": "a dog"}, ("media.no_such_caption", "target")),
    ],
)
def test_bad_captions(model, options, expected):
    assert refusal(model("clip").trace, image=tiny.photo(), **options) == expected


@pytest.mark.parametrize("family", ANSWERING)
def test_a_trace_past_the_memory_limit_is_refused(model, family, monkeypatch):
    trace = model(family).trace(**tiny.inputs(family))
    weights = sum(trace.attention(stack).nbytes for stack in trace.stacks)
    monkeypatch.setattr(model(family), "max_trace_bytes", weights - 1)
    assert refusal(model(family).trace, **tiny.inputs(family))[0] == "media.trace_too_large"


def test_a_folder_is_whole_only_with_its_processor(folder, tmp_path):
    copy = shutil.copytree(folder("vit"), tmp_path / "vit")
    assert files.is_complete(copy) and files.is_complete(folder("clip"))
    (copy / "preprocessor_config.json").unlink()
    assert not files.is_complete(copy)
    assert refusal(vt.load, copy) == ("media.no_processor", "model")


def test_wrapping_needs_the_processor_and_the_task_class():
    network, processor = tiny.build("whisper")
    assert refusal(vt.wrap, network, processor.tokenizer)[0] == "media.cannot_wrap"
    assert refusal(vt.wrap, network.model, processor)[0] == "media.other_class"


def test_examples_and_default_models_fit_the_input():
    assert catalog.examples_for("mine", "classification", ("image",))[0].sample
    assert not catalog.examples_for("mine", "classification", ("text",))[0].sample
    assert catalog.default_model(text=True, image=False, audio=False) == "zh-en"
    assert "vit-base" in catalog.default_model(text=False, image=True, audio=False)
    assert "clip" in catalog.default_model(text=True, image=True, audio=False)


def test_the_command_line(folder, model, tmp_path, capsys):
    image, audio, output = tmp_path / "猫.png", tmp_path / "猫.wav", tmp_path / "heads.npz"
    tiny.photo().save(image)
    audio.write_bytes(tiny.wav(*tiny.sound()))
    main(["figure", "--image", str(image), "--model", str(folder("vit")), "-o", str(output)])
    saved = np.load(output)
    weights = model("vit").trace(image=image).attention("encoder")
    assert any(np.array_equal(saved[name], weights) for name in saved.files)
    capsys.readouterr()
    main(["decode", "--audio", str(audio), "--model", str(folder("whisper")), "--json"])
    expected = model("whisper").decode(audio=audio).beams[0].ids
    assert json.loads(capsys.readouterr().out)["beams"][0]["ids"] == expected
    assert main(["figure", "--image", str(audio), "-o", str(output)]) == 2
    assert "not an image" in capsys.readouterr().err
