"""A shared server, and a local one that another page tries to use."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from tests.publishing.conftest import serving


def test_the_password_leads_on_to_the_link_that_was_opened(new_tab):
    with serving("en-zh", public=True, password="芝麻") as (address, server):
        tab = new_tab(address, locale="zh-CN")
        page = tab.page
        page.goto(f"{address}?text=Good+morning.&owner={server.access.owner_key}")
        for attempt in ("guess", "芝麻"):
            page.get_by_label("密码").fill(attempt)
            page.get_by_role("button", name="进入").click()
            if attempt == "guess":
                expect(page.locator("#note")).to_contain_text("密码不对")
        expect(tab.settle().locator("#vt[data-drawn]")).to_be_visible()
        assert tab.parameters["text"] == "Good morning." and "owner" not in tab.parameters
        # Still logged in, and the owner.
        expect(tab.open(model="no/such/folder").locator(".problem")).to_contain_text("文件夹")


def test_another_page_cannot_drive_a_local_server(browser, local_app, tmp_path):
    address = local_app[0]
    (tmp_path / "index.html").write_text(
        f'<form method="post" enctype="multipart/form-data" '
        f'action="{address}gradio_api/component_server"><button>Go</button></form>',
        encoding="utf-8",
    )
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other, browser.new_context() as context:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        page.get_by_role("button").click()
        expect(page.locator("body")).to_contain_text("Another web page may not")
        other.shutdown()


def test_a_spaces_badge_leaves_the_language_switch_free(new_tab, local_app):
    def as_a_space(route):
        html = route.fetch().text().replace('"space_id":null', '"space_id":"ada/demo"')
        route.fulfill(body=html, content_type="text/html")

    tab = new_tab()
    tab.page.route(f"{local_app[0]}?*", as_a_space)
    about = {"id": "ada/demo", "author": "ada", "likes": 1}
    tab.page.route("https://huggingface.co/**", lambda route: route.fulfill(json=about))
    tab.page.route("https://fonts.googleapis.com/**", lambda route: route.abort())  # the badge's
    tab.open(lang="en").wait_for_selector("#huggingface-space-header", state="attached")
    assert tab.press("中文").locator("#vt").get_attribute("lang") == "zh"
