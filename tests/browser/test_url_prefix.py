"""The app under a URL prefix, behind a real nginx."""

import shutil
import subprocess
import time
import zipfile
from contextlib import closing, contextmanager, suppress

import httpx
import pytest
from gradio_client import Client
from playwright.sync_api import expect

from tests.conftest import unavailable
from tests.publishing.conftest import serving
from tests.publishing.running import Browser, free_port
from tests.runs.small import finished
from viz_transformer.training.runs import queue
from viz_transformer.ui.server import hosting

CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location / {{ return 404; }}
        location {prefix}/ {{ proxy_pass {upstream}; {options} }}
    }}
}}
"""
AS_IN_THE_MANUAL = """
    proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto $scheme;
    proxy_buffering off; client_max_body_size 13m;
"""


@contextmanager
def nginx(folder, prefix, upstream, options=""):
    """Yields the app's address. nginx strips the prefix if `upstream` ends in a slash."""
    if not (program := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        unavailable("needs nginx")
    port = free_port()
    config = CONFIG.format(port=port, prefix=prefix, upstream=upstream, options=options)
    (folder / "nginx.conf").write_text(config, encoding="utf-8")
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.ConnectError):
                    httpx.get(f"http://127.0.0.1:{port}/", trust_env=False)
                    break
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}{prefix}/"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def run():
    yield (run := finished("proxied", 1))
    queue.delete(run)


@pytest.mark.parametrize(
    ("prefix", "root_path", "strips", "options"),
    [
        ("/user/ada/proxy/7860", "", True, ""),
        ("/viz", "/viz", True, AS_IN_THE_MANUAL),
        ("/viz", "http://127.0.0.1/viz/", False, AS_IN_THE_MANUAL),
    ],
    ids=["unknown prefix", "stripped prefix", "prefix passed on"],
)
def test_everything_works(new_tab, run, monkeypatch, tmp_path, prefix, root_path, strips, options):
    monkeypatch.setenv("GRADIO_ROOT_PATH", root_path)
    with (
        serving(public=not root_path, password="sesame") as (direct, server),
        nginx(tmp_path, prefix, direct if strips else direct.rstrip("/"), options) as address,
    ):
        tab = new_tab(address)  # a request outside the prefix fails the test
        page, failed = tab.page, []
        page.on("response", lambda reply: reply.status >= 400 and failed.append(reply.url))
        page.goto(f"{address}?text={'我喜欢猫。' * 20}&owner={server.access.owner_key}")
        page.get_by_label("Password").fill("sesame")
        with page.expect_response(lambda reply: "/blob/" in reply.url):
            page.get_by_role("button", name="Enter").click()
        expect(tab.settle().locator("#vt[data-drawn]")).to_be_visible()
        assert page.url.startswith(address) and "owner" not in tab.parameters
        assert [cookie["path"] for cookie in page.context.cookies()] == [prefix]
        assert f"viz-transformer.owner{prefix}" in page.evaluate("Object.keys(localStorage)")

        tab.open(page="train", data="file")
        file = {"name": "rows.tsv", "mimeType": "text/plain", "buffer": b"a\tx\nb\ty\nc\tx\nd\ty"}
        page.locator("input[type=file]").set_input_files(file)
        expect(page.locator(".preview td").first).to_be_visible()
        tab.open(page="train", run=run.name)  # the owner's, with plotly's curves
        with page.expect_download() as download:
            tab.press("Download")
        assert zipfile.is_zipfile(download.value.path()) and failed == []

        with closing(Client(address, auth=("", "sesame"), analytics_enabled=False)) as client:
            assert client.predict("猫", api_name="/attention")["model"] == "zh-en"
        visitor = Browser(address)
        assert visitor.get("config").status_code == 401
        visitor.post("login", data={"password": "sesame"})
        assert "no run" in visitor.call({"page": "train", "run": run.name}).text
        assert visitor.get("gradio_api/file=rows.tsv").text.startswith("This server does not")
        assert visitor.call(headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


@pytest.mark.parametrize("options", ["", "proxy_http_version 1.1;"])
def test_a_proxy_that_adds_no_header_makes_nobody_the_owner(local_app, tmp_path, options):
    widget = Browser(local_app[0]).widget()["id"]
    with nginx(tmp_path, "/viz", local_app[0], options) as address:
        as_a_browser = {"Origin": address.removesuffix("/viz/"), "Sec-Fetch-Site": "same-origin"}
        reply = Browser(address).call(widget=widget, headers=as_a_browser if options else None)
    assert (reply.status_code, "--public" in reply.text) == (403, True)


@pytest.mark.parametrize(
    ("setting", "prefix", "url"),
    [
        ("", "", None),
        ("/", "", None),
        ("viz/", "/viz", None),
        ("https://school.example/a%20b", "/a b", "https://school.example/a%20b/"),
    ],
)
def test_the_setting_is_a_path_or_a_url(monkeypatch, setting, prefix, url):
    monkeypatch.setenv("GRADIO_ROOT_PATH", setting)
    assert (hosting.url_prefix(), hosting.public_url()) == (prefix, url)
