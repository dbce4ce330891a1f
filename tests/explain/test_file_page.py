"""The tab for a whole file, without a browser."""

import csv
import json
import time

import pytest

import viz_transformer as vt
from tests.runs.conftest import own_home  # noqa: F401
from tests.runs.small import finished
from tests.training.samples import examples
from tests.ui.test_router import errors, everything, server, text_of  # noqa: F401
from viz_transformer.ui.context import PageRequest
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server import quotas

ROWS = """text,label
明天早上七点叫醒我,alarm_set
今天会下雨吗,alarm_set
把灯关掉,alarm_set
<b>放一首歌</b>,play_music
"""


@pytest.fixture
def show(server):  # noqa: F811
    def show(file=None, action="", is_owner=True, **parameters):
        form = {"files": json.dumps([file])} if file else {}
        address = {"page": "explain", "view": "file", "model": "intent-zh"}
        address |= ({"data": "file"} if file else {}) | {k: str(v) for k, v in parameters.items()}
        for _ in range(500):
            request = PageRequest(address, form, action, visitor="a visitor")
            reply = handle_request(server, request, is_owner)
            if not blocks(reply, "progress"):
                return reply
            time.sleep(0.05)
        raise TimeoutError

    return show


@pytest.fixture
def upload(server):  # noqa: F811
    return lambda text=ROWS: server.uploads.put("rows.csv", text.encode())


def blocks(reply, kind):
    return [block for block in everything(reply) if block.get("kind") == kind]


def links(reply):
    return [block["change"] for block in blocks(reply, "button") if block["style"] == "opens"]


@pytest.mark.parametrize(
    "model",
    ["ner-zh", *(pytest.param(name, marks=pytest.mark.slow) for name in ("zh-en", "shakespeare"))],
)
def test_it_opens_on_a_built_in_set_and_says_so(show, model):
    reply = show(model=model)
    assert errors(reply) == [] and links(reply)[0]["view"] == "words"
    assert "not a held-out test set" in text_of(blocks(reply, "figure"))


def test_a_cell_lists_its_rows(show, upload, server):  # noqa: F811
    file = upload()
    reply = show(file)
    assert {link["text"] for link in links(reply)[:2]} == {"今天会下雨吗", "把灯关掉"}
    axis = blocks(reply, "confusion")[0]["rows"]
    at = dict(zip(axis["labels"], axis["positions"], strict=True))
    cell = show(file, true_class=at["alarm_set"], predicted_class=at["weather_query"])
    assert [link["text"] for link in links(cell)] == ["今天会下雨吗"]
    assert len(links(show(file, true_class=at["alarm_set"]))) == 3
    assert len(links(show(file, contains="<B>"))) == 1
    in_order = [line.split(",")[0] for line in ROWS.splitlines()[1:]]
    assert [x["text"] for x in links(show(file, order="number", descending=1))] == in_order[::-1]
    saved = server.blobs.get(show(file, "download predictions")["download"]["id"])
    assert len(list(csv.reader(saved.decode("utf-8-sig").splitlines()))) == 5


def test_a_heads_example_opens_on_that_head(show, upload):
    link = links(show(upload(), part="heads", score_layer=1, score_head=2))[0]
    assert link["text"] in ROWS and link["view"] is None
    assert [link[name] for name in ("page", "stack", "layer", "head")] == [
        "attention",
        "encoder",
        1,
        2,
    ]


def test_a_file_that_does_not_fit_says_why(show, upload):
    (said,) = errors(show(upload("text,label\n好,yes\n坏,no\n")))
    assert "None of the file's labels" in said


def test_a_visitor_gets_a_stated_sample(show, upload, monkeypatch):
    monkeypatch.setattr(quotas, "FILE_ROWS", 2)
    reply = show(upload(), is_owner=False)
    assert len(links(reply)) == 2 and "2 of 4 examples" in text_of(blocks(reply, "figure"))


def test_a_run_opens_on_its_held_out_rows_for_its_owner_only(show, own_home):  # noqa: F811
    run = finished("letters", 2, examples("classification", 100))
    held_out = [example.text for example in run.data().dev]
    assert [row.text for row in vt.load("letters").evaluate().rows] == held_out
    assert {link["text"] for link in links(show(model="letters"))} <= set(held_out)
    run.published_flag.touch()
    assert "Held-out" not in text_of(show(model="letters", is_owner=False))
    assert errors(show(model="letters", data="run:letters", is_owner=False))
