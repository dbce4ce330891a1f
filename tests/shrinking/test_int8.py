import json

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

import viz_transformer as vt
from tests.models import tiny
from tests.shrinking.small import EXAMPLES, random_model, saved
from viz_transformer.models.smaller import prune, quantise
from viz_transformer.nn import int8
from viz_transformer.training.loop import Trainer
from viz_transformer.training.settings import Settings
from viz_transformer.training.shrinking import measuring
from viz_transformer.training.splitting import hold_out


def rounded(array):
    scales = np.abs(array).max(-1, keepdims=True) / np.float32(127)
    return np.round(array / scales) * scales.astype(np.float64)


@pytest.mark.parametrize("has_instructions", [True, False])
@pytest.mark.parametrize("shape", [(1, 3, 2), (5, 40, 17), (33, 256, 64)])
def test_a_layer_multiplies_rounded_inputs_by_rounded_weights(shape, has_instructions, monkeypatch):
    if not has_instructions:
        monkeypatch.setattr(int8, "has_int8_instructions", lambda: False)
    torch.manual_seed(0)
    rows, inputs, outputs = shape
    layer, x = torch.nn.Linear(inputs, outputs), torch.randn(rows, inputs)
    expected = rounded(x.numpy()) @ rounded(layer.weight.detach().numpy()).T
    with torch.no_grad():
        got = int8.Int8Linear(layer.weight, layer.bias)(x[None])[0] - layer.bias
    np.testing.assert_allclose(got, expected, atol=1e-5)


def test_a_huge_input_does_not_wipe_out_the_others():
    torch.manual_seed(0)
    weight, x = torch.randn(8, 64), torch.randn(3, 64)
    weight[:, 5], x[1, 5], x[2] = 0, 1000, 0
    error = int8.Int8Linear(weight)(x) - x @ weight.T
    assert error.abs().max() < 0.5 and not error[2].any()


@pytest.mark.parametrize("architecture", EXAMPLES)
def test_our_models_stay_close_and_are_stored_as_integers(architecture, tmp_path):
    model = random_model(architecture, d_model=64, d_ff=128)
    before = model.trace("12345").attention(next(iter(model.info.stacks)))
    small = quantise(model, tmp_path / "int8")
    moved = measuring.attention_moved(model, small, [measuring.Prompt("12345")])
    assert all(np.min(shares) > 0 and np.max(shares) < 0.03 for shares in moved.values())
    stored = safetensors.torch.load_file(tmp_path / "int8" / "model.safetensors")
    assert {t.dtype for t in stored.values() if t.dim() == 2 and t.size(1) > 1} == {torch.int8}
    assert small.info.nbytes < 0.3 * model.info.nbytes
    assert measuring.parameters_of(small) == measuring.parameters_of(model)
    assert "int8" in str(small.trace("123").notes[0])
    np.testing.assert_array_equal(model.trace("12345").attention(next(iter(moved))), before)


def test_attention_moved_is_half_the_change_of_a_row(tmp_path):
    first, second = random_model("classifier"), random_model("classifier", positions="none")
    a, b = (model.trace("123").attention("encoder")[1, 2] for model in (first, second))
    moved = measuring.attention_moved(first, second, [measuring.Prompt("123")] * 2)
    assert moved["encoder"][1][2] == pytest.approx(1 - np.minimum(a, b).sum(-1).mean(), abs=1e-6)


def test_a_pruned_translator_in_int8_still_translates(translator, tmp_path):
    small = quantise(prune(translator, [("decoder", 0, 1)], tmp_path / "pruned"), tmp_path / "int8")
    assert small.info.removed == (("decoder", 0, 1),)
    assert small.predict(["我喜欢猫。"] * 3) == ["I like cats."] * 3
    assert small.decode("我喜欢猫。").beams[0].text == "I like cats."


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_hugging_face_families_open_from_their_folder(family, tmp_path):
    model = vt.load(saved(tmp_path / "float", family), device="cpu")
    small = quantise(model, tmp_path / "int8")
    assert (small.info.task, small.info.stacks) == (model.info.task, model.info.stacks)
    assert small.info.nbytes < model.info.nbytes
    assert small.network.get_output_embeddings().weight.dtype == torch.float32
    assert measuring.parameters_of(small) == measuring.parameters_of(model)
    moved = measuring.attention_moved(model, small, [measuring.Prompt(tiny.TEXT)])
    assert all(0 < np.mean(shares) < 0.1 for shares in moved.values())
    with pytest.raises(ValueError, match="model_type"):  # and not: integers read as weights
        transformers.AutoConfig.from_pretrained(tmp_path / "int8")


def test_int8_is_the_last_step(tmp_path):
    small = quantise(random_model(), tmp_path / "int8")
    data, settings = hold_out(EXAMPLES["encoder_decoder"]), Settings(str(tmp_path / "int8"))
    with pytest.raises(vt.InputError, match="cannot learn"):
        Trainer(data, settings)
    with pytest.raises(vt.InputError, match="already in int8"):
        quantise(small, tmp_path / "again")
    with pytest.raises(vt.InputError, match="already in int8"):
        prune(small, [("cross", 0, 0)], tmp_path / "again")


def test_changed_integers_are_noticed(tmp_path):
    quantise(vt.load(saved(tmp_path / "float", "bert")), tmp_path / "int8")
    assert json.loads((tmp_path / "int8" / "config.json").read_bytes())["format_version"] == 2
    file = tmp_path / "int8" / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(vt.InputError, match="checksum"):
        vt.load(tmp_path / "int8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("openai-community/gpt2", "When Mary and John went to the store, John gave a drink to"),
        ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "Not good at all."),
        ("google-t5/t5-small", "translate English to German: I have read the book."),
    ],
)
def test_real_models_keep_their_answer(hub_model, name, text, tmp_path):
    model = hub_model(name)
    assert (
        quantise(model, tmp_path / "int8").trace(text).answer.text == model.trace(text).answer.text
    )
