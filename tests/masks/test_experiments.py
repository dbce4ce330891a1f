"""Changed masks, against real padded batches and against the models' ordinary runs."""

import numpy as np
import pytest
import torch

import viz_transformer as vt
from tests.models import tiny
from tests.positions.small import TEXT, own
from viz_transformer.decoding import stepper
from viz_transformer.models import fast_linear
from viz_transformer.models.experiments import rerun
from viz_transformer.models.experiments.masking import (
    Repainting,
    compare_edit,
    padded_output,
    padding_hook,
)
from viz_transformer.models.experiments.rerun import (
    final_hidden_states,
    padded,
    source_and_target,
    trace_with_answer,
)
from viz_transformer.nn.masks import window_mask
from viz_transformer.ui.pages.masks.batch import Sentence, in_batch


def model_and_text(family, folder):
    if family in tiny.FAMILIES:
        return vt.load(*tiny.build(family, folder=folder)), tiny.TEXT
    return own(family), TEXT


def padded_inputs(model, rows):
    ids = [[token.id for token in row] for row in rows]
    return {
        "input_ids": stepper.padded(ids, model.processor.pad_id, model.device),
        "attention_mask": stepper.padded([[1] * len(row) for row in rows], 0, model.device),
    }


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2", "llama", "t5", "bart"])
def test_a_row_of_the_batch_is_what_transformers_computes_for_it(family):
    model = vt.load(*tiny.build(family))
    reference, translates = tiny.build(family)[0], model.info.task == "translation"
    texts = ("the cat", tiny.TEXT)
    traces = [model.trace(text, target=text if translates else None) for text in texts]
    sources, targets = zip(*map(source_and_target, traces), strict=True)
    inputs = padded_inputs(model, sources)
    if translates:
        inputs |= {
            f"decoder_{name}": value for name, value in padded_inputs(model, targets).items()
        }
    with torch.no_grad():
        output = reference(**inputs, output_attentions=True)
    row = in_batch(model, Sentence.of(traces[0]), (len(sources[1]), len(targets[1])), "combined")
    for stack in row.stacks:
        layers = output[f"{stack}_attentions" if translates else "attentions"]
        np.testing.assert_allclose(row.attention(stack), torch.stack(layers)[:, 0], atol=1e-5)


@pytest.mark.parametrize("family", ["encoder_decoder", "classifier", "tagger", "bert", "t5"])
def test_padding_matters_only_without_its_mask(family, tmp_path):
    model, text = model_and_text(family, tmp_path)
    tokens = model.tokenize(text)
    plain = padded_output(model, tokens, 0, True)

    def drifts(masked):
        return [abs(padded_output(model, tokens, n, masked) - plain).max() for n in (0, 2, 9)]

    assert max(drifts(masked=True)) < 1e-4
    none, few, many = drifts(masked=False)
    assert none == 0 and min(few, many) > 1e-2 and few != many
    usual = model.trace(text).answer
    answer = trace_with_answer(model, tokens, [padding_hook(len(tokens), True)], 9).answer
    if usual:  # a translator may write for longer after a longer input
        assert answer.choices[: len(usual.choices)] == usual.choices
        assert family in ("encoder_decoder", "t5") or answer.text == usual.text


def test_no_padding_mask_is_what_transformers_does_without_attention_mask():
    model = vt.load(*tiny.build("bert"))
    tokens = model.tokenize(tiny.TEXT)
    ours = trace_with_answer(model, tokens, [padding_hook(len(tokens), False)], 5)
    with torch.no_grad():
        theirs = tiny.build("bert")[0].bert(tiny.ids_of(padded(model, tokens, len(tokens) + 5)))
    np.testing.assert_allclose(final_hidden_states(ours), theirs.last_hidden_state[0], atol=1e-4)


@pytest.mark.parametrize("family", ["encoder_decoder", "language_model", "gpt2", "qwen2", "t5"])
def test_a_later_token_reaches_back_only_without_the_look_ahead_mask(family, tmp_path):
    model, text = model_and_text(family, tmp_path)
    tokens = model.tokenize(text)
    source = tokens if model.info.task == "translation" else ()
    edited = [*tokens[:4], tokens[2], *tokens[5:]]
    masked, peeking = (compare_edit(model, source, tokens, edited, on) for on in (True, False))
    assert masked.change[:4].max() < 1e-5 < masked.change[4]
    assert masked.before[:4] == pytest.approx(masked.after[:4])
    assert peeking.change[:4].min() > 1e-3


@pytest.mark.parametrize("stack", ["encoder", "decoder", "cross"])
@pytest.mark.parametrize("family", ["encoder_decoder", "t5", "bart"])
def test_a_translator_writes_under_the_mask_that_its_trace_shows(family, stack, tmp_path):
    """It writes row by row from a cache, and is then traced in one pass. Both must agree."""
    model, text = model_and_text(family, tmp_path)
    usual = model.trace(text, target=text).stack(stack).mask[0]
    painted = usual & (np.random.default_rng(0).random(usual.shape) < 0.4)
    painted[1] = False
    steps = []

    def keep_outputs(point, tensor):
        if point == ("decoder", None, "output"):
            steps.append(tensor[0].clone())
        return tensor

    trace = model.trace(text, observers=[Repainting(stack, usual, painted), keep_outputs])
    *written, whole = steps
    assert len(written) > 3
    torch.testing.assert_close(torch.cat(written), whole, atol=1e-4, rtol=1e-4)
    rows, columns = np.minimum(painted.shape, trace.stack(stack).mask.shape[1:])
    weights = trace.attention(stack)[:, :, :rows, :columns]
    assert (trace.stack(stack).mask[:, :rows, :columns] == painted[:rows, :columns]).all()
    assert not weights[:, :, ~painted[:rows, :columns]].any() and np.isfinite(weights).all()


def test_a_painted_window_is_qwens_own_sliding_window():
    layers = {"layer_types": ["full_attention"] * 2}
    model = vt.load(*tiny.build("qwen2", **layers))
    windowed = vt.load(*tiny.build("qwen2", layer_types=["sliding_attention"] * 2))
    usual = model.trace(tiny.TEXT).stack("decoder").mask[0]
    painted = usual & window_mask(len(usual), tiny.WINDOW["sliding_window"] - 1).numpy()
    ours = model.trace(tiny.TEXT, observers=[Repainting("decoder", usual, painted)])
    theirs = windowed.trace(tiny.TEXT)
    np.testing.assert_allclose(ours.attention("decoder"), theirs.attention("decoder"), atol=1e-6)


def test_the_quick_twin_of_a_large_model_gives_its_numbers_and_leaves_it_alone(monkeypatch):
    model = vt.load(*tiny.build("bert"))
    tokens, network = model.tokenize("one two three"), model.network
    exact = padded_output(model, tokens, 3, masked=False)
    monkeypatch.setattr(rerun, "LARGE_MODEL", 0)
    monkeypatch.setattr(fast_linear, "MIN_WEIGHTS", 0)
    assert rerun.with_fast_layers(model).network is not network and model.network is network
    np.testing.assert_allclose(padded_output(model, tokens, 3, masked=False), exact, atol=1e-5)
