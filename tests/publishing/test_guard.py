"""What the server refuses before any page is asked."""

from types import SimpleNamespace

import pytest
from gradio_client import Client
from gradio_client.exceptions import AuthenticationError

from tests.publishing.conftest import serving
from tests.publishing.running import Browser
from viz_transformer.ui.components.runs import archives
from viz_transformer.ui.server import password, quotas
from viz_transformer.ui.server.uploads import UploadStore


def upload(browser, content):
    return browser.post("gradio_api/upload", files={"files": ("rows.csv", content)})


def test_gradio_serves_no_upload_and_no_other_file(public, teachers_folder):
    browser = Browser(public[0])
    (path,) = upload(browser, b"my secret rows").json()
    assert path.isalnum()  # and so names no folder
    for wanted in (path, teachers_folder / "config.json", f"{public[0]}config"):
        for route in ("file=", "file/", "proxy="):
            reply = browser.get(f"gradio_api/{route}{wanted}")
            assert (reply.status_code, "does not offer" in reply.text) == (403, True)


def test_a_trained_model_still_leaves(public, teachers_folder, monkeypatch):
    monkeypatch.setattr(archives, "card_files", lambda run, language: {})
    run = SimpleNamespace(name="我的 run", folder=teachers_folder.parent, model=teachers_folder)
    run.status = lambda: SimpleNamespace(state="finished")
    browser, address = Browser(public[0]), archives.download_block(run, "en").address
    reply, listing = browser.get(address), browser.get(address.rpartition("/")[0])
    archives.delete_archive(run)
    assert reply.content.startswith(b"PK") and listing.status_code == 404
    assert archives.archives_folder().parent.name not in address


def test_pupils_who_upload_the_same_handout_each_get_it(public):
    browser = Browser(public[0])
    tickets = [upload(browser, b"text,label\nhandout,a\nsecond,b").text for _ in range(2)]
    for ticket, pupil in zip(tickets, ("first-pupil", "second-pupil"), strict=True):
        address = {"page": "train", "data": "file"}
        assert "handout" in browser.call(address, form={"files": ticket}, visitor=pupil).text


def test_requests_and_unread_uploads_are_capped(public, monkeypatch):
    browser = Browser(public[0])
    assert upload(browser, b"x" * (quotas.UPLOAD_BYTES + 20_000)).status_code == 413
    assert browser.post("gradio_api/upload", content=iter([b"in", b"chunks"])).status_code == 413
    monkeypatch.setattr(quotas, "REQUEST_BYTES", 10_000)
    assert browser.call(form={"pasted": "x" * 10_000}).status_code == 413
    monkeypatch.setattr(quotas, "UNCLAIMED_UPLOAD_BYTES", 1_000_000)
    uploads = UploadStore()
    tickets = [uploads.put("rows.csv", bytes(400_000)) for _ in range(3)]
    assert list(uploads.unclaimed) == tickets[1:]


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},  # another program's page on localhost
        {"Origin": "http://elsewhere.example"},
        {"Origin": "null"},
        {"Host": "rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
def test_only_its_own_page_drives_a_local_server(local, headers):
    browser = Browser(local[0])
    assert browser.call(headers=headers).status_code == 403
    assert browser.call(headers={"Origin": local[0].rstrip("/")}).json()["drawn"]


def test_only_a_public_server_may_be_framed_or_relayed(local, public):
    assert Browser(local[0]).get("").headers["content-security-policy"] == "frame-ancestors 'self'"
    assert "content-security-policy" not in Browser(public[0]).get("").headers
    relayed = {"X-Forwarded-Host": "class.example", "Origin": "http://class.example"}
    assert Browser(public[0]).call(headers=relayed).json()["drawn"]


def test_a_password_covers_pages_arrays_uploads_and_the_api(monkeypatch):
    monkeypatch.setattr(password, "PAUSE", 0)
    with serving(public=True, password="芝麻 open") as (address, server):
        pupil, stranger = Browser(address), Browser(address)
        assert (
            pupil.post("?text=hi", data={"password": "芝麻 open"}).headers["location"]
            == "./?text=hi"
        )
        widget = pupil.widget()
        root = widget["props"]["props"]["assets"].removesuffix("/ui/static")
        blob = f"{root}/blob/{server.blobs.put(b'weights')}"
        assert pupil.page()["drawn"] and pupil.get(blob).content == b"weights"

        assert stranger.post("", data={"password": "guess"}).status_code == 401
        assert 'type="password"' in stranger.get("").text
        refused = [stranger.call(widget=widget["id"]), upload(stranger, b"rows")]
        refused += [stranger.get(path) for path in (blob, "config", "gradio_api/info")]
        refused.append(stranger.post("gradio_api/call/attention", json={"data": ["猫"]}))
        assert {reply.status_code for reply in refused} == {401}

        for auth in (None, ("", "guess")):
            with pytest.raises(AuthenticationError):
                Client(address, auth=auth, analytics_enabled=False)
        client = Client(address, auth=("", "芝麻 open"), analytics_enabled=False)
        assert client.predict("猫", api_name="/attention")["model"] == "zh-en"
        client.close()
