"""Downloads, against a stand-in for the Hub on a loopback port."""

import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
import torch
from huggingface_hub import constants

import viz_transformer as vt
from tests.models import tiny
from tests.refusals import refused
from viz_transformer.cli import main
from viz_transformer.models import loading
from viz_transformer.models.hf import download, endpoint
from viz_transformer.models.hf.files import tokenizer_files

COMMIT = "a" * 40


class StandIn(BaseHTTPRequestHandler):
    """Serves the server's `folder` as someone/tiny."""

    def do_GET(self):
        path, folder = urlsplit(self.path).path, self.server.folder
        self.server.requests.append((self.command, path.rpartition("/")[2]))
        self.server.tokens.append(self.headers["Authorization"])
        self.commit = COMMIT
        if "step1000" in path or "refs%2Fpr%2F1" in path:
            self.commit, folder = "b" * 40, folder.with_name("early")
        if "step7" in path:
            self.reply(404, b"", "RevisionNotFound")
        elif path.startswith("/api/models/someone/tiny"):
            sizes = {
                file.name: file.stat().st_size for file in folder.iterdir()
            } | self.server.sizes
            listed = [{"rfilename": name, "size": size} for name, size in sizes.items()]
            self.reply(200, json.dumps({"id": "someone/tiny", "siblings": listed}).encode())
        elif not path.startswith("/someone/tiny/resolve/"):
            self.reply(401, b"", "RepoNotFound")
        elif self.server.gated:
            self.reply(401, b"", "GatedRepo")
        else:
            self.reply(200, (folder / path.rpartition("/")[2]).read_bytes())

    do_HEAD = do_GET

    def reply(self, status, body, error=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", self.commit)
        if error:
            self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def point_at(monkeypatch, tmp_path):
    """What HF_ENDPOINT and HF_HUB_CACHE set when huggingface_hub is imported."""

    def point(port):
        address = f"http://127.0.0.1:{port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
        monkeypatch.setenv("HF_TOKEN", "hf_made_up")
        monkeypatch.delenv(endpoint.TRUSTED_ENV, raising=False)

    return point


@pytest.fixture
def hub(point_at, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.folder, server.requests, server.sizes = tmp_path / "served", [], {}
        server.gated, server.tokens = False, []
        server.network, _ = tiny.save(server.folder, "bert")
        point_at(server.server_port)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def fetched(hub):
    return {name for method, name in hub.requests if method == "GET"}


def refusal(name="someone/tiny"):
    error = refused(vt.load, name)
    assert error.field == "model"
    return error.message.key


def test_a_download_takes_what_is_needed_and_reports_progress(hub):
    needed = sum(file.stat().st_size for file in hub.folder.iterdir())
    for unwanted in ("pytorch_model.bin", "tf_model.h5", "modeling.py", "vocab.txt"):
        (hub.folder / unwanted).write_bytes(b"unwanted")
    hub.sizes["model.safetensors"] = None  # as mirrors list it
    assert loading.needs_download("someone/tiny")
    assert not hub.requests

    reports = []
    loading.download(
        "someone/tiny", lambda *counts: reports.append((*counts, threading.get_ident()))
    )
    assert reports == sorted(reports)
    assert reports[-1] == (needed, needed, threading.get_ident())
    assert not fetched(hub) & {"pytorch_model.bin", "tf_model.h5", "modeling.py", "vocab.txt"}

    hub.requests.clear()
    assert not loading.needs_download("someone/tiny")
    assert vt.load("someone/tiny").info.task == "fill_mask"
    assert not hub.requests


def test_a_stopped_download_is_finished_later(hub):
    def stop(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        loading.download("someone/tiny", stop)
    assert loading.needs_download("someone/tiny")
    assert vt.load("someone/tiny").trace(tiny.TEXT).stacks == ("encoder",)


@pytest.mark.parametrize("form", ["shards", "bin"])
def test_other_forms_of_weights(hub, form):
    (hub.folder / "model.safetensors").unlink()
    if form == "shards":
        hub.network.save_pretrained(hub.folder, max_shard_size="20KB")
    else:
        torch.save(hub.network.state_dict(), hub.folder / "pytorch_model.bin")
    loaded = vt.load("someone/tiny", device="cpu").network
    torch.testing.assert_close(loaded.state_dict(), hub.network.state_dict())


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("someone/tiny@step1000", "tiny@step1000"),
        ("https://huggingface.co/someone/tiny/tree/step1000", "tiny@step1000"),
        ("https://hf.co/someone/tiny/blob/refs%2Fpr%2F1/config.json", "tiny@refs%2Fpr%2F1"),
    ],
)
def test_a_revision_is_fetched_kept_apart_and_named(hub, tmp_path, monkeypatch, name, shown):
    tiny.save(tmp_path / "early", "bert", num_hidden_layers=1)
    assert vt.load("https://huggingface.co/someone/tiny/tree/main").info.name == "tiny"
    assert loading.needs_download(name)
    assert main(["fetch", name, "--to", str(tmp_path / "stick")]) == 0
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "stick"))
    assert loading.needs_download("someone/tiny") and not loading.needs_download(name)
    trace = vt.load(name).trace(tiny.TEXT)
    assert (trace.model, trace.shapes["encoder"][0]) == (shown, 1)


def test_misspelt(hub):
    for revision in ("step7", "../..", ""):
        assert refusal(f"someone/tiny@{revision}") == "hub.no_such_revision"
    assert refusal("someone/tinny") == "hub.not_found"


@pytest.mark.parametrize("trusted", ["", "https://another.example", "this"])
def test_a_mirror_gets_the_token_only_if_it_is_named_for_that(hub, monkeypatch, trusted):
    monkeypatch.setenv(endpoint.TRUSTED_ENV, trusted.replace("this", f"{constants.ENDPOINT}/"))
    hub.sizes["model.safetensors"] = None  # which takes a request of a third kind
    vt.load("someone/tiny")
    assert set(hub.tokens) == {"Bearer hf_made_up" if trusted == "this" else None}
    assert constants.HF_HUB_DISABLE_XET


@pytest.mark.parametrize(
    ("address", "is_hub"),
    [
        ("https://huggingface.co", True),
        ("http://huggingface.co", False),
        ("https://huggingface.co.example", False),
        ("https://huggingface.co@mirror.example", False),
    ],
)
def test_only_the_hub_itself_counts_as_the_hub(monkeypatch, address, is_hub):
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.delenv(endpoint.TRUSTED_ENV, raising=False)
    assert endpoint.may_get_token() == is_hub


def test_gated(hub, monkeypatch):
    hub.gated = True
    assert refusal() == "hub.gated_on_mirror"
    monkeypatch.setenv(endpoint.TRUSTED_ENV, constants.ENDPOINT)
    assert refusal() == "hub.gated"


def test_too_large_is_refused_before_the_weights_are_fetched(hub):
    hub.sizes["model.safetensors"] = 10**14
    assert refusal() == "hub.too_large"
    assert "model.safetensors" not in fetched(hub)


def test_custom_code_is_refused_before_the_weights_are_fetched(hub):
    config = {"model_type": "home-made", "auto_map": {"AutoConfig": "modeling.Config"}}
    (hub.folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    assert refusal() == "hub.custom_code"
    assert "model.safetensors" not in fetched(hub)


def test_offline_sends_no_request(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert refusal() == "hub.offline"
    assert not hub.requests


@pytest.mark.parametrize("stalls", [False, True])
def test_an_unreachable_hub_names_the_setting(stalls, point_at, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT", 0.3)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if stalls:
            port.listen()
        point_at(port.getsockname()[1])
        with pytest.raises(vt.InputError, match="HF_ENDPOINT") as caught:
            vt.load("someone/tiny")
    assert caught.value.message.key == "hub.unreachable"


def test_bertweets_own_files_come_along_with_its_tokenizer_json():
    names = ["bpe.codes", "tokenizer.json", "vocab.txt"]
    assert tokenizer_files([*names, "README.md"]) == names
