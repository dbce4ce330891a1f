"""Starting the app: offline, behind a proxy, and as a Space."""

import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.models import tiny
from tests.models.test_download import hub, point_at  # noqa: F401
from tests.publishing.conftest import serving
from tests.publishing.running import Browser, free_port, running
from viz_transformer.cli import main
from viz_transformer.cli.commands import serve
from viz_transformer.errors import InputError
from viz_transformer.models.catalog import shipped_names
from viz_transformer.ui.app import start_server
from viz_transformer.ui.server import hosting
from viz_transformer.ui.server.access import OWNER_KEY, Access

CLONE = Path(__file__).parents[2]
# In ZeroGPU mode `spaces` uses three things that a CPU build of torch lacks.
AS_ON_ZERO_GPU = """
import runpy, torch
if torch.version.cuda is None:
    torch.version.cuda, torch._C._cuda_init, torch.cuda._is_in_bad_fork = "12.8", None, bool
runpy.run_path("app.py", run_name="__main__")
"""


@pytest.mark.usefixtures("hub")
def test_fetched_models_serve_offline_behind_a_dead_proxy_and_beside_another_user(tmp_path):
    stick = tmp_path / "U盘"
    assert main(["fetch", "someone/tiny", "zh-en", "--to", str(stick)]) == 0
    assert not any(path.is_symlink() for path in stick.rglob("*"))
    (tmp_path / "cache").rename(tmp_path / "left at home")

    proxy = f"127.0.0.1:{free_port()}"
    settings = {"http_proxy": f"http://{proxy}", "all_proxy": f"socks5://{proxy}", "no_proxy": ""}
    command = [sys.executable, CLONE / "app.py", "--public", "--models-in", stick]
    command += ["--model", "someone/tiny"]
    (tmp_path / "gradio").touch()  # Gradio's shared temporary folder, unusable even by root
    settings |= {"TMPDIR": str(tmp_path), "GRADIO_TEMP_DIR": ""}
    with running(command, tmp_path, HF_HUB_OFFLINE="1", **settings) as (address, output):
        assert f"{address}?owner=" in output.readline()
        assert Browser(address).page(text="the cat")["drawn"]


def test_downloads_keep_the_proxy(monkeypatch):
    monkeypatch.delenv("no_proxy", raising=False)
    with hosting.without_proxy():
        assert os.environ.get(hosting.NO_PROXY) == "*"
    assert hosting.NO_PROXY not in os.environ


def test_an_unusable_temporary_folder_is_not_blamed_on_the_port(monkeypatch, tmp_path):
    """In a notebook, Gradio may have chosen its folder before we are imported."""
    (tmp_path / "gradio").touch()
    monkeypatch.setattr("gradio.routes.DEFAULT_TEMP_DIR", str(tmp_path / "gradio"))
    with pytest.raises(InputError, match="Set GRADIO_TEMP_DIR"), serving():
        pass


class TunnelBroker(BaseHTTPRequestHandler):
    """An HTTP proxy that itself answers Gradio's request for a tunnel server."""

    def do_GET(self):
        self.server.paths.append(self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'[{"host": "127.0.0.1", "port": 1, "root_ca": ""}]')


def test_a_share_link_is_requested_through_the_users_proxy(monkeypatch, tmp_path):
    broker = f"http://127.0.0.1:{free_port()}/tunnel-request"  # only the proxy can answer
    monkeypatch.setattr("gradio.networking.GRADIO_API_SERVER", broker)
    monkeypatch.setattr("gradio.tunneling.Tunnel.start_tunnel", lambda _: "http://link.invalid")
    monkeypatch.chdir(tmp_path)  # Gradio writes a certificate here
    monkeypatch.setenv("no_proxy", "")
    with ThreadingHTTPServer(("127.0.0.1", 0), TunnelBroker) as proxy:
        proxy.paths = []
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
        app, server = start_server(host="127.0.0.1", share=True)
        app.close(verbose=False)
        proxy.shutdown()
    assert proxy.paths == [broker]
    assert app.share_url == "https://link.invalid" and server.access.public
    with pytest.raises(InputError, match="Cannot create a share link"):
        start_server(host="127.0.0.1", share=True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["fetch"], "--all"),
        (["fetch", "gpt2", "no such"], "no model named"),
        (["serve", "--password", ""], "password is empty"),
        (["serve", "--models-in", str(CLONE / "docs")], "no fetched models"),
    ],
)
def test_a_mistake_is_named(words, cause, capsys):
    assert main(words) == 2
    assert cause in capsys.readouterr().err


def test_nothing_imports_torch_before_spaces_could():
    program = (
        "import sys, app, viz_transformer.cli.commands.serve; sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=CLONE, check=True)


def test_a_class_is_told_the_address_and_a_spaces_log_is_not_told_the_key(monkeypatch):
    access = Access(public=True)

    def greeting():
        return "\n".join(
            map(str, serve.startup_messages("http://localhost:7860/", "0.0.0.0", access))
        )

    monkeypatch.setattr(serve, "network_addresses", lambda: ["192.0.2.7"])
    assert "http://192.0.2.7:7860/" in greeting() and access.owner_key in greeting()
    monkeypatch.setenv("SPACE_ID", "ada/demo")
    assert access.owner_key not in greeting()


class DeviceApi(BaseHTTPRequestHandler):
    """What `spaces` reports to on ZeroGPU."""

    def do_POST(self):
        self.server.paths.append(self.path)
        self.send_response(200)
        self.end_headers()


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    """The Space's folder, and a Python that has nothing but its requirements."""
    root = tmp_path_factory.mktemp("space")
    # On this hardware any torch will do, so the tests' own release can be used again.
    assert main(["deploy", "ada/demo", "--hardware", "cpu", "--dry-run", str(root / "app")]) == 0
    subprocess.run([sys.executable, "-m", "venv", root / "env"], check=True)
    python = root / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"
    (root / "requirements.txt").write_bytes((root / "app" / "requirements.txt").read_bytes())
    import torch

    wanted = ["-r", "requirements.txt", f"torch=={torch.__version__.partition('+')[0]}"]
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "--no-compile", *wanted], cwd=root, check=True
    )
    return root / "app", python


@pytest.mark.slow
@pytest.mark.parametrize("zero_gpu", [False, True])
def test_the_folder_starts_as_a_space(space, tmp_path, zero_gpu):
    folder, python = space
    key = "a-key-of-sixteen-or-more"
    with ThreadingHTTPServer(("127.0.0.1", 0), DeviceApi) as api:
        api.paths = []
        threading.Thread(target=api.serve_forever, daemon=True).start()
        settings = {
            "SPACE_ID": "ada/demo",
            "SYSTEM": "spaces",
            "GRADIO_SSR_MODE": "true",
            "SPACES_ZERO_GPU": str(zero_gpu).lower(),
            "SPACES_ZERO_DEVICE_API_URL": f"http://127.0.0.1:{api.server_port}",
            "ZEROGPU_OFFLOAD_DIR": str(tmp_path),
            OWNER_KEY: key,
        }
        command = [python, "-c", AS_ON_ZERO_GPU] if zero_gpu else [python, "app.py"]
        with running(command, folder, **settings) as (address, output):
            assert key not in output.readline()
            browser = Browser(address)
            assert all(browser.page(model=name)["drawn"] for name in shipped_names())
            for page in ("steps", "positions", "masks", "decoding", "train"):
                assert not re.search('"style": ?"error"', browser.call({"page": page}).text), page
            saved = browser.call(save={"figure": "attention", "format": "png"}).json()
            assert saved["download"]["name"].endswith("_attention.png")
            own_folder = {"model": str(folder / "checkpoints" / "zh-en"), "text": "猫"}
            assert "not offered" in browser.call(own_folder).text
            assert browser.call(own_folder, owner_key=key).json()["drawn"]
            tiny.save(tmp_path / "bert", "bert")
            from_hub = {"model": str(tmp_path / "bert"), "text": "the cat"}
            assert browser.call(from_hub, owner_key=key).json()["drawn"]
        api.shutdown()
    assert api.paths == ["/startup-report"] * zero_gpu


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="the script needs bash")
def test_an_install_from_git_serves_its_checkpoints():
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [CLONE / ".ci" / "wheel", f"git+{CLONE.as_uri()}"]
    output = subprocess.check_output(command, env=os.environ | {"PATH": path}, text=True)
    assert "zh-en" in output
