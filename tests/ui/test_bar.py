"""The bar offers what the page below it uses, and nothing else."""

import pytest

from tests.ui.test_router import ask, errors, everything
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState


@pytest.fixture(scope="module")
def server():
    return ServerState(Access(public=False))


def with_style(reply, style):
    return [block for block in everything(reply) if style in block.get("style", "").split()]


@pytest.mark.parametrize(
    ("address", "has_model", "has_text"),
    [
        ({"page": "positions"}, False, False),
        ({"page": "positions", "view": "model"}, True, False),
        ({"page": "positions", "view": "shuffle"}, True, True),
        ({"page": "masks"}, True, True),
        ({"page": "masks", "view": "patterns"}, False, False),
        ({"page": "train"}, False, False),
    ],
)
def test_model_and_text_are_offered_only_where_they_matter(server, address, has_model, has_text):
    reply = ask(server, **address)
    assert errors(reply) == []
    assert (len(with_style(reply, "picker")), len(with_style(reply, "main"))) == (
        has_model,
        has_text,
    )


def test_the_picker_shelves_models_by_what_they_take(server):
    shelves = {
        shelf["children"][0]["text"]: [item["change"]["model"] for item in shelf["children"][1:]]
        for shelf in with_style(with_style(ask(server), "picker"), "shelf")
    }
    assert shelves["Speech"] == ["openai/whisper-tiny"]
    assert "openai/clip-vit-base-patch32" in shelves["Images"]
    assert "zh-en" in shelves["Ready, with no download"]
    assert "openai-community/gpt2" in shelves["Text, from Hugging Face"]


@pytest.mark.parametrize("is_owner", [True, False])
def test_only_the_owner_can_name_another_model_to_train(server, is_owner):
    reply = ask(server, is_owner=is_owner, page="train", base="someone/model")
    controls = {block["kind"]: block for block in everything(reply) if block.get("name") == "base"}
    assert ("field" in controls) == is_owner
    assert ("someone/model" in dict(controls["choice"]["options"])) == is_owner


def test_another_model_does_not_inherit_the_head_that_the_app_chose(server):
    reply = ask(server)
    for item in with_style(with_style(reply, "picker"), "item"):
        assert [item["change"][name] for name in reply["change"]] == [None, None]
