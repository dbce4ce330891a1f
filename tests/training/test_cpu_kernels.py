"""The shortcuts of a training step give the gradients of transformers' plain forward pass."""

import copy

import numpy as np
import peft
import pytest
import torch
import transformers as hf
from torch.nn import functional

from tests.models import tiny
from viz_transformer.tasks import TASKS
from viz_transformer.tasks.tokenization import IGNORED, Row
from viz_transformer.training import cpu_kernels
from viz_transformer.training.batches import batch_logits, collate, micro_batches
from viz_transformer.training.cpu_kernels import CpuKernels
from viz_transformer.training.learners.hf import HfLearner
from viz_transformer.training.learners.lora import LoraLinear

TASK_OF_HEAD = {"MaskedLM": "fill_mask", "CausalLM": "chat", "Seq2SeqLM": "translation"}
PREFIX = 20


@pytest.fixture(autouse=True)
def every_matrix(monkeypatch):
    monkeypatch.setattr(cpu_kernels, "MIN_WEIGHTS", 0)
    monkeypatch.setattr(cpu_kernels.fast_linear, "MIN_WEIGHTS", 0)


def learner_of(family, folder):
    head = tiny.FAMILIES[family][1]
    _, tokenizer = tiny.save(folder, family)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    network = getattr(hf, f"AutoModelFor{head}").from_pretrained(folder)
    return HfLearner(TASKS[TASK_OF_HEAD[head]], network, tokenizer, untrained_head=False)


def batch_of(learner):
    """Rows of several lengths that begin alike, with labels at their last two positions."""
    rng, rows = np.random.default_rng(0), []
    for length in range(2, 10):
        ids = np.concatenate([np.arange(5, 5 + PREFIX), rng.integers(5, 30, length)])
        labels = np.concatenate([np.full(len(ids) - 2, IGNORED), rng.integers(5, 30, 2)])
        rows.append(Row(ids, labels[-2:] if learner.task.is_seq2seq else labels))
    return collate(learner, rows)


def gradients(learner, logits_of):
    """Of two backward passes, which must add up."""
    batch = batch_of(learner)
    learner.network.zero_grad()
    for _ in range(2):
        learner.task.loss(logits_of(batch), batch.labels, 0)[1].backward()
    return {name: p.grad.clone() for name, p in learner.trainable().items() if p.grad is not None}


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_every_family_gets_its_plain_gradients(family, tmp_path):
    learner = learner_of(family, tmp_path)
    wanted = gradients(learner, lambda batch: batch_logits(learner, batch))
    for _ in range(2):  # the second step reuses the first one's memory
        torch.testing.assert_close(gradients(learner, learner.logits), wanted, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("family", "shared"), [("llama", PREFIX), ("gpt2", PREFIX), ("qwen2", 0)])
def test_a_shared_prefix_is_read_once_unless_attention_has_a_window(family, shared, tmp_path):
    learner, shapes = learner_of(family, tmp_path), []
    table = learner.network.get_input_embeddings()
    table.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    learner.logits(batch := batch_of(learner))
    assert shapes[-1] == (len(batch.inputs), batch.inputs.size(1) - shared)


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_lora_gets_the_gradients_of_pefts_own_layer(family, tmp_path):
    learner = learner_of(family, tmp_path)
    learner.use_lora(4, [])
    for parameter in learner.trainable().values():
        torch.nn.init.normal_(parameter, std=0.1)
    plain = copy.deepcopy(learner)
    layers = [module for module in plain.network.modules() if isinstance(module, LoraLinear)]
    for layer in layers:
        layer.__class__ = peft.tuners.lora.Linear
    wanted = gradients(plain, lambda batch: batch_logits(plain, batch))
    assert len(wanted) == 2 * len(layers) > 0
    torch.testing.assert_close(gradients(learner, learner.logits), wanted, atol=1e-4, rtol=1e-3)
    with torch.autocast("cpu", torch.bfloat16):
        logits = learner.logits(batch := batch_of(learner))
    torch.testing.assert_close(logits.float(), batch_logits(plain, batch), atol=0.1, rtol=0.1)


@pytest.mark.parametrize("mask", ["none", "causal", "boolean", "additive"])
def test_attention_is_torchs(mask):
    torch.manual_seed(0)
    query, key, value = torch.randn(2, 4, 5, 8), torch.randn(2, 2, 7, 8), torch.randn(2, 2, 7, 8)
    masks = {"boolean": torch.rand(2, 1, 5, 7) < 0.8, "additive": torch.randn(2, 4, 5, 7)}
    options = {"attn_mask": masks.get(mask), "is_causal": mask == "causal", "enable_gqa": True}
    wanted = functional.scaled_dot_product_attention(query, key, value, **options)
    # So little dropout drops nothing, but rules out torch's fused kernel.
    found = cpu_kernels.attention(query, key, value, dropout_p=1e-9, **options)
    torch.testing.assert_close(found, wanted)


def test_attention_dropout_drops_its_share_of_the_weights_and_scales_the_rest():
    torch.manual_seed(0)
    zeros = torch.zeros(8, 100, 4)
    with CpuKernels():
        weights = functional.scaled_dot_product_attention(
            zeros, zeros, torch.eye(100), dropout_p=0.2
        )
    assert weights.unique().tolist() == pytest.approx([0, 0.01 / 0.8])
    assert (weights == 0).float().mean() == pytest.approx(0.2, abs=0.01)


def test_one_long_row_pads_no_others():
    rows = [Row(np.zeros(length, int), np.zeros(1, int)) for length in (200, *range(20, 35))]
    assert [len(part) for part in micro_batches(rows, 4096)] == [15, 1]
    assert [len(part) for part in micro_batches(rows[1:], 4096)] == [15]
