"""The starter notebook and the JupyterHub recipe, in a real JupyterLab."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.test_attention import thumbnail, title
from tests.test_docs import ROOT, examples

pytestmark = pytest.mark.slow

PREFIX = "/user/ada/"
(HUB_RECIPE,) = [code for code in examples("docs/notebooks.md", "python") if "JUPYTERHUB" in code]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    "notebook-extension/tracker": {"windowingMode": "none"},  # or it hides the cells off screen
}
OFFLINE = [
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


@pytest.fixture
def lab(tmp_path, new_tab):
    """The starter notebook, with the recipe as its last cell, open in a tab."""
    notebook = json.loads((ROOT / "docs/starter.ipynb").read_text(encoding="utf-8"))
    notebook["cells"].append(notebook["cells"][-1] | {"id": "recipe", "source": HUB_RECIPE})
    (tmp_path / "starter.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    for name, content in SETTINGS.items():
        file = tmp_path / f"settings/@jupyterlab/{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(content), encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, token = probe.getsockname()[1], secrets.token_hex(16)
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", *OFFLINE),
        *("--ip=127.0.0.1", f"--port={port}", f"--ServerApp.base_url={PREFIX}"),
        "--LabApp.expose_app_in_browser=True",
    ]
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")
    environment = dict.fromkeys(folders, str(tmp_path / ".jupyter")) | {
        "JUPYTERLAB_SETTINGS_DIR": str(tmp_path / "settings"),
        "JUPYTER_TOKEN": token,
        "JUPYTERHUB_SERVICE_PREFIX": PREFIX,
    }
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | environment) as server:
        try:
            address = f"http://127.0.0.1:{port}{PREFIX}"
            wait_for(server, f"{address}api")
            page = new_tab("http://127.0.0.1:", color_scheme="null").page
            page.goto(f"{address}lab/tree/starter.ipynb?token={token}")
            expect(page.get_by_text("| Idle")).to_be_visible()
            yield page
            page.goto("about:blank")
        finally:
            server.terminate()


def wait_for(server, address):
    while server.poll() is None:
        try:
            return httpx.get(address, trust_env=False, timeout=60)
        except httpx.ConnectError:
            time.sleep(0.2)
    pytest.fail("JupyterLab did not start")


def command(page, name, **arguments):
    page.evaluate("([name, args]) => jupyterapp.commands.execute(name, args)", [name, arguments])


def app_frame(cell):
    """The app under this cell, once it has drawn the model in memory for its owner."""
    cell.locator("iframe").scroll_into_view_if_needed()
    frame = cell.frame_locator("iframe")
    expect(frame.locator("#vt[data-drawn]")).to_contain_text("zh-en (in memory)")
    expect(frame.locator('[data-name="model"] textarea')).to_be_attached()  # only an owner has it
    return frame


def test_the_starter_notebook_runs_and_shows_everything(lab, tmp_path):
    cells = lab.locator(".jp-CodeCell")
    model, trace, answer, _, decoding, _, local, hub = map(cells.nth, range(8))
    hub.locator(".jp-InputPrompt").click()
    command(lab, "notebook:run-all-above")
    field = app_frame(local).locator('[data-name="text"] textarea')
    field.fill("你好。")
    field.press("Enter")
    expect(local.frame_locator("iframe").locator("#vt")).to_have_attribute("data-drawn", "4")
    lab.screenshot(path=tmp_path / "app.png")

    expect(model.locator(".jp-OutputArea")).to_contain_text("Model('zh-en', task='translation'")
    expect(answer.locator(".jp-OutputArea")).to_contain_text("Answer('I met my teacher")
    assert (tmp_path / "attention.png").stat().st_size and (tmp_path / "tree.svg").stat().st_size
    trace.locator("iframe").scroll_into_view_if_needed()
    thumbnail(trace.frame_locator("iframe"), 1, 2).click()
    expect(title(trace.frame_locator("iframe"))).to_have_text("Layer 1, head 2")
    lab.screenshot(path=tmp_path / "trace.png")

    command(lab, "apputils:change-theme", theme="JupyterLab Dark")
    decoding.locator("iframe").scroll_into_view_if_needed()
    tree = decoding.frame_locator("iframe")
    expect(tree.locator("#vt")).to_have_attribute("data-theme", "dark")
    expect(tree.locator(".node.on-path").filter(has_text="cats")).to_be_visible()
    expect(lab.locator("#jupyterlab-splash")).to_have_count(0)
    lab.screenshot(path=tmp_path / "tree.png")

    hub.locator(".jp-InputPrompt").click()
    command(lab, "notebook:run-cell")
    app_frame(hub)
    assert hub.locator("iframe").get_attribute("src").startswith(f"{PREFIX}proxy/")
    lab.screenshot(path=tmp_path / "hub.png")
    warnings = lab.locator('[data-mime-type="application/vnd.jupyter.stderr"]').all_inner_texts()
    assert [text for text in warnings if "IProgress not found" not in text] == []  # tqdm's own
