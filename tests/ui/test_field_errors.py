"""A bad value stays in its field, with the reason beside it under the field's own label."""

from dataclasses import dataclass

import pytest

from tests.ui.test_router import ask, errors, everything
from viz_transformer.errors import InputError
from viz_transformer.parse_settings import read_settings
from viz_transformer.ui.context import PageRequest, SaveRequest
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState

BOARD = {"page": "steps", "example": "blackboard"}


@pytest.fixture(scope="module")
def server():
    return ServerState(Access(public=False))


def control(reply, name):
    return next(each for each in everything(reply) if each.get("name") == name and "also" in each)


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize(
    ("address", "name", "typed"),
    [
        (BOARD, "seed", "abc"),
        (BOARD, "seed", "1,000,000"),
        ({"page": "decoding"}, "max_new_tokens", "abc"),
        ({"page": "decoding"}, "top_k", "-1"),
        ({"page": "train", "data": "reverse"}, "steps", "0"),
        ({"page": "train", "data": "reverse"}, "learning_rate", "0,001"),
        ({"page": "efficiency", "view": "distil"}, "steps", "0"),
    ],
    ids=str,
)
def test_the_field_keeps_the_value_and_says_why(server, address, name, typed, lang):
    reply = ask(server, **address, **{name: typed}, lang=lang)
    field = control(reply, name)
    assert field["value"] == typed and field["label"] in field["error"]
    assert errors(reply) == [field["error"]]
    assert lang == "en" or name not in field["error"]


def test_a_target_that_is_too_long_can_be_shortened(server):
    reply = ask(server, target="cat " * 500)
    assert control(reply, "target")["value"] == "cat " * 500
    assert reply["refused"] and not reply["drawn"] and not reply["change"]


def test_a_blackboard_with_a_bad_cell_saves_nothing(server):
    address = BOARD | {"step": "decoder.qkv", "W_Q": "12" + ",1" * 15, "seed": "x"}
    for wish in ({"action": "answers pdf"}, {"save": SaveRequest("q", "csv")}):
        reply = handle_request(server, PageRequest(address, **wish), is_owner=True)
        assert reply["refused"] and reply["download"] is None
        assert control(reply, "W_Q")["value"] == address["W_Q"] and len(errors(reply)) == 2


@dataclass
class Form:
    count: int = 0
    rate: float = 0.0
    name: str = ""


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("1,000", 1000), ("２０", 20), ("１，０００", 1000), (" 12 000 ", 12000), ("−3", -3)],
)
def test_numbers_as_people_type_them(typed, meant):
    given = dict.fromkeys(["count", "rate", "name"], typed)
    assert read_settings(Form, given) == Form(meant, meant, typed)
    assert read_settings(Form, {"rate": "０。５"}).rate == 0.5


@pytest.mark.parametrize("typed", ["0,001", "1,5", "1,00", "10²", "½"])
def test_what_could_be_misread_is_refused(typed):
    with pytest.raises(InputError, match="must be a number"):
        read_settings(Form, {"rate": typed})
