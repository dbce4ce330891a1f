"""The Train page in a browser, with real workers."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.runs.small import ENDLESS, configured, finished
from viz_transformer.training.runs import queue

ROWS = "".join(f'"{word}, <b>{n}</b>",{word}\r\n' for n in range(15) for word in ("好", "差"))

pytestmark = pytest.mark.usefixtures("no_runs_left")


def test_from_a_gbk_file_to_a_downloaded_model(tab, new_tab):
    page = tab.open(page="train", data="file", steps=1_000_000)
    content = f"评论,标签\r\n{ROWS}".encode("gbk")
    file = {"name": "评价.csv", "mimeType": "text/csv", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text("gbk")
    tab.press("GBK")
    expect(page.locator(".preview")).to_contain_text("27 examples to train on, and 3 held out")
    expect(page.locator(".preview td").first).to_have_text("好, <b>0</b>")
    tab.press("Start training")
    assert tab.parameters["run"] == "评价"
    page.close()

    later = new_tab()
    page = later.open(page="train", run="评价")
    expect(page.locator(".summary")).to_contain_text("left")
    later.press("Stop")
    expect(page.locator(".summary")).to_contain_text("Stopped at step")
    expect(page.locator(".scores")).to_contain_text("(untrained)")
    with page.expect_download() as download:
        later.press("Download")
    with zipfile.ZipFile(download.value.path()) as packed:
        assert "评价/model.safetensors" in packed.namelist()
    later.press("Try the model")
    expect(page.locator(".picker summary")).to_have_text("Model: 评价")
    assert page.locator("#vt").get_attribute("data-drawn")


def test_pasted_rows_are_previewed_and_stay_out_of_the_address(tab):
    page = tab.open(page="train", data="pasted")
    page.locator('[data-name="rows"] textarea').fill("猫\tcat\n狗\tdog\n鱼\tfish")
    tab.press("Preview")
    expect(page.locator(".preview td")).to_have_text(["猫", "cat", "狗", "dog", "鱼", "fish"])
    page.locator('[data-name="text_column"] select').select_option("2")
    expect(page.locator(".preview td").first).to_have_text("cat")
    assert "cat" not in page.url


def test_replay_overlay_and_delete(tab):
    finished("first", 4), finished("second", 4, seed=1)
    page = tab.open(page="train", run="first")
    title = page.locator('[data-figure="attention"] .titles')
    expect(title).to_contain_text("step 4")
    page.locator('[data-name="moment"] input').fill("0")
    expect(title).to_contain_text("step 0")
    tab.press("▶ Replay")
    expect(title).to_contain_text("step 4")
    expect(page.get_by_role("button", name="▶ Replay")).to_be_visible()
    page.locator('[data-figure="changes"] button[aria-label="Layer 0, head 1"]').click()
    expect(page.locator('[data-figure="before"] .titles')).to_contain_text("head 1 · step 0")
    page.locator(".overlay summary").click()
    page.locator(".overlay .item").click()
    expect(page.locator('[data-figure="loss"] .legendtext')).to_have_text(["first", "second"])
    page.locator(".deleting summary").click()
    tab.press("Delete “first”")
    expect(page.locator(".runs .link")).to_have_text(["second"])


def test_a_confirmation_stays_with_its_run_when_the_list_changes(tab):
    """The owner has Delete open on one visitor's run while another visitor starts one."""
    doomed = finished("doomed", 1, visitor="a" * 64)
    queue.submit("busy", *configured(ENDLESS))  # so that the list refreshes
    page = tab.open(page="train")
    page.locator("tr", has_text="Visitor aaaa").locator(".deleting summary").click()
    newer = finished("newer", 1, visitor="b" * 64)
    expect(page.locator("tr", has_text="Visitor bbbb")).to_be_visible()
    confirm = page.locator(".deleting[open] .item")
    expect(confirm).to_contain_text("Visitor aaaa")
    confirm.click()
    tab.settle()
    assert not doomed.folder.exists() and newer.folder.exists()
