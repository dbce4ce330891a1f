import json

import numpy as np
import pytest
import torch

import viz_transformer as vt
from tests.shrinking.small import EXAMPLES, random_model
from viz_transformer import nn
from viz_transformer.models.smaller import prune
from viz_transformer.training.batches import batch_logits, collate, encode
from viz_transformer.training.loop import Trainer
from viz_transformer.training.settings import Settings
from viz_transformer.training.shrinking import importance
from viz_transformer.training.splitting import hold_out


def some_heads(model):
    return [(s, layer, h) for s in model.info.stacks for layer, h in ((0, 0), (0, 2), (1, 1))]


def logits(trace):
    return next(array for point, array in trace.internals.items() if point[2] == "logits")


@pytest.mark.parametrize("positions", ["sinusoidal", "rotary", "alibi"])
@pytest.mark.parametrize("architecture", EXAMPLES)
def test_a_pruned_model_is_the_original_with_those_heads_off(architecture, positions, tmp_path):
    model = random_model(architecture, positions=positions)
    heads, target = some_heads(model), "321" if architecture == "encoder_decoder" else None
    pruned = prune(model, heads, tmp_path / "pruned")
    off = model.trace("12345", target=target, ablate=heads, capture=True)
    gone = pruned.trace("12345", target=target, capture=True)
    np.testing.assert_allclose(logits(gone), logits(off), atol=1e-5)
    assert set(gone.removed) == set(heads)
    for stack in off.stacks:
        expected = off.attention(stack).copy()
        expected[0, [0, 2]] = expected[1, 1] = 0
        np.testing.assert_allclose(gone.attention(stack), expected, atol=1e-5)
    # The fused kernel, which runs when nobody watches, agrees too.
    rows = [model.tokenize("12345")], gone.stack("cross").queries if target else ()
    fused = pruned.logits(*rows).detach()
    with nn.using_hooks(lambda point, tensor: tensor):
        torch.testing.assert_close(fused, pruned.logits(*rows).detach(), atol=1e-5, rtol=0)
    each = 4 * 32 * 8 + 3 * 8  # four slices of matrices, and three of biases
    assert model.info.nbytes - pruned.info.nbytes == 4 * each * len(heads)


def test_heads_keep_their_numbers_when_pruned_again_or_switched_off(translator, tmp_path):
    first, second = ("cross", 2, 0), ("cross", 2, 2)
    once = prune(translator, [first], tmp_path / "once")
    twice = prune(once, [second], tmp_path / "twice")
    traces = [
        translator.trace("我喜欢猫。", ablate=[first, second], capture="logits"),
        once.trace("我喜欢猫。", ablate=[second], capture="logits"),
        twice.trace("我喜欢猫。", capture="logits"),
    ]
    for trace in traces[1:]:
        np.testing.assert_allclose(logits(trace), logits(traces[0]), atol=1e-4)
    assert twice.decode("我喜欢猫。").greedy.text == traces[0].answer.text
    # Like the original it is in half precision, and so smaller on disk too.
    assert (tmp_path / "once" / "model.safetensors").stat().st_size < translator.info.nbytes / 2
    assert json.loads((tmp_path / "once" / "config.json").read_bytes())["format_version"] == 2


@pytest.mark.parametrize(
    ("heads", "said"),
    [([("encoder", 0, h) for h in range(4)], "at least one head"), ([("encoder", 0, 4)], "head 4")],
)
def test_impossible_heads_are_refused(heads, said, tmp_path):
    with pytest.raises(vt.InputError, match=said):
        prune(random_model(), heads, tmp_path / "pruned")
    assert not (tmp_path / "pruned").exists()


def test_a_folder_is_never_written_over(tmp_path):
    (tmp_path / "notes.txt").write_text("mine", encoding="utf-8")
    with pytest.raises(vt.InputError, match="never overwritten"):
        prune(random_model(), [("cross", 0, 0)], tmp_path)


@pytest.mark.parametrize("architecture", EXAMPLES)
def test_importance_is_the_slope_of_each_examples_loss(architecture):
    model, examples = random_model(architecture), EXAMPLES[architecture][:3]
    model.network.double()
    place = (next(reversed(model.info.stacks)), 1, 2)

    def loss(row, gate):
        def scale(point, tensor):
            gates = torch.ones(4, 1, 1, dtype=torch.double)
            gates[place[2]] = gate
            return tensor * gates if point == (*place[:2], "heads") else tensor

        with nn.using_hooks(scale), torch.no_grad():
            log_probs = batch_logits(model, collate(model, [row]))[0].log_softmax(-1)
        return -float(log_probs[range(len(row.labels)), row.labels].sum())

    rows = encode(model, examples).rows
    slopes = [(loss(row, 1 + 1e-5) - loss(row, 1 - 1e-5)) / 2e-5 for row in rows]
    found = importance.head_importance(model, examples)
    assert found[place] == pytest.approx(np.abs(slopes).mean(), rel=1e-4)
    assert all(parameter.grad is None for parameter in model.network.parameters())


def test_the_last_head_of_a_layer_is_passed_over():
    found = {("encoder", 0, 0): 1, ("encoder", 0, 1): 2, ("encoder", 1, 0): 4, ("encoder", 1, 1): 3}
    assert importance.least_important(found, 9) == [("encoder", 0, 0), ("encoder", 1, 1)]


@pytest.mark.parametrize("architecture", ["encoder_decoder", "classifier"])
def test_a_pruned_translator_can_be_fine_tuned_and_stays_pruned(architecture, tmp_path):
    model = random_model()
    prune(model, some_heads(model), tmp_path / "pruned")
    settings = Settings(str(tmp_path / "pruned"), steps=40, learning_rate=0.01)
    trainer = Trainer(hold_out(EXAMPLES[architecture]), settings, "cpu")
    assert trainer.advance(5).loss > trainer.advance(35).loss
    tuned = trainer.learner.model()
    assert set(tuned.info.removed) == set(some_heads(tuned))
