"""`vt.launch`: the whole app from Python. browser/test_jupyterlab.py has it in a notebook."""

import json
import signal
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

import viz_transformer as vt
from tests.models import tiny
from tests.publishing.running import Browser
from tests.test_docs import ROOT
from tests.ui.test_router import errors, everything
from viz_transformer.ui import launcher


@pytest.fixture(autouse=True)
def frames(monkeypatch):
    """As in a notebook. The frames that were displayed."""
    shown = []
    monkeypatch.setattr(sys, "ps1", "In : ", raising=False)
    monkeypatch.setattr(launcher, "in_notebook", lambda: True)
    monkeypatch.setattr("IPython.display.display", shown.append)
    yield shown
    for app in launcher._running.copy():
        app.close()


def owner_key(frame):
    return parse_qs(urlsplit(frame.src).query)["owner"][0]


def test_the_cells_of_the_starter_notebook_run(frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells, names = json.loads((ROOT / "docs/starter.ipynb").read_bytes())["cells"], {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert "我昨天在车站" in str(
        Browser(names["app"].url).page()
    )  # the catalog's example for zh-en
    assert frames[0].src.startswith(names["app"].url)
    assert repr(names["model"]).startswith("Model('zh-en', task='translation', encoder=4 layers")
    assert repr(names["trace"].answer).startswith("Answer('I met my teacher")


def test_a_model_in_memory_is_shown_as_it_is_now_and_cannot_be_trained():
    network, tokenizer = tiny.build("bert", "SequenceClassification")
    browser = Browser(vt.launch(vt.wrap(network, tokenizer)).url)
    network.classifier.bias.data[1] = 50
    reply = browser.page(text="the cat")
    chips = [chip for block in everything(reply) for chip in block.get("chips", ())]
    assert (chips[0]["text"], chips[0]["share"]) == ("LABEL_1", pytest.approx(1))
    assert "vt.load" not in json.dumps(reply)  # no name would load it
    name = next(b["label"] for b in everything(reply) if b.get("style") == "item selected")
    assert name.endswith(" (in memory)")
    refused = browser.call({"page": "train", "base": name}, action="start").json()
    assert "only in memory" in errors(refused)[0]


def test_launching_again_replaces_the_app_on_its_port(teachers_folder):
    first = vt.launch()
    second = vt.launch(teachers_folder, port=first.blocks.server_port)
    assert second.url == first.url
    assert "my-model" in json.dumps(Browser(second.url).page()["blocks"][-1])
    second.close()
    with pytest.raises(httpx.ConnectError):
        Browser(second.url).get("")


def test_only_the_notebook_may_frame_a_local_app(frames):
    browser = Browser(vt.launch().url)
    assert "content-security-policy" not in browser.get(frames[0].src).headers
    for query in ("", "?owner=", "?owner=a-guess", "?owner=猫"):
        assert browser.get(query).headers["content-security-policy"] == "frame-ancestors 'self'"
    assert browser.call(headers={"X-Forwarded-For": "127.0.0.1"}).status_code == 403


def test_behind_a_proxy_only_the_frame_is_the_owner(frames, translator, teachers_folder):
    limit, app = translator.max_trace_bytes, vt.launch(translator, proxy_url="/proxy/{port}")
    assert app.url == f"/proxy/{app.blocks.server_port}/" and owner_key(frames[0]) not in repr(app)
    browser, folder = Browser(app.blocks.local_url), {"model": str(teachers_folder)}
    assert browser.call(folder, owner_key=owner_key(frames[0])).json()["drawn"]
    assert errors(browser.call(folder).json())
    assert browser.page()["drawn"] and translator.max_trace_bytes == limit


def test_a_bare_network_is_refused_with_the_way_out(translator):
    with pytest.raises(vt.InputError, match=r"vt\.wrap"):
        vt.launch(translator.network)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_a_script_serves_until_it_is_interrupted():
    program = "import viz_transformer as vt; vt.launch('zh-en'); print('closed')"
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            (address,) = [word for word in run.stdout.readline().split() if "://" in word]
            assert Browser(address).page()["drawn"]
        finally:
            run.send_signal(signal.SIGINT)
        assert "closed" in run.stdout.read() and run.wait() == 0


def test_every_page_works_with_a_model_in_memory(translator):
    browser = Browser(vt.launch(translator).url)
    name = "zh-en (in memory)"
    (tabs,) = [block for block in everything(browser.page()) if block.get("name") == "page"]
    for page, _ in tabs["options"]:
        assert errors(browser.page(page=page, model=name)) == [], page
    for view in ("prune", "quantise", "distil"):
        assert "only in memory" in str(browser.page(page="efficiency", view=view))
