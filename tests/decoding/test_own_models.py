import math

import pytest
import torch

import viz_transformer as vt
from viz_transformer.models.native.vocabulary import START

TEXTS = ["abc", "h", "gfedcba abc", "bad", "a cab had a bag", "fed"]
WRITERS = ["encoder_decoder", "language_model"]


def uncached_log_ps(model, text, ids):
    """One forward pass over the whole output, with no cache and no search."""
    source = list(model.prompt_ids(text))
    with torch.no_grad():
        if model.info.task == "translation":
            logits = model.network(torch.tensor([source]), torch.tensor([[START, *ids[:-1]]]))
        else:
            logits = model.network(torch.tensor([source + ids[:-1]]))[:, len(source) - 1 :]
    return logits[0].log_softmax(-1)[range(len(ids)), ids].tolist()


@pytest.mark.parametrize("architecture", WRITERS)
@pytest.mark.parametrize("positions", ["sinusoidal", "learned", "rotary", "alibi"])
def test_every_node_has_the_probability_of_an_uncached_pass(tiny, architecture, positions):
    model = tiny(architecture, positions=positions)
    result = model.decode("bad cab", beams=3, max_new_tokens=8, seed=1)
    assert len(result.tree) > 10
    for ids, node in result.tree.nodes().items():
        expected = uncached_log_ps(model, "bad cab", list(ids))
        assert node.log_ps == pytest.approx(expected, abs=1e-4)
        assert node.log_prob == pytest.approx(sum(expected), abs=1e-4)


@pytest.mark.parametrize("architecture", WRITERS)
@pytest.mark.parametrize("beams", [1, 4])
def test_predict_equals_decode_whatever_the_batch(tiny, architecture, beams):
    model = tiny(architecture)
    alone = [model.decode(text, beams=beams).beams[0].text for text in TEXTS]
    assert len(set(alone)) > 2
    assert model.predict(TEXTS, beams=beams) == alone
    assert model.predict(TEXTS[::-1] * 30, beams=beams) == alone[::-1] * 30
    assert model.predict([], beams=beams) == []


def test_a_wide_network_decodes_the_same_through_the_fast_products(tiny):
    model = tiny(d_model=256, d_ff=1024)
    for beam in model.decode("bad cab", max_new_tokens=5).beams:
        assert beam.log_prob == pytest.approx(
            sum(uncached_log_ps(model, "bad cab", beam.ids)), 1e-4
        )


@pytest.mark.parametrize(
    ("prompt", "prefix", "begins"),
    [("a", "bad", " bad"), ("a ", "bad", "bad"), ("a", " bad", " bad"), ("a", "猫", "<unk>")],
)
def test_a_prefix_after_a_prompt_starts_a_new_word(tiny, prompt, prefix, begins):
    assert tiny("language_model").decode(prompt, prefix=prefix).greedy.text.startswith(begins)


def test_trace_translates_as_greedy_does(tiny):
    model = tiny()
    for text in TEXTS:
        predicted = model.trace(text).stack("cross").predicted
        assert [token.id for token in predicted] == model.decode(text).greedy.ids


def test_trace_of_a_hypothesis_gives_its_probabilities(tiny):
    model = tiny()
    for beam in model.decode("bad cab").beams:
        outcomes = model.trace("bad cab", target=beam.ids).answer.outcomes
        assert [each.probability for each in outcomes] == pytest.approx(
            beam.probabilities, abs=1e-5
        )
        assert math.log(math.prod(beam.probabilities)) == pytest.approx(beam.log_prob)


def test_ablated_heads_are_off_while_the_translation_is_written(tiny):
    model = tiny()
    blind = [("cross", layer, head) for layer in range(2) for head in range(4)]
    texts = ["abc", "fed", "hag"]
    assert len({model.trace(text).answer.text for text in texts}) > 1
    assert len({model.trace(text, ablate=blind).answer.text for text in texts}) == 1


def test_a_model_with_nan_weights_says_so(tiny):
    model = tiny()
    model.network.embedding.weight.data[6] = math.nan
    with pytest.raises(vt.InputError, match="NaN"):
        model.decode("abc")
