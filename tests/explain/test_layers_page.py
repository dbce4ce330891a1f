"""The Layers tab, without a browser."""

import pytest

from tests.lessons.claims import Shown
from tests.ui.test_router import ask, errors, server, text_of  # noqa: F401
from viz_transformer.ui.context import ServerState
from viz_transformer.ui.router import find_picture
from viz_transformer.ui.server import quotas
from viz_transformer.ui.server.access import Access

TAB = {"page": "explain", "view": "layers"}


def finished(server, is_owner=True, **address):  # noqa: F811
    while '"kind": "progress"' in text_of(reply := ask(server, "", is_owner, **TAB, **address)):
        pass
    return reply


@pytest.mark.parametrize("model", ["zh-en", "en-zh", "intent-zh", "ner-zh", "shakespeare"])
def test_every_shipped_model_opens_on_a_lens(server, model):  # noqa: F811
    reply = finished(server, model=model, lang="zh")
    assert not errors(reply) and reply["drawn"]


def test_the_curves_are_those_of_the_python_call(server, translator):  # noqa: F811
    blocks = Shown(server, TAB | {"text": "我喜欢猫。", "position": "2", "follow": "dogs"}).blocks
    lens = translator.lens("我喜欢猫。", position=2, token="dogs")
    chosen, final = find_picture(blocks, "rank").curves
    assert (chosen.y, final.y) == (lens.chosen.ranks.tolist(), lens.final.ranks.tolist())
    assert chosen.y[-1] > final.y[-1] == 1


@pytest.mark.parametrize("wrong", [{"follow": "🐈"}, {"follow_id": "999999"}, {"position": "99"}])
def test_a_wrong_value_names_its_field(server, wrong):  # noqa: F811
    reply = finished(server, text="我喜欢猫。", **wrong)
    assert errors(reply) and reply["wrong_field"] in wrong


def test_a_visitor_gets_the_positions_near_the_answer(monkeypatch):
    monkeypatch.setattr(quotas, "LENS_POSITIONS", 5)
    reply = finished(ServerState(Access(True)), False, model="shakespeare", text="To be, or not")
    assert reply["drawn"] == 5 and "Only positions 8 to 12" in text_of(reply)
