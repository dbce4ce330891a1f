"""A server that goes away under an open page, and input that is too large to send to it."""

import threading
from urllib.parse import urlsplit

import pytest
from gradio.context import Context
from playwright.sync_api import expect

from tests.browser.test_media import TITLE, choose
from tests.models import tiny, tiny_media
from viz_transformer.training.runs.folder import all_runs
from viz_transformer.ui.app import start_server
from viz_transformer.ui.server import quotas

LARGE, BANNER = '[data-figure="attention"]', ".banner"
LONG = "".join(map(chr, range(0x4E00, 0x4E00 + 120)))  # its numbers are fetched on demand


class Restartable:
    def __init__(self, **options):
        self.options = options
        self.start()
        self.address = self.app.local_url
        self.options["port"] = urlsplit(self.address).port

    def start(self):
        Context.id = 0  # as in a new process, so that the widget keeps its number
        self.app, self.server = start_server(host="127.0.0.1", **self.options)

    def stop(self):
        self.app.close(verbose=False)

    def restart(self):
        self.stop()
        self.start()


@pytest.fixture(scope="module")
def served(browser):
    served = Restartable()
    yield served
    served.stop()


@pytest.fixture
def tab(new_tab, served):
    return new_tab(served.address)


def test_a_save_waits_for_the_server(tab, served):
    page = tab.open(layer=1, head=2)
    served.stop()
    page.locator(LARGE).get_by_text("Save", exact=True).click()
    page.locator(LARGE).get_by_role("button", name="SVG, Fitted").click()
    expect(page.locator(BANNER)).to_contain_text("does not answer")
    expect(page.locator(BANNER)).to_be_in_viewport()
    expect(page.locator(".page.waiting")).to_be_attached()
    with page.expect_download() as download:
        served.start()
    assert "Layer 1, head 2" in download.value.path().read_text(encoding="utf-8")
    expect(page.locator(BANNER)).to_be_hidden()


def test_a_lost_click_is_owned_up_to_and_not_repeated(tab, served):
    page = tab.open(page="train", data="reverse")
    served.stop()
    page.get_by_role("button", name="Start training").click()
    expect(page.locator(BANNER)).to_contain_text("does not answer")
    served.start()
    expect(tab.settle().locator(BANNER)).to_contain_text("may not have reached")
    assert "does not answer" not in page.locator(BANNER).inner_text() and not all_runs()


def test_a_sentence_whose_numbers_did_not_arrive_is_not_left_blank(tab):
    page = tab.open(text=LONG, stack="encoder", layer=0, head=0)
    page.route("**/blob/*", lambda route: route.abort(), times=1)
    tab.press("Sentence")
    expect(page.locator(f"{LARGE} .stage")).to_contain_text(LONG[-1])


def test_a_zoomed_matrix_gets_its_numbers_from_the_new_server(tab, served):
    page = tab.open(text=LONG, stack="encoder", layer=0, head=0)
    served.restart()
    with page.expect_response(lambda reply: "/blob/" in reply.url and reply.ok):
        page.locator(LARGE).get_by_role("button", name="Zoom in").click()
    page.locator(f"{LARGE} .stage").hover()
    expect(page.locator(".tooltip b")).to_contain_text("0.")


def test_uploads_that_the_restart_lost_are_asked_for_again(tab, served, tmp_path):
    page = tab.open(model=tiny_media.saved("vit", tmp_path / "vit"))
    choose(tab, "mine.png", tiny_media.png())
    expect(page.locator(TITLE)).to_have_text("mine.png")
    served.restart()
    tab.press("中文")
    expect(page.locator(".problem")).to_contain_text("请重新上传")
    expect(page.locator("figure")).to_have_count(0)
    choose(tab, "again.png", tiny_media.png())
    expect(page.locator(LARGE)).to_be_visible()


def test_a_search_that_the_restart_ended_begins_again(tab, served, tmp_path):
    sizes = {"max_position_embeddings": 600, "num_hidden_layers": 40}
    tiny.save(tmp_path, "llama", eos_token_id=None, **sizes)
    page = tab.open(page="decoding", model=tmp_path, text="the cat", beams=10, max_new_tokens=512)
    jobs = served.server.jobs
    served.stop()
    for key in list(jobs.jobs):
        jobs.forget(key)
    expect(page.locator(BANNER)).to_be_visible()
    served.start()
    expect(page.locator(BANNER)).to_be_hidden()
    tab.press("Stop")
    expect(page.locator(".verdict")).to_contain_text("has not finished")


def test_a_download_that_the_restart_ended_is_offered_again(tab, served, monkeypatch):
    ended = threading.Event()
    monkeypatch.setattr("viz_transformer.ui.context.needs_download", lambda name: "/" in name)
    monkeypatch.setattr(
        "viz_transformer.ui.components.download_card.download", lambda *_: ended.wait()
    )
    button = tab.open(model="not/here").get_by_role("button", name="Download", exact=False)
    button.click()
    expect(button).to_have_count(0)
    served.restart()
    ended.set()
    expect(button).to_be_visible()


def test_a_painter_that_failed_to_arrive_is_fetched_again(tab):
    page = tab.open()
    page.route("**/web/tree.js", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Decoding", exact=True).click()
    expect(page.locator(".of-tree")).to_be_visible()


def test_a_first_request_that_fails_is_explained_in_both_languages(tab):
    tab.page.route("**/component_server/**", lambda route: route.abort(), times=1)
    tab.page.goto(tab.address)
    expect(tab.page.locator(BANNER)).to_contain_text("服务器没有响应")
    expect(tab.settle().locator(LARGE)).to_be_visible()


def test_what_is_too_large_to_send_stays_in_its_field(new_tab, monkeypatch):
    monkeypatch.setattr(quotas, "REQUEST_BYTES", 200_000)
    served = Restartable(public=True)
    tab = new_tab(served.address)
    page = tab.open(page="train", data="pasted")
    page.locator('[data-name="rows"] textarea').fill("cat " * 60_000)
    tab.press("Preview")
    expect(page.locator(BANNER)).to_contain_text("too much to paste")
    tab.open()
    tab.type(book := "猫" * 10_000)
    expect(page.locator(BANNER)).to_contain_text("too long")
    expect(page.locator('[data-name="text"] textarea')).to_have_value(book)
    assert page.reload().ok
    served.stop()
