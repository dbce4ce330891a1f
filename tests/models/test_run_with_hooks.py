"""`model.run_with_hooks`, against the networks themselves and against `trace`."""

import re
from pathlib import Path

import pytest
import torch

import viz_transformer as vt
from tests.models import tiny
from tests.refusals import refused
from viz_transformer.models.smaller import quantise
from viz_transformer.nn.hooks import NAMES

TEXT = "the cat sat on the mat"
MANUAL = (Path(__file__).parents[2] / "docs" / "hooks.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize(("family", "head"), [("gpt2", None), ("bert", "SequenceClassification")])
def test_the_gradient_at_the_embeddings_is_transformers_own(family, head, frozen):
    network, tokenizer = tiny.build(family, head)
    model, kept = vt.wrap(network.requires_grad_(not frozen), tokenizer), []
    logits = model.run_with_hooks(TEXT, [("embeddings", lambda _, x: kept.append(x))])
    ids = tokenizer(TEXT, return_tensors="pt").input_ids
    vectors = network.get_input_embeddings()(ids).detach().requires_grad_()
    expected = network(inputs_embeds=vectors).logits.flatten(0, -2)[-1]
    torch.testing.assert_close(logits[0, 0], expected)
    ours, theirs = (
        torch.autograd.grad(logits[0, 0, 1], kept),
        torch.autograd.grad(expected[1], vectors),
    )
    torch.testing.assert_close(ours, theirs)


def test_a_trace_is_run_again_with_its_target_and_each_copy_can_differ(translator):
    def ablate_in_row_1(point, heads):
        return heads * torch.tensor([[1, 1, 1, 1], [1, 0, 1, 1]])[..., None, None]

    options = {"target": "I love dogs.", "capture": "logits"}
    traces = [translator.trace("我喜欢猫。", ablate=a, **options) for a in ([], [("cross", 1, 1)])]
    logits = translator.run_with_hooks(traces[0], [(("cross", 1, "heads"), ablate_in_row_1)], 2)
    for row, trace in zip(logits, traces, strict=True):
        expected = torch.tensor(trace.internals["decoder", None, "logits"])
        torch.testing.assert_close(row, expected, atol=1e-4, rtol=0)
    assert logits.requires_grad
    with torch.no_grad():
        assert not translator.run_with_hooks(traces[0], [("q", lambda *_: None)]).requires_grad


def test_a_hook_on_the_logits_gets_every_position():
    network, tokenizer = tiny.build("llama")
    kept = {}
    last = vt.wrap(network, tokenizer).run_with_hooks(TEXT, [("logits", kept.setdefault)])
    expected = network(**tokenizer(TEXT, return_tensors="pt")).logits
    torch.testing.assert_close(kept["decoder", None, "logits"], expected)
    torch.testing.assert_close(last, expected[:, -1:])


@pytest.mark.parametrize(
    ("arguments", "key"),
    [
        ([[("mlp", print)]], "errors.no_such_point"),
        ([[(("encoder", 9, "q"), print)]], "hub.point_not_reached"),
        ([[("feed_forward_gate", print)]], "hub.point_not_reached"),
        ([[print]], "hub.not_hooks"),
        ([print], "hub.not_hooks"),
        ([{"q": print}], "hub.not_hooks"),
        ([[("q", None)]], "hub.not_hooks"),
        ([[("q", lambda point, q: q.detach().numpy())]], "hub.not_hooks"),
        ([[], 0], "hub.bad_copies"),
    ],
)
def test_mistakes_are_named(translator, arguments, key):
    assert refused(translator.run_with_hooks, "你好。", *arguments).message.key == key


def test_a_model_that_gives_only_weights_runs_without_hooks_alone():
    model = vt.wrap(*tiny.build("bloom"))
    assert model.run_with_hooks(TEXT).shape[:2] == (1, 1)
    assert refused(model.run_with_hooks, TEXT, [("q", print)]).message.key == "hub.cannot_change"


@pytest.mark.parametrize("activations", [False, True])
def test_the_gradient_of_a_quantised_model_is_near_the_originals(activations, tmp_path):
    def gradient(model):
        kept = []
        logits = model.run_with_hooks(TEXT, [("input", lambda _, x: kept.append(x))])
        return torch.autograd.grad(logits[0, 0, 0], kept)[0].flatten()

    model = vt.wrap(*tiny.build("gpt2"))
    quantised = quantise(model, tmp_path / "int8", activations)
    assert torch.cosine_similarity(gradient(model), gradient(quantised), 0) > 0.99


def test_copies_are_refused_where_there_are_no_batches():
    model = vt.wrap(*tiny.build("gpt2", "SequenceClassification"))
    assert refused(model.run_with_hooks, TEXT, [], 2).message.key == "hub.no_batches"


def test_the_manual_lists_every_point_and_its_examples_run():
    assert all(f"`{name}`" in MANUAL for name in NAMES)
    found = {}
    for code in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
        exec(code, found)
    torch.testing.assert_close(found["patched"], found["clean_logits"])
    assert found["gradient"].abs().sum() > 0
