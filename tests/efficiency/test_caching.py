import pytest
import torch

import viz_transformer as vt
from tests.models import tiny
from tests.positions.small import TEXT, own
from viz_transformer import nn
from viz_transformer.models.experiments.caching import (
    ROUNDS,
    NoCacheStepper,
    compare,
    decode_both_ways,
)
from viz_transformer.ui.pages.efficiency.cache import agreement
from viz_transformer.views.builders.efficiency import kv_cache_matrix


def check_both_ways_write_what_the_model_does(model, text):
    *_, found = compare(model, text, tokens=12)
    expected = model.decode(text, beams=1, max_new_tokens=12).greedy.ids
    assert [step.token for step in found.steps] == list(expected) and len(expected) > 2
    assert [step.uncached_token for step in found.steps] == list(expected)
    assert max(step.difference for step in found.steps) < 1e-3 and found.rounds == ROUNDS
    return found.steps


@pytest.mark.parametrize("positions", ["sinusoidal", "learned", "rotary", "alibi"])
@pytest.mark.parametrize("architecture", ["encoder_decoder", "language_model"])
def test_our_models(architecture, positions):
    model = own(architecture, positions=positions)
    steps = check_both_ways_write_what_the_model_does(model, TEXT)
    read = len(model.prompt_ids(TEXT)) + (architecture == "encoder_decoder")
    a_token = 2 * 2 * 32 * 4  # key and value, layers, d_model, float32
    assert [step.cache_bytes for step in steps] == [a_token * (read + i) for i in range(len(steps))]


@pytest.mark.parametrize("family", ["gpt2", "llama", "qwen2", "bloom", "t5", "bart", "marian"])
def test_hugging_face_models(family, tmp_path):
    tiny.save(tmp_path, family)
    steps = check_both_ways_write_what_the_model_does(vt.load(tmp_path, device="cpu"), tiny.TEXT)
    assert 0 < steps[0].cache_bytes <= steps[-1].cache_bytes


@pytest.mark.parametrize("architecture", ["encoder_decoder", "language_model"])
def test_the_pictures_show_what_the_decoder_really_computes(architecture):
    model, computed, encoded = own(architecture), [], []
    ids = model.prompt_ids("a b")
    rules = model.backend.generation_rules(ids, limit=5)

    def count(point, tensor):
        if point.layer == 0 and point.name == "attention_input" and point.stack != "cross":
            (computed if point.stack == "decoder" else encoded).append(tensor.size(1))
        return tensor

    with nn.using_hooks(count):
        written = model.processor.tokens_of_ids(
            [step.token for step in decode_both_ways(model, ids, rules)]
        )
    for cached, real in ((True, computed[::2]), (False, computed[1::2])):
        picture = kv_cache_matrix(
            model.processor.tokens_of_ids(rules.context), written, cached, "small"
        )
        assert picture.values.sum(axis=1).tolist() == real
        assert str(picture.subtitle).endswith(f": {sum(real)}")
    assert len(encoded) == (2 if architecture == "encoder_decoder" else 0)  # once each way


def test_a_disagreement_is_noticed(monkeypatch):
    advance = NoCacheStepper.advance
    monkeypatch.setattr(NoCacheStepper, "advance", lambda *given: torch.roll(advance(*given), 1))
    *_, found = compare(own("language_model"), TEXT, tokens=12)
    assert "different tokens at step 2" in str(agreement(found.steps).text)


def test_the_time_limit_ends_it():
    (found,) = compare(own("language_model"), TEXT, tokens=12, total_seconds=-1)
    assert len(found.steps) == 1 and found.rounds == 0


def test_a_model_that_writes_nothing_is_refused():
    with pytest.raises(vt.InputError, match="generates text"):
        next(compare(own("classifier"), TEXT))
