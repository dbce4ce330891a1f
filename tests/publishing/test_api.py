"""The endpoints, through gradio_client, against the Python API."""

import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from gradio import processing_utils
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from tests.publishing.running import Browser
from viz_transformer.ui import api, context

TEXT = "我喜欢猫。"


@pytest.fixture(scope="module")
def client(public):
    with closing(Client(public[0], analytics_enabled=False)) as client:
        yield client


def test_attention_is_that_of_the_trace(client, translator):
    trace = translator.trace(TEXT)
    reply = client.predict(TEXT, "zh-en", api_name="/attention")
    assert (tuple(reply["stacks"]), reply["answer"]["text"]) == (trace.stacks, trace.answer.text)
    for name, stack in reply["stacks"].items():
        assert (stack["queries"], stack["keys"]) == (trace.queries(name), trace.keys(name))
        np.testing.assert_allclose(stack["weights"], trace.attention(name), atol=1e-4)

    one = {"stack": "cross", "layer": 1, "head": 0, "target": "I like dogs."}
    (cross,) = client.predict(TEXT, "zh-en", **one, api_name="/attention")["stacks"].values()
    expected = translator.trace(TEXT, target="I like dogs.").attention("cross")[1:2, :1]
    np.testing.assert_allclose(cross["weights"], expected, atol=1e-4)
    assert (cross["layers"], cross["heads"]) == ([1], [0])
    assert cross["predicted"][:-1] == cross["queries"][1:]


def test_decoding_is_that_of_the_model(client, translator):
    settings = {"beams": 3, "length_penalty": 0.5, "temperature": 1.5, "seed": 0}
    result = translator.decode(TEXT, **settings)
    reply = client.predict(TEXT, "zh-en", **settings, api_name="/decode")
    assert [beam["ids"] for beam in reply["beams"]] == [list(beam.ids) for beam in result.beams]
    assert reply["greedy"]["log_prob"] == pytest.approx(result.greedy.log_prob, abs=1e-3)
    assert reply["sample"]["text"] == result.sample.text
    assert len(reply["tree"]) == len(result.tree.records())


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("attention", {"text": ""}, "empty"),
        ("attention", {"text": "a" * 2001}, "shared server takes"),
        ("attention", {"text": ["a"]}, "not a valid"),
        ("attention", {"model": "gpt2"}, "not offered"),
        ("attention", {"layer": -1}, "no layer -1"),
        ("attention", {"head": 0.5}, "whole number"),
        ("attention", {"stack": "cross"}, "no “cross”"),
        ("decode", {"beams": 99}, "10"),
        ("decode", {"model": "intent-zh"}, "intent-zh"),
    ],
)
def test_a_mistake_is_named(client, name, arguments, cause):
    with pytest.raises(AppError, match=cause):
        client.predict(**{"text": "To be"} | arguments, api_name=f"/{name}")


def test_a_call_starts_no_download_and_no_huge_reply(client, monkeypatch):
    monkeypatch.setattr(api, "MAX_WEIGHTS", 100)
    with pytest.raises(AppError, match="Ask for one"):
        client.predict("To be", api_name="/attention")
    monkeypatch.setattr(context, "needs_download", lambda name: True)
    with pytest.raises(AppError, match="fetch google-t5/t5-small"):
        client.predict("To be", "t5-small", api_name="/decode")


def test_only_the_owner_may_name_a_folder(client, public, teachers_folder):
    arguments = ("To be", str(teachers_folder))
    with pytest.raises(AppError, match="not offered"):
        client.predict(*arguments, api_name="/attention")
    key = {api.OWNER_HEADER: public[1].access.owner_key}
    with closing(Client(public[0], headers=key, analytics_enabled=False)) as owner:
        assert owner.predict(*arguments, api_name="/attention")["model"] == "my-model"


def test_the_oldest_uncollected_replies_are_dropped(local, monkeypatch):
    monkeypatch.setattr(api, "MAX_UNCOLLECTED", 2)
    apps, drop = [], api.drop_uncollected
    monkeypatch.setattr(api, "drop_uncollected", lambda app: (drop(app), apps.append(app)))
    browser, calls = Browser(local[0]), []
    for count in range(1, 6):
        sent = {"data": [TEXT, *[None] * 6]}
        calls.append(browser.post("gradio_api/call/attention", json=sent).json()["event_id"])
        while len(apps) < count:
            time.sleep(0.01)
    assert "weights" in browser.get(f"gradio_api/call/attention/{calls[-1]}").text
    kept = apps[0]._queue.pending_messages_per_session
    assert [not kept[call].empty() for call in calls[:-1]] == [False, False, False, True]


def test_a_gradio_without_that_queue_still_answers(client, monkeypatch):
    drop = api.drop_uncollected
    monkeypatch.setattr(api, "drop_uncollected", lambda app: drop(SimpleNamespace()))
    assert client.predict(TEXT, "zh-en", api_name="/attention")["text"] == TEXT


@pytest.mark.parametrize("route", ["call/attention", "call/v2/attention"])
def test_no_argument_makes_the_server_download(local, monkeypatch, route):
    fetched = []
    monkeypatch.setattr(processing_utils, "async_ssrf_protected_download", fetched.append)
    browser, text = Browser(local[0]), [handle_file(f"{local[0]}photo.png")]
    sent = {"text": text} if "v2" in route else {"data": [text]}
    call = browser.post(f"gradio_api/{route}", json=sent).json()["event_id"]
    assert "not a valid" in browser.get(f"gradio_api/{route}/{call}").text and not fetched
    assert browser.post(f"gradio_api/{route}", content=b"{").status_code == 400
