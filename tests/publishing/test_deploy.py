"""`deploy`, against a stand-in for the Hub on a loopback port."""

import base64
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import gradio
import pytest
from huggingface_hub import SpaceCard, constants

from viz_transformer.cli import main, space
from viz_transformer.models.catalog import shipped_names


class StandIn(BaseHTTPRequestHandler):
    """Keeps one Space in the server's `files`. Weights go by Git LFS, as on the Hub."""

    def do_GET(self):
        path = urlsplit(self.path).path
        if self.server.created is None:
            self.reply({"error": "not found"}, 404, {"X-Error-Code": "RepoNotFound"})
        elif "/tree/" in path:
            self.reply(
                [{"type": "file", "path": p, "size": 1, "oid": "0"} for p in self.server.files]
            )
        else:
            self.reply({"id": "ada/demo", "private": self.server.created["private"]})

    def do_PUT(self):
        self.server.large[self.path.rpartition("/")[2]] = self.body()
        self.reply({})

    def do_POST(self):
        hub, path, body = self.server, urlsplit(self.path).path, self.body()
        if path.endswith("/validate-yaml"):
            self.reply({})
        elif hub.refusal:
            self.reply({"error": "the stand-in says no"}, hub.refusal)
        elif path.endswith("/repos/create"):
            asked = json.loads(body)
            hub.created = asked | {"private": asked.get("visibility") == "private"}
            self.reply({"url": f"{hub.address}/spaces/ada/demo"})
        elif path.endswith("/hardware"):
            hub.created["hardware"] = json.loads(body)["flavor"]
            self.reply({"stage": "BUILDING"})
        elif "/preupload/" in path:
            self.reply({"files": [self.way(file["path"]) for file in json.loads(body)["files"]]})
        elif path.endswith("/objects/batch"):
            self.reply({"objects": [self.place(item) for item in json.loads(body)["objects"]]})
        else:
            self.commit(map(json.loads, body.splitlines()))

    def way(self, path):
        mode = "lfs" if path.endswith(".safetensors") else "regular"
        return {"path": path, "uploadMode": mode, "shouldIgnore": False}

    def place(self, item):
        return item | {"actions": {"upload": {"href": f"{self.server.address}/lfs/{item['oid']}"}}}

    def commit(self, lines):
        for line in lines:
            file = line["value"]
            if line["key"] == "file":
                self.server.files[file["path"]] = base64.b64decode(file["content"])
            elif line["key"] == "lfsFile":
                self.server.files[file["path"]] = self.server.large[file["oid"]]
            elif line["key"] == "deletedFile":
                del self.server.files[file["path"]]
        address = f"{self.server.address}/spaces/ada/demo/commit/{'a' * 40}"
        self.reply({"commitUrl": address, "commitOid": "a" * 40})

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def reply(self, content, status=200, headers=None):
        body = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.created, server.refusal, server.files, server.large = None, None, {}, {}
        monkeypatch.setattr(constants, "ENDPOINT", server.address)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setenv("VIZ_TRANSFORMER_TOKEN_ENDPOINT", server.address)
        monkeypatch.setenv("HF_TOKEN", "hf_made_up_for_the_stand_in")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_upload_is_the_dry_run(hub, tmp_path, capsys):
    assert main(["deploy", "ada/demo", "--dry-run", str(tmp_path)]) == 0
    assert hub.created is None
    assert main(["deploy", "ada/demo"]) == 0
    assert f"{hub.address}/spaces/ada/demo" in capsys.readouterr().out
    assert (hub.created["sdk"], hub.created["hardware"]) == ("gradio", "zero-a10g")
    assert hub.files.keys() == contents(tmp_path).keys()
    assert [
        name for name, content in contents(tmp_path).items() if hub.files[name] != content
    ] == []
    assert not any(b"hf_made_up" in content for content in hub.files.values())
    assert all(f"checkpoints/{name}/model.safetensors" in hub.files for name in shipped_names())
    assert {name.partition("/")[0] for name in hub.files} == {
        *("app.py", "requirements.txt", "README.md", "LICENSE", "viz_transformer", "checkpoints")
    }


def test_a_second_upload_removes_only_our_old_files_and_keeps_the_hardware(hub):
    hub.created = {"hardware": "t4-small", "private": False}
    hub.files = {"viz_transformer/ui/gone.py": b"", ".gitattributes": b"", "notes.md": b""}
    assert main(["deploy", "ada/demo", "--private"]) == 2
    assert len(hub.files) == 3
    assert main(["deploy", "ada/demo"]) == 0
    assert "viz_transformer/ui/gone.py" not in hub.files and "notes.md" in hub.files
    assert hub.created["hardware"] == "t4-small"
    assert main(["deploy", "ada/demo", "--hardware", "cpu"]) == 0
    assert hub.created["hardware"] == "cpu-basic"
    assert space.ZERO_GPU_TORCH not in hub.files["requirements.txt"].decode()


@pytest.mark.parametrize(("status", "cause"), [(403, "write access"), (402, "over 30 days old")])
def test_a_refusal_is_explained(hub, capsys, status, cause):
    hub.refusal = status
    assert main(["deploy", "ada/demo", "--hardware", "cpu-basic"]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("trusted", ["", "https://another.example"])
def test_a_mirror_gets_neither_the_token_nor_a_request(hub, monkeypatch, capsys, trusted):
    monkeypatch.setenv("VIZ_TRANSFORMER_TOKEN_ENDPOINT", trusted)
    monkeypatch.setattr(hub, "verify_request", lambda *request: asked.append(request))
    asked = []
    assert main(["deploy", "ada/demo"]) == 2
    assert "not the Hugging Face Hub" in capsys.readouterr().err
    assert asked == []


def test_mistakes_are_refused_before_anything_is_sent(hub, tmp_path, capsys):
    (tmp_path / "thesis.txt").touch()
    mistakes = {
        "USER/SPACE": ["demo"],
        "no hardware": ["ada/demo", "--hardware", "abacus"],
        "never uploaded": ["ada/demo", "--model", str(tmp_path)],
        "not empty": ["ada/demo", "--dry-run", str(tmp_path)],
        "Cannot write": ["ada/demo", "--dry-run", str(tmp_path / "thesis.txt")],
    }
    for cause, words in mistakes.items():
        assert main(["deploy", *words]) == 2
        assert cause in capsys.readouterr().err
    assert hub.created is None


def test_front_matter_and_requirements(tmp_path):
    assert main(["deploy", "ada/1.0", "--dry-run", str(tmp_path), "--model", "gpt2"]) == 0
    card = SpaceCard.load(tmp_path / "README.md").data
    assert (card.title, card.sdk, card.sdk_version) == ("1.0", "gradio", gradio.__version__)
    assert (card.python_version, card.models) == ("3.12.12", ["openai-community/gpt2"])
    assert len(card.short_description) <= 60
    assert "--model=openai-community/gpt2" in (tmp_path / card.app_file).read_text("utf-8")
    lines = (tmp_path / "requirements.txt").read_text("utf-8").splitlines()
    assert {"spaces", "torch>=2.11,<2.12", "av>=14"} <= set(lines)
    assert not any(line.startswith((".", "-")) for line in lines)


def test_every_tracked_file_of_the_package_is_taken():
    listing = ["git", "ls-files", "viz_transformer"]
    tracked = subprocess.run(listing, cwd=space.PACKAGE.parent, capture_output=True, text=True)
    if not tracked.stdout:
        pytest.skip("needs a git clone")
    assert set(map(Path, tracked.stdout.split())) <= {name for _, name in space.copied_files()}


def test_stray_files_stay_behind(tmp_path, monkeypatch):
    strays = [".env", "token", "data.csv", ".hidden/a.py", "__pycache__/a.pyc"]
    strays += ["checkpoints/my-run/config.json", "checkpoints/zh-en/optimizer.pt"]
    for name in [*strays, "a.py", "checkpoints/zh-en/config.json"]:
        (path := tmp_path / "package" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    monkeypatch.setattr(space, "PACKAGE", tmp_path / "package")
    monkeypatch.setattr(space, "checkpoints_folder", lambda: tmp_path / "package" / "checkpoints")
    taken = [name.as_posix() for _, name in space.copied_files()]
    assert taken == ["package/a.py", "checkpoints/zh-en/config.json"]
