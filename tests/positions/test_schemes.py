"""The numbers behind the pictures, against transformers and against the models' own runs."""

import math

import numpy as np
import pytest
import torch
import transformers
from transformers.models.bloom.modeling_bloom import build_alibi_tensor
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding, apply_rotary_pos_emb

import viz_transformer as vt
from tests.models import tiny
from tests.positions.small import TEXT, own
from viz_transformer.models.experiments import positions
from viz_transformer.models.experiments.model_positions import scheme_of
from viz_transformer.nn.positions import alibi_bias, rotate


@pytest.mark.parametrize("width", [1, 7, 64])
def test_sinusoidal_follows_the_papers_formula(width):
    expected = [
        [(math.cos if d % 2 else math.sin)(pos / 500 ** (d // 2 * 2 / width)) for d in range(width)]
        for pos in range(40)
    ]
    np.testing.assert_allclose(
        positions.sinusoidal_scheme(40, width, 500).table, expected, atol=1e-5
    )


@pytest.mark.parametrize(("width", "base", "start"), [(2, 1e4, 0), (64, 1e4, 0), (16, 5e5, 37)])
def test_rotary_matches_llama(width, base, start):
    rope = {"rope_type": "default", "rope_theta": base}
    config = transformers.LlamaConfig(head_dim=width, rope_parameters=rope)
    q = torch.randn(2, 3, 20, width, generator=torch.Generator().manual_seed(0))
    cos, sin = LlamaRotaryEmbedding(config)(q, torch.arange(start, start + 20)[None])
    expected, _ = apply_rotary_pos_emb(q, q, cos, sin)
    torch.testing.assert_close(rotate(q, start, base), expected, atol=1e-4, rtol=0)
    table = torch.cat([cos[0, :, : width // 2], sin[0, :, : width // 2]], dim=1)
    drawn = positions.rotary_scheme(start + 20, width, base).table[start:]
    np.testing.assert_allclose(drawn, table, atol=1e-5)


@pytest.mark.parametrize("heads", [1, 2, 6, 8, 12, 32])
def test_alibi_matches_bloom(heads):
    """BLOOM adds slope × key position. Each row differs by a constant, which softmax drops."""
    theirs = build_alibi_tensor(torch.ones(1, 9), heads, torch.float32)
    expected = (theirs - theirs.transpose(1, 2)).tril()
    torch.testing.assert_close(alibi_bias(heads, 9, 9)[0].tril(), expected)
    scheme = positions.alibi_scheme(20, heads).first(9)
    drawn = [scheme.matrix(head) for head in range(heads)]
    np.testing.assert_allclose(drawn, alibi_bias(heads, 9, 9)[0])


@pytest.mark.parametrize("make", [positions.sinusoidal_scheme, positions.rotary_scheme])
def test_similarity_depends_on_the_offset_alone(make):
    by_offset = np.cos(np.arange(30)[:, None] / 1e4 ** (np.arange(8) / 8)).mean(axis=1)
    offsets = abs(np.arange(30)[:, None] - np.arange(30))
    np.testing.assert_allclose(make(30, 16).similarity(), by_offset[offsets], atol=1e-5)


@pytest.mark.parametrize("kind", ["sinusoidal", "learned", "alibi"])
def test_our_models_scheme_is_the_one_that_runs(kind):
    model = own(positions=kind)
    trace = model.trace(TEXT, target="a", capture=True)
    scheme = scheme_of(model).first(len(trace.keys("encoder")))
    assert scheme.kind == kind
    if kind == "alibi":
        np.testing.assert_array_equal(scheme.matrix(1), trace.internals["encoder", 0, "bias"][1])
    else:
        np.testing.assert_array_equal(scheme.table, trace.internals["encoder", None, "positions"])


@pytest.mark.parametrize(
    ("family", "kind", "module", "first_row"),
    [
        ("bert", "learned", "bert.embeddings.position_embeddings", 0),
        ("roberta", "learned", "roberta.embeddings.position_embeddings", 2),
        ("gpt2", "learned", "transformer.wpe", 0),
        ("bart", "learned", "model.encoder.embed_positions", 2),
        ("marian", "sinusoidal", "model.encoder.embed_positions", 0),
    ],
)
def test_a_table_starts_at_the_row_that_the_family_uses(family, kind, module, first_row, tmp_path):
    network, tokenizer = tiny.build(family, folder=tmp_path)
    scheme = scheme_of(vt.load(network, tokenizer))
    assert scheme.kind == kind
    table = network.get_submodule(module).weight.detach()
    np.testing.assert_array_equal(scheme.table, table[first_row:])


def test_t5s_bias_is_the_one_added_to_its_scores():
    model = vt.load(*tiny.build("t5"))
    added = model.trace(tiny.TEXT, target="the", capture="bias").internals["encoder", 1, "bias"]
    scheme = scheme_of(model).first(added.shape[-1])
    np.testing.assert_array_equal([scheme.matrix(head) for head in range(len(added))], added)
    middle = scheme.length - 1
    assert scheme.buckets[middle - 2 : middle + 3].tolist() == [2, 1, 0, 17, 18]


def test_llamas_rotation_has_its_own_base():
    rope = {"rope_type": "default", "rope_theta": 50.0}
    scheme = scheme_of(vt.load(*tiny.build("llama", rope_parameters=rope)))
    np.testing.assert_allclose(scheme.table, positions.rotary_scheme(64, 6, 50).table, atol=1e-5)


def test_no_scheme_is_made_up():
    assert scheme_of(own(positions="none")) is None
    relative = tiny.build("deberta-v2", position_biased_input=False, relative_attention=True)
    assert scheme_of(vt.load(*relative)) is None
