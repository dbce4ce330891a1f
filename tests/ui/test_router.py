"""The server's replies, without a browser."""

import json
import threading
import time
from urllib.parse import parse_qsl

import pytest
import transformers

from tests.models import tiny
from viz_transformer.paths import checkpoints_folder
from viz_transformer.ui import context
from viz_transformer.ui.components import download_card
from viz_transformer.ui.context import SaveRequest
from viz_transformer.ui.parameters import PAGES
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server.access import Access, is_public
from viz_transformer.ui.server.caches import ResultCache


@pytest.fixture(scope="module")
def server():
    return context.ServerState(Access(public=False))


def ask(server, action="", is_owner=True, **parameters):
    return handle_request(
        server, context.PageRequest(parameters, action=action, visitor="tester"), is_owner
    )


def everything(value):
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value:
        if isinstance(child, dict | list):
            yield from everything(child)


def error_in(block):
    return block["text"] if block.get("style") == "error" else block.get("error")


def errors(reply):
    return [said for block in everything(reply) if (said := error_in(block))]


def text_of(reply):
    return json.dumps(reply, ensure_ascii=False)


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("page", PAGES)
def test_every_page_opens(server, page, lang):
    reply = ask(server, page=page, lang=lang)
    assert (errors(reply), reply["language"]) == ([], lang)
    assert len(reply["blocks"]) > 2


@pytest.mark.parametrize(
    "options",
    [
        *({"stack": "encoder", "sort": sort} for sort in ("previous", "induction", "distance")),
        {"stack": "decoder", "rollout": "1", "hide": "first", "words": "1", "view": "lines"},
        {"hide": "special", "renormalise": "1", "words": "1", "boost": "1", "view": "text"},
        {"layer": "mean", "query": "1", "key": "2"},
        {"off": "cross.0.0,encoder.1.1", "click": "switch", "sort": "effect"},
        {"text_b": "我昨天看见了她。"},
        {"target": "Hello", "text": "猫"},
    ],
    ids=str,
)
@pytest.mark.parametrize("lang", ["en", "zh"])
def test_options_combine(server, options, lang):
    reply = ask(server, lang=lang, **options)
    assert errors(reply) == []
    assert reply["drawn"] > 0


@pytest.mark.parametrize(
    ("parameters", "field", "cause"),
    [
        ({"text": ""}, "text", "empty"),
        ({"text": "猫" * 500}, "text", "502 tokens"),
        ({"target": "cat " * 500}, "target", "accepts at most"),
        ({"model": "zh-enn"}, "model", "zh-en"),
        ({"layer": "abc"}, "layer", "whole number"),
        ({"layer": "99"}, "layer", "no layer 99"),
        ({"view": "pie"}, "view", "'heatmap', 'lines', 'text'"),
        ({"stack": "middle"}, "stack", "encoder, decoder, cross"),
        ({"off": "1.2"}, "off", "does not name heads"),
        ({"rollout": "1"}, "rollout", "not cross"),
        ({"lang": "fr"}, "lang", "one of 'en', 'zh'"),
        ({"page": "../os"}, "page", "does not exist"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_address_names_its_cause(server, parameters, field, cause):
    reply = ask(server, **parameters)
    (message,) = errors(reply)
    assert cause in message
    assert (reply["wrong_field"], reply["drawn"]) == (field, None)


def test_changing_head_runs_no_model(server, monkeypatch):
    ask(server, text="你好。")
    monkeypatch.setattr(server.models.get("zh-en"), "trace", None)
    assert errors(ask(server, text="你好。", stack="encoder", layer="1", head="2")) == []


def test_random_weights_show_attention_but_no_answer(server, tmp_path):
    config = tiny.build("bert")[0].config
    transformers.BertForSequenceClassification(config).save_pretrained(tmp_path)
    tiny.build("bert")[1].save_pretrained(tmp_path)
    reply = ask(server, model=str(tmp_path), text="the cat")
    assert reply["drawn"] and "untrained" in text_of(reply)
    assert "No prediction to show" in text_of(reply) and "LABEL_" not in text_of(reply)


def test_a_visitor_is_kept_to_the_catalog(server):
    folder = str(checkpoints_folder() / "zh-en")
    assert errors(ask(server, model=folder, text="你好")) == []
    for parameters in ({"model": folder}, {"model_b": folder}, {"model": "someone/something"}):
        (message,) = errors(ask(server, is_owner=False, text="你好", **parameters))
        assert "not offered" in message


def test_only_a_click_starts_a_download(server, monkeypatch):
    started, may_end = threading.Event(), threading.Event()

    def download(name, progress):
        progress(5_000_000, 20_000_000)
        started.set()
        may_end.wait(30)

    monkeypatch.setattr(download_card, "download", download)
    assert "not on this machine" in text_of(ask(server, model="someone/something"))
    assert not started.is_set()
    ask(server, "download someone/something", model="someone/something")
    assert started.wait(30)
    assert "5 of 20 MB" in text_of(ask(server, model="someone/something"))
    assert ask(server)["drawn"]  # other users carry on
    may_end.set()


def test_a_download_is_cancelled_by_its_starter_or_the_owner_alone(monkeypatch):
    server, ended = context.ServerState(Access(public=True)), threading.Semaphore(0)

    def download(name, progress):
        try:
            while not time.sleep(0.01):
                progress(1, 2)
        finally:
            ended.release()

    def ask_as(visitor, action=""):
        asked = context.PageRequest({"model": name}, action=f"{action} {name}", visitor=visitor)
        return text_of(handle_request(server, asked, is_owner=visitor == "owner"))

    name = "openai-community/gpt2"
    monkeypatch.setattr(download_card, "download", download)
    monkeypatch.setattr(context, "needs_download", lambda source: source == name)
    for canceller in ("first", "owner"):
        assert '"Cancel"' in ask_as("first", "download")
        to_another = ask_as("second", "cancel")
        assert '"Cancel"' not in to_another and '"progress"' in to_another
        assert "not on this machine" in ask_as(canceller, "cancel")
        assert ended.acquire(timeout=30)


@pytest.mark.parametrize(
    ("address", "figure", "name"),
    [
        ("stack=cross&layer=2&head=1", "attention", "zh-en_cross_layer2_head1_attention"),
        (
            "stack=encoder&layer=1&head=mean",
            "attention",
            "zh-en_encoder_layer1_head-mean_attention",
        ),
        ("stack=decoder", "overview", "zh-en_decoder_overview"),
        ("model_b=en-zh&stack=encoder&layer=0&head=1", "b", "en-zh_encoder_layer0_head1_b"),
        ("page=steps&step=encoder.scores&layer=1&head=2", "q", "zh-en_encoder_layer1_head2_q"),
        ("page=decoding&max_new_tokens=2", "tree", "zh-en_tree"),
        ("page=masks&view=future", "changes", "zh-en_changes"),
        ("page=masks&view=patterns", "shares", "shares"),
    ],
)
def test_a_saved_file_is_named_after_what_it_shows(server, address, figure, name):
    asked = context.PageRequest(dict(parse_qsl(address)), save=SaveRequest(figure, "svg"))
    assert handle_request(server, asked, True)["download"]["name"] == f"{name}.svg"


@pytest.mark.parametrize(
    ("how", "public"),
    [
        ({"host": "127.0.0.1"}, False),
        ({"host": "localhost"}, False),
        ({"host": "[::1]"}, False),
        ({"host": "0.0.0.0"}, True),
        ({"host": "classroom.example"}, True),
        ({"host": "127.0.0.1", "share": True}, True),
        ({"host": "127.0.0.1", "proxied": True}, True),
    ],
)
def test_public_mode_is_detected(how, public, monkeypatch):
    assert is_public(**how) == public
    monkeypatch.setenv("SPACE_ID", "someone/something")
    assert is_public(**how)


def test_who_is_the_owner():
    local, public = Access(public=False), Access(public=True)
    assert local.is_owner("", "127.0.0.1:7860") and local.is_owner("", "[::1]:7860")
    assert not local.is_owner("", "rebound.example:7860")
    assert not public.is_owner("", "localhost:7860") and not public.is_owner("猜", "localhost")
    assert public.is_owner(public.owner_key, "classroom.example")


def test_memory_is_bounded_but_keeps_the_newest():
    memory = ResultCache(max_bytes=10)
    for key, size in (("a", 6), ("b", 6), ("huge", 50)):
        memory.get_or_compute(key, bytes(size).strip)
    assert [key for key in ("a", "b", "huge") if memory.get(key)] == ["huge"]
