"""A value of the wrong type is a user's mistake like any other."""

import numpy as np
import pytest
import torch

import viz_transformer as vt
from tests.refusals import refused


@pytest.mark.parametrize("text", [5, None, float("nan"), b"bytes", ["a list"]])
def test_what_is_not_text_is_named(translator, text):
    calls = (translator.trace, translator.decode, lambda text: translator.predict([text]))
    for call in calls:
        assert type(text).__name__ in str(refused(call, text))


@pytest.mark.parametrize(
    ("field", "value"),
    [("target", 5), ("ablate", ("cross", 0, 0)), ("ablate", ["cross.0.0"]), ("ablate", 5)],
)
def test_the_argument_is_named(translator, field, value):
    assert refused(translator.trace, "你好", **{field: value}).field == field


def test_torchs_and_numpys_types_are_taken(translator):
    assert vt.load("zh-en", torch.device("cpu")).device.type == "cpu"
    for ids in (torch.tensor([10, 11]), np.array([10, 11])):
        assert translator.trace("你好", target=ids).answer.choices == (10, 11)


def test_transformers_name_for_a_setting_is_answered_with_ours(translator):
    for call in (translator.decode, translator.predict):
        assert "beams, length_penalty" in str(refused(call, "你好", num_beams=2))


@pytest.mark.parametrize("name", ["zh-en", "intent-zh"])
def test_the_bad_text_of_a_batch_is_named_by_its_index(name):
    said = str(refused(vt.load(name).predict, ["你好", "再见", "猫" * 2000]))
    assert "index 2" in said and "accepts at most" in said


def test_dir_lists_the_api():
    assert {"load", "Trace", "rank_heads"} <= set(dir(vt))
