import json
import subprocess
import sys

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
from viz_transformer.training.shrinking import benchmark
from viz_transformer.training.splitting import hold_out


def rounded(array):
    scales = np.abs(array).max(-1, keepdims=True) / np.float32(127.5)
    return np.round(array * (1 / scales)).clip(-128, 127) * scales.astype(np.float64)


@pytest.mark.parametrize("activations", [False, True])
@pytest.mark.parametrize("shape", [(1, 3, 2), (5, 40, 17), (33, 256, 64)])
def test_a_layer_computes_what_numpy_does_with_rounded_numbers(shape, activations):
    torch.manual_seed(0)
    rows, inputs, outputs = shape
    layer, x = torch.nn.Linear(inputs, outputs), torch.randn(rows, inputs)
    read = rounded(x.numpy()) if activations else x.numpy()
    expected = read @ rounded(layer.weight.detach().numpy()).T
    with torch.no_grad():
        got = int8.Int8Linear(layer.weight, layer.bias, activations)(x[None])[0] - layer.bias
    np.testing.assert_allclose(got, expected, atol=1e-5)


def test_a_table_gives_its_rounded_rows_and_zeros_stay_zeros():
    torch.manual_seed(0)
    weight, ids = torch.randn(9, 16), torch.tensor([[3, 0], [8, 3]])
    expected = rounded(weight.numpy())
    weight[0] = expected[0] = 0
    table = int8.Int8Embedding(weight, activations=True)
    np.testing.assert_allclose(table(ids), expected[ids], atol=1e-6)
    assert not table.scores(weight[:1]).any()


@pytest.mark.parametrize("activations", [False, True])
def test_the_folder_opens_as_the_model_that_was_rounded(activations, tmp_path):
    model = random_model()
    small = quantise(model, tmp_path / "int8", activations)
    int8.quantise_weights(model.network, model.network.embedding, activations)
    assert int8.quantises_activations(small.network) == activations
    ids = torch.tensor([[5, 6, 7]])
    assert torch.equal(small.network(ids, ids), model.network(ids, ids))


def test_torchao_is_imported_late_and_quietly_and_changes_no_setting(tmp_path):
    program = """
import logging, sys, viz_transformer as vt
from viz_transformer.models.smaller import quantise
model = vt.load("intent-zh")
model.trace("你好")
assert "torchao" not in sys.modules
from torch._inductor import config
quantise(model, sys.argv[1], activations=True).trace("你好")
assert not config.coordinate_descent_tuning
import transformers.modeling_utils
logging.getLogger("torchao").warning("anything else")
"""
    command = [sys.executable, "-X", "utf8", "-c", program, tmp_path / "int8"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (0, "anything else")


@pytest.mark.parametrize("architecture", EXAMPLES)
def test_our_models_stay_close_and_are_stored_as_integers(architecture, tmp_path):
    model = random_model(architecture, d_model=64, d_ff=128)
    before = model.trace("12345").attention(next(iter(model.info.stacks)))
    small = quantise(model, tmp_path / "int8")
    moved = benchmark.attention_shift(model, small, [benchmark.Prompt("12345")])
    assert all(np.min(shares) > 0 and np.max(shares) < 0.03 for shares in moved.values())
    stored = safetensors.torch.load_file(tmp_path / "int8" / "model.safetensors")
    assert {t.dtype for t in stored.values() if t.dim() == 2 and t.size(1) > 1} == {torch.int8}
    assert small.info.nbytes < 0.3 * model.info.nbytes
    assert benchmark.parameter_count(small) == benchmark.parameter_count(model)
    assert "int8" in str(small.trace("123").notes[0])
    np.testing.assert_array_equal(model.trace("12345").attention(next(iter(moved))), before)


def test_attention_moved_is_half_the_change_of_a_row(tmp_path):
    first, second = random_model("classifier"), random_model("classifier", positions="none")
    a, b = (model.trace("123").attention("encoder")[1, 2] for model in (first, second))
    moved = benchmark.attention_shift(first, second, [benchmark.Prompt("123")] * 2)
    assert moved["encoder"][1][2] == pytest.approx(1 - np.minimum(a, b).sum(-1).mean(), abs=1e-6)


def test_a_pruned_translator_in_int8_still_translates(translator, tmp_path):
    small = quantise(prune(translator, [("decoder", 0, 1)], tmp_path / "pruned"), tmp_path / "int8")
    assert small.info.removed == (("decoder", 0, 1),)
    assert small.predict(["我喜欢猫。"] * 3) == ["I like cats."] * 3
    assert small.decode("我喜欢猫。").beams[0].text == "I like cats."


@pytest.mark.parametrize("activations", [False, True])
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_hugging_face_families_open_from_their_folder(family, activations, tmp_path):
    model = vt.load(saved(tmp_path / "float", family), device="cpu")
    small = quantise(model, tmp_path / "int8", activations)
    assert int8.quantises_activations(small.network) == activations
    assert (small.info.task, small.info.stacks) == (model.info.task, model.info.stacks)
    assert small.info.nbytes < model.info.nbytes
    assert small.network.get_output_embeddings().weight.dtype == torch.float32
    assert benchmark.parameter_count(small) == benchmark.parameter_count(model)
    moved = benchmark.attention_shift(model, small, [benchmark.Prompt(tiny.TEXT)])
    assert all(0 < np.mean(shares) < 0.1 for shares in moved.values())
    with pytest.raises(ValueError, match="model_type"):  # and not: integers read as weights
        transformers.AutoConfig.from_pretrained(tmp_path / "int8")


def test_int8_is_the_last_step(tmp_path):
    small = quantise(random_model(), tmp_path / "int8")
    data, settings = hold_out(EXAMPLES["encoder_decoder"]), Settings(str(tmp_path / "int8"))
    with pytest.raises(vt.InputError, match="cannot be trained"):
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
