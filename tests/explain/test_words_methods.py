"""Attribution scores against references that use transformers and plain autograd alone."""

import copy
import threading
from functools import cache

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.nn import functional

import viz_transformer as vt
from tests.models import tiny, tiny_media
from viz_transformer.explain.attribution import lrp
from viz_transformer.explain.attribution.gradient_copy import frozen_copy
from viz_transformer.explain.attribution.methods import METHODS

TEXT = "the cat sat on the mat"
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
AGREE = "My sister said the show was awful, and I agree."


@cache
def built(family, head=None, **changes):
    """Our model, and a copy of its network that we never touched."""
    network, tokenizer = tiny.build(family, head, **changes)
    return vt.wrap(copy.deepcopy(network), tokenizer), network


def log_odds(logits, option):
    log_p = logits.double().log_softmax(-1)[..., option]
    return log_p - (-log_p.exp()).log1p()


def input_times_gradient(network, ids, value, share=1.0, moving=slice(None)):
    embeddings = network.get_input_embeddings()(ids).detach()
    point = embeddings.clone()
    point[:, moving] *= share
    (gradient,) = torch.autograd.grad(value(point.requires_grad_()).sum(), point)
    return (gradient * embeddings).sum(-1)[0].numpy()


def close(found, expected):
    assert_allclose(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["bert", "modernbert", "deberta-v2"])
def test_a_class(family):
    model, network = built(family, "SequenceClassification", num_labels=3)
    ids = tiny.ids_of(model.tokenize(TEXT))

    def value(embeddings):
        return log_odds(network(inputs_embeds=embeddings).logits, 2)

    why = model.attribute(TEXT, "gradient_x_input", target="label_2")
    assert (why.outputs, why.inputs) == (["LABEL_2"], model.trace(TEXT).keys("encoder"))
    assert why.scores.dtype == np.float32
    close(why.scores, [input_times_gradient(network, ids, value)])

    with torch.no_grad():
        whole = log_odds(network(ids).logits, 2)
        shorter = [torch.cat([ids[:, :i], ids[:, i + 1 :]], 1) for i in range(1, ids.size(1) - 1)]
        lost = whole - log_odds(network(torch.cat(shorter)).logits, 2)
    close(model.attribute(TEXT, "occlusion", target=2).scores, [[0, *lost, 0]])
    close(why.values, whole)


def test_integrated_gradients_and_their_completeness():
    model, network = built("bert", "SequenceClassification", num_labels=3)
    ids, words = tiny.ids_of(model.tokenize(TEXT)), slice(1, -1)

    def value(embeddings):
        logits = network(inputs_embeds=embeddings).logits
        return logits[:, 0] - logits[:, 1]

    nodes, weights = np.polynomial.legendre.leggauss(50)
    slopes = [input_times_gradient(network, ids, value, (x + 1) / 2, words) for x in nodes]
    why = model.attribute(TEXT, "integrated_gradients", target=0, against=1)
    close(why.scores, [[0, *(weights / 2 @ slopes)[words], 0]])
    with torch.no_grad():
        baseline = network.get_input_embeddings()(ids)
        before = value(baseline)
        baseline[:, words] = 0
        close(why.scores.sum() - why.completeness_error, before - value(baseline))
    assert abs(why.completeness_error[0]) < 1e-3 < abs(why.scores.sum())


@pytest.mark.parametrize("family", ["gpt2", "llama", "bloom", "t5", "bart"])
def test_each_generated_token(family):
    model, network = built(family)
    why = model.attribute(TEXT, "gradient_x_input", max_new_tokens=4)
    source, written = tiny.ids_of(why.tokens), tiny.ids_of(why.written)
    assert (
        model.generator.output_text(written[0].tolist())
        == model.predict([TEXT], max_new_tokens=4).pop()
    )
    assert why.scores.shape == (written.size(1), len(model.tokenize(TEXT)))
    for step, token in enumerate(written[0]):
        if model.task.is_seq2seq:
            start = torch.tensor([[network.config.decoder_start_token_id]])
            ids, more = source, {"decoder_input_ids": torch.cat([start, written[:, :step]], 1)}
        else:
            ids, more = torch.cat([source, written[:, :step]], 1), {}

        def value(embeddings, more=more, token=token):
            return log_odds(network(inputs_embeds=embeddings, **more).logits[:, -1], token)

        close(why.scores[step], input_times_gradient(network, ids, value)[: source.size(1)])


def test_a_span_is_its_start_and_its_end_together():
    model, network = built("bert", "QuestionAnswering")
    why = model.attribute("the cat", "occlusion", pair=TEXT, target="on the", against="sat")
    tokens = why.tokens

    @torch.no_grad()
    def difference(without):
        kept = [i for i in range(len(tokens)) if i != without]
        types = torch.tensor([[tokens[i].type_id for i in kept]])
        found = network(tiny.ids_of([tokens[i] for i in kept]), token_type_ids=types)
        starts, ends, at = found.start_logits[0], found.end_logits[0], kept.index
        return starts[at(7)] + ends[at(8)] - starts[at(6)] - ends[at(6)]

    assert (why.outputs, why.against) == (["on the"], ["sat"])
    close(why.scores[0, [2, 5, 9]], [difference(None) - difference(i) for i in (2, 5, 9)])
    own = model.attribute("the cat", "attnlrp", pair=TEXT)
    best = model.trace("the cat", pair=TEXT).answer.outcomes[0]
    assert (own.outputs, own.probabilities[0]) == (
        [best.text],
        pytest.approx(best.probability, 1e-4),
    )


def test_a_mask_keeps_its_place_when_a_word_before_it_goes():
    model, network = built("bert")
    why = model.attribute("the cat [MASK] on the [MASK]", "occlusion")
    assert ", ".join(why.outputs) == model.trace("the cat [MASK] on the [MASK]").answer.text
    why = model.attribute("the cat [MASK] on", "occlusion", target="sat")
    (sat,) = model.processor.tokenizer.convert_tokens_to_ids(["sat"])
    with torch.no_grad():
        whole, shorter = (
            log_odds(network(tiny.ids_of(model.tokenize(text))).logits[0, -3], sat)
            for text in ("the cat [MASK] on", "the [MASK] on")
        )
    close(why.scores[0, 2:4], [whole - shorter, 0])


def test_an_entity_keeps_its_place_too():
    model, text = vt.load("ner-zh", device="cpu"), "鲁迅出生于浙江。"
    why = model.attribute(text, "occlusion")
    assert ", ".join(why.outputs) == model.trace(text).answer.text
    shorter = model.attribute("鲁迅生于浙江。", "attention")
    close(why.scores[:, 2], why.values - shorter.values)
    contrast = model.attribute(text, "attnlrp", target="浙江", against="PER")
    assert (contrast.outputs, contrast.against) == (["浙江 (LOC)"], ["PER"])


@pytest.mark.parametrize("kind", ["regression", "multi_label_classification"])
def test_numbers_and_independent_labels_are_explained_by_their_logits(kind):
    model, network = built("bert", "SequenceClassification", num_labels=4, problem_type=kind)
    ids = tiny.ids_of(model.tokenize(TEXT))
    logits = network(ids).logits[0].detach()
    chosen = range(4) if kind == "regression" else (logits > 0).nonzero()[:, 0].tolist()
    why = model.attribute(TEXT, "gradient_x_input")
    assert why.outputs == [f"LABEL_{i}" for i in chosen]
    assert (why.probabilities is None) == (kind == "regression")
    for row, i in zip(why.scores, chosen, strict=True):
        value = lambda x, i=i: network(inputs_embeds=x).logits[:, i]  # noqa: E731
        close(row, input_times_gradient(network, ids, value))


def test_patches():
    network, processor = tiny_media.build("vit")
    model = vt.wrap(copy.deepcopy(network), processor)
    why = model.attribute(image=tiny_media.photo(), method="gradient_x_input", target=1)
    pixels = model.processor.pixel_values([why.photo]).requires_grad_()
    (gradient,) = torch.autograd.grad(log_odds(network(pixels).logits, 1).sum(), pixels)
    size = network.config.patch_size
    sums = functional.avg_pool2d((gradient * pixels).sum(1), size, divisor_override=1)
    close(why.scores, [[0, *sums.detach().flatten()]])

    occluded = model.attribute(image=tiny_media.photo(), method="occlusion", target=1)
    with torch.no_grad():
        pixels[..., :size, size : 2 * size] = 0
        close(occluded.scores[0, 2], why.values[0] - log_odds(network(pixels).logits, 1))


def test_the_gamma_rule_is_the_formula_term_by_term():
    torch.manual_seed(0)
    layer, x, above = torch.nn.Linear(7, 5).requires_grad_(False), torch.randn(7), torch.randn(5)
    terms = torch.column_stack([layer.weight * x, layer.bias])
    terms = terms * (1 + lrp.GAMMA * (terms.sign() == layer(x).sign()[:, None]))
    expected = (above * layer(x)) @ (terms / terms.sum(1, keepdim=True))
    y = lrp.gamma_rule(functional.linear, layer, x.requires_grad_())
    close(y.detach(), layer(x).detach())
    close(torch.autograd.grad(y, x, above)[0] * x.detach(), expected[:-1])


def relevance(function, *inputs):
    """(what the function gave, what reached its inputs), under the rules."""
    inputs = [each.clone().requires_grad_() for each in inputs]
    with lrp.RelevanceRules():
        output = function(*inputs)
    total = (output * torch.linspace(-1, 2, output.size(-1))).sum()
    gradients = torch.autograd.grad(total, inputs)
    return total.item(), [(x * g).sum().item() for x, g in zip(inputs, gradients, strict=True)]


@pytest.mark.parametrize("family", ["llama", "t5"])
def test_attnlrp_conserves_relevance_through_norms_and_mlps(family):
    """These two have no biases, which would take a share."""
    network = frozen_copy(built(family)[1])
    lrp.relevance_rules(network)
    if family == "llama":
        layer = network.model.layers[0]
        block = torch.nn.Sequential(layer.post_attention_layernorm, layer.mlp)
    else:
        block = network.encoder.block[0].layer[-1]
    x = torch.randn(1, 5, 24, generator=torch.Generator().manual_seed(0))
    for function in (block, lambda x: functional.layer_norm(x, [24]).tanh()):
        total, (reached,) = relevance(function, x)
        assert reached == pytest.approx(total, rel=1e-4)
    total, shares = relevance(lambda a, b: a @ b.mT, x, x.flip(1) + 1)
    assert shares == pytest.approx([total / 2, total / 2], rel=1e-4)


def test_attention_and_rollout_are_rows_of_the_trace(translator):
    trace = translator.trace("我喜欢猫。")
    cross = trace.attention("cross")[-1].mean(0)
    close(translator.attribute("我喜欢猫。", "attention").scores, cross)
    flow = np.eye(cross.shape[1])
    for layer in trace.attention("encoder"):
        flow = (layer.mean(0) + np.eye(len(flow))) / 2 @ flow
    close(translator.attribute("我喜欢猫。", "rollout").scores, cross @ flow)


def test_the_deletion_curve_is_the_probability_on_the_shortened_text():
    model, _ = built("bert", "SequenceClassification", num_labels=3)
    found = model.attribute(TEXT, target=1, compare=True).comparison
    assert found.removed == list(range(7))
    assert list(found.curves) == [*METHODS, "random"]
    for method, scores in found.scores.items():
        gone = np.argsort(-scores[1:-1], kind="stable")[:2]
        rest = " ".join(word for i, word in enumerate(TEXT.split()) if i not in gone)
        outcomes = {each.text: each.probability for each in model.trace(rest).answer.outcomes}
        close(found.curves[method][2], outcomes["LABEL_1"])


def test_a_later_token_is_compared_on_its_own_prefix(translator):
    steps = []
    why = translator.attribute(
        "我喜欢猫。", "attention", output=2, compare=True, progress=lambda *step: steps.append(step)
    )
    close(why.comparison.scores["attnlrp"], translator.attribute("我喜欢猫。", "attnlrp").scores[2])
    assert why.inputs[why.comparison.scores["occlusion"].argmax()] == "猫"
    assert steps == sorted(steps) and steps[-1][0] == steps[-1][1]


def test_a_contrast_is_made_where_the_two_outputs_part(translator):
    whole = translator.attribute("她喜欢猫。", against="She likes dogs.")
    word = translator.attribute("她喜欢猫。", against="dogs", output=2)
    assert (whole.outputs, whole.against) == (word.outputs, word.against) == (["cats"], ["dogs"])
    assert whole.inputs[whole.scores.argmax()] == "猫"


@pytest.mark.parametrize("change", ["int8", "int8 activations", "pruned"])
def test_smaller_models(change, translator, tmp_path):
    if change == "pruned":
        model = vt.prune(translator, [("encoder", 0, 1), ("cross", 3, 0)], tmp_path)
    else:
        model = vt.quantise(translator, tmp_path, activations=change != "int8")
    for method in ("attnlrp", "occlusion", "attention"):
        why = model.attribute("我喜欢猫。", method)
        assert why.inputs[why.scores[why.outputs.index("cats"), :-1].argmax()] == "猫"
    close(why.scores.sum(1), 1)


def test_other_users_of_the_model_notice_nothing():
    model, _ = built("llama")
    alone, seen = model.attribute(TEXT, "gradient_x_input", max_new_tokens=2), []

    def meanwhile(point, tensor):
        if point[1:] == (0, "heads") and tensor.requires_grad:
            other = threading.Thread(
                target=lambda: seen.append(
                    model.attribute(TEXT, "gradient_x_input", max_new_tokens=2)
                )
            )
            other.start()
            other.join()
        return tensor

    with torch.inference_mode(), vt.nn.using_hooks(meanwhile):
        model.attribute(TEXT, "attnlrp", max_new_tokens=2)
    close(seen[0].scores, alone.scores)
    assert all(p.grad is None and p.requires_grad for p in model.network.parameters())


@pytest.mark.parametrize(("family", "text"), [("gpt2", "a"), ("gpt2", "猫🐈 <b>"), ("bert", "a")])
def test_every_method_is_finite_on_odd_input(family, text):
    model, _ = built(family, "QuestionAnswering" if family == "bert" else None)
    options = {"pair": "cat"} if family == "bert" else {"max_new_tokens": 1}
    found = model.attribute(text, compare=True, **options).comparison
    assert all(np.isfinite(x).all() for x in (*found.scores.values(), *found.curves.values()))


@pytest.mark.parametrize(
    ("head", "options", "field", "cause"),
    [
        ("SequenceClassification", {"method": "shap"}, "method", "no method “shap”"),
        ("SequenceClassification", {"compare": ["shap"]}, "compare", "no method"),
        ("SequenceClassification", {"target": "happy"}, "target", "LABEL_0, LABEL_1"),
        ("SequenceClassification", {"target": 1, "against": 1}, "against", "the same"),
        ("SequenceClassification", {"output": 1}, "output", "0 to 0"),
        ("QuestionAnswering", {"pair": "the mat", "target": "cat"}, "target", "does not occur"),
        (None, {}, "text", "[MASK]"),
        (None, {"text": "the [MASK]", "target": "cat sat"}, "target", "single token"),
    ],
)
def test_mistakes_are_named(head, options, field, cause):
    with pytest.raises(vt.InputError) as raised:
        built("bert", head)[0].attribute(**{"text": TEXT} | options)
    assert (raised.value.field, cause in str(raised.value)) == (field, True)


def test_agree_decides(hub_model):
    why = hub_model(SST2).attribute(AGREE)
    assert (why.outputs, why.inputs[why.scores.argmax()]) == (["POSITIVE"], "agree")
