"""Hugging Face models, against what transformers itself gives."""

import pytest
import torch

from tests.models import tiny
from tests.steps.reader import Reader
from tests.steps.test_arithmetic import follow_head, same
from viz_transformer.errors import InputError
from viz_transformer.models.loading import wrap
from viz_transformer.ui.pages.steps import experiments
from viz_transformer.ui.router import find_picture

TEXT = "the cat sat on the mat"


def opened(family, head=None, **changes):
    """The page, and an untouched twin of its network."""
    model = wrap(*tiny.build(family, head, **changes))
    return Reader(model, text=TEXT), tiny.build(family, head, **changes)[0]


@torch.no_grad()
def expected_output(reader, network):
    trace = reader.page().trace
    inputs = {"input_ids": tiny.ids_of(trace.stack(trace.stacks[0]).keys)}
    if "cross" in trace.stacks:
        inputs["decoder_input_ids"] = tiny.ids_of(trace.stack("decoder").keys)
    return network(**inputs, output_attentions=True, output_hidden_states=True)


@pytest.mark.parametrize("family", ["bert", "albert", "gpt2", "llama", "qwen2", "t5", "bart"])
def test_attention_hidden_states_and_output_match_transformers(family):
    reader, network = opened(family)
    expected, forward_pass = expected_output(reader, network), reader.page().forward_pass
    for stack in forward_pass.trace.stacks:
        follow_head(reader, stack, 1 / forward_pass.scales[stack, 1], layer=1, head=1)
        weights = expected.get(f"{stack}_attentions") or expected.attentions
        same(reader.numbers(f"{stack}.softmax", layer=1, head=1).weights, weights[1][0, 1])
    side = "decoder" if "decoder" in forward_pass.trace.stacks else "encoder"
    states = expected.get("decoder_hidden_states") or expected.hidden_states
    if family == "albert":  # it has no layout, so one step stands for the rest of the layer
        same(reader.numbers(f"{side}.layer").layer_input, states[0][0])
        same(reader.numbers(f"{side}.layer").layer_output, states[1][0])
    else:
        same(reader.numbers(f"{side}.add").stream, states[0][0])
        same(reader.numbers(f"{side}.output").layer_output, states[1][0])
    same(reader.numbers(f"{side}.output").output, states[-1][0])
    rows = slice(forward_pass.output.rows.start, forward_pass.output.rows.stop)
    probabilities = expected.logits[0, rows].softmax(-1)
    same(
        reader.numbers("probabilities").probabilities, probabilities[:, forward_pass.output.columns]
    )
    same(
        [cell.probability for cell in find_picture(reader.blocks("lens"), "lens").cells[-1]],
        probabilities.max(-1).values,
    )
    reader.sends_every_step()
    reader.sends_every_step(unscaled=1)


@pytest.mark.parametrize(
    ("family", "head", "changes", "last"),
    [
        ("bert", "SequenceClassification", {}, "lens"),
        ("bert", "SequenceClassification", {"problem_type": "regression"}, "logits"),
        ("bert", "SequenceClassification", {"num_labels": 1}, "logits"),
        ("bert", "TokenClassification", {}, "lens"),
        ("bert", "Nothing", {}, "output"),
        ("gpt2", "SequenceClassification", {}, "lens"),
        ("bart", "SequenceClassification", {}, "lens"),
        ("bloom", None, {}, "loss"),
    ],
)
def test_other_heads_get_the_steps_that_they_have(family, head, changes, last):
    reader, _ = opened(family, head, **changes)
    assert reader.sends_every_step()[-1].endswith(f".{last}")


def test_a_question_shows_the_logits_of_start_and_end():
    reader, _ = opened("bert", "QuestionAnswering")
    reader.sends_every_step(pair="the dogs are playing")
    assert reader.numbers("logits", pair="the dogs are playing").logits.shape[1] == 2


def test_the_loss_of_a_masked_text_is_at_its_mask():
    reader, network = opened("bert")
    reader.parameters["text"] = "the [MASK] sat"
    likeliest = expected_output(reader, network).logits[0, 2].softmax(-1).max()
    same(reader.numbers("loss").right, [[likeliest]])


def test_a_family_that_gives_only_weights_cannot_lose_its_scaling():
    reader, _ = opened("bloom")
    assert "decoder.scores" not in reader.sends_every_step()
    with pytest.raises(InputError) as caught:
        reader.page(unscaled=1)
    assert caught.value.field == "unscaled"


@pytest.mark.parametrize(("multiplications", "positions"), [(1e12, 24), (1, 14)])
def test_a_costly_output_layer_shows_the_lens_at_the_last_positions(
    monkeypatch, multiplications, positions
):
    monkeypatch.setattr(experiments, "LENS_MULTIPLICATIONS", multiplications)
    reader = Reader(wrap(*tiny.build("gpt2")), text=" ".join([TEXT] * 4))
    lens = find_picture(reader.blocks("lens"), "lens")
    assert len(lens.cells[-1]) == positions
    assert lens.columns.labels[-1] == "mat"


@pytest.mark.slow
def test_the_real_gpt2_settles_on_its_answer(hub_model):
    text = "When Mary and John went to the store, John gave a drink to"
    reader = Reader(hub_model("openai-community/gpt2"), text=text)
    follow_head(reader, "decoder", 8, layer=9, head=9)
    lens = find_picture(reader.blocks("lens"), "lens").cells
    assert lens[-1][-1].text == "Mary" != lens[1][-1].text
