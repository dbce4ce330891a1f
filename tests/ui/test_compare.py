"""Two texts or two models side by side."""

import numpy as np
import pytest

from tests.ui.test_router import ask, errors, everything
from viz_transformer.analysis.difference import counterpart
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState

TEXTS = {"text": "我喜欢猫。", "text_b": "我喜欢狗。", "stack": "encoder"}


@pytest.fixture(scope="module")
def server():
    return ServerState(Access(public=False))


def picture(reply, name):
    return next(b["picture"] for b in everything(reply) if b.get("name") == name and "picture" in b)


def test_it_opens_on_the_head_that_changed_most_and_sorts_by_change(server, translator):
    a, b = (translator.trace(TEXTS[name]).attention("encoder") for name in ("text", "text_b"))
    change = np.delete(np.delete(b - a, 3, axis=-1), 3, axis=-2)  # without 猫 and 狗
    moved = np.abs(change).sum(axis=-1).mean(axis=-1) / 2
    order = [divmod(int(index), moved.shape[1]) for index in np.argsort(-moved, axis=None)]
    reply = ask(server, **TEXTS)
    assert (reply["change"]["layer"], reply["change"]["head"]) == order[0]
    captions = [each["caption"].split() for each in picture(reply, "overview")["thumbnails"]]
    for (name, score), place in zip(captions, order, strict=False):
        assert name == "{}.{}".format(*place)
        assert float(score.strip("()")) == pytest.approx(moved[place], abs=0.0051)


def test_the_changed_words_are_marked(server):
    reply = ask(server, **TEXTS)
    assert [each["text"] for each in everything(reply) if each.get("style") == "marked"] == [
        "猫",
        "狗",
    ]
    assert "Only in B: 狗" in picture(reply, "b")["notes"]


def test_a_smaller_model_is_compared_on_the_heads_that_it_has(server):
    reply = ask(server, text="我喜欢猫。", stack="encoder", model_b="intent-zh")
    layers, heads = np.minimum(
        *(server.models.get(m).info.stacks["encoder"] for m in ("zh-en", "intent-zh"))
    )
    assert errors(reply) == []
    assert len(picture(reply, "overview")["thumbnails"]) == min(25, layers * heads)
    deepest = ask(server, text="我喜欢猫。", stack="encoder", model_b="intent-zh", rollout="1")
    assert errors(deepest) == [] and deepest["change"]["layer"] == layers - 1


def test_model_b_is_picked_from_those_that_take_text(server):
    offered = {
        b["change"].get("model_b") for b in everything(ask(server)) if b.get("kind") == "button"
    }
    assert {"en-zh", "openai-community/gpt2"} <= offered and "openai/whisper-tiny" not in offered


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("我爱猫", "我爱狗", [0, 1, 2]),
        ("我爱猫", "我也很爱猫", [0, 3, 4]),
        ("你说我爱猫", "我爱猫", [0, 0, 0, 1, 2]),
    ],
)
def test_a_token_is_followed_to_the_other_side(translator, first, second, expected):
    a, b = (translator.tokenize(text)[: len(text)] for text in (first, second))
    assert [counterpart(a, b, position) for position in range(len(a))] == expected
