"""Users who do not wait: clicks during a request, double clicks, reloads, Back, and two tabs."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.browser.test_media import TITLE, choose
from tests.models import tiny_media
from tests.runs.small import finished
from viz_transformer.training.runs.folder import all_runs

LARGE = '[data-figure="attention"]'

pytestmark = pytest.mark.usefixtures("no_runs_left")


@pytest.fixture(scope="module")
def vit(tmp_path_factory):
    return str(tiny_media.saved("vit", tmp_path_factory.mktemp("media") / "vit"))


@contextmanager
def slow_server(tab):
    """No request is answered until the block ends."""
    held = []
    tab.page.route("**/component_server/**", lambda route: held.append(route))
    yield held
    tab.page.unroute_all()  # and lets the held requests go
    tab.settle()


def click(tab, name):
    tab.page.get_by_role("button", name=name, exact=True).click()


def test_a_model_that_is_chosen_in_mid_request_wins(tab):
    page = tab.open()
    with slow_server(tab):
        field = page.locator('[data-name="text"] textarea')
        field.fill("to be")
        field.press("Enter"), field.press("Enter")
        page.locator(".picker summary").click()
        page.locator(".picker .item", has_text="shakespeare").click()
    expect(page.locator(f"{LARGE} .titles")).to_contain_text("shakespeare")
    assert page.locator("#vt").get_attribute("data-drawn") == "5"
    page.go_back(), page.go_back()  # the second Enter left no entry of its own
    assert tab.parameters.keys() == {"layer", "head"}


def test_start_starts_one_run_which_outlives_a_reload(tab):
    page = tab.open(page="train", data="reverse", steps=1_000_000)
    with slow_server(tab):
        page.get_by_role("button", name="Start training").dblclick()
        click(tab, "Start training")
    assert [run.name for run in all_runs()] == [tab.parameters["run"]]
    page.reload()
    expect(tab.settle().get_by_role("button", name="Stop", exact=True)).to_be_visible()
    page.go_back(), page.go_forward()
    expect(tab.settle().locator(".summary")).to_contain_text(tab.parameters["run"])
    assert len(all_runs()) == 1


def test_a_click_acts_on_what_was_shown_when_it_was_made(tab):
    page = tab.open(layer=0, head=1)
    with page.expect_download() as download, slow_server(tab):
        click(tab, "Lines")
        page.locator(LARGE).get_by_text("Save", exact=True).click()
        page.locator(LARGE).get_by_role("button", name="SVG, Fitted").click()
        click(tab, "Positions")
    assert "Layer 0, head 1" in download.value.path().read_text(encoding="utf-8")
    expect(page.locator(LARGE)).to_have_count(0)
    expect(page.locator(".error:visible")).to_have_count(0)


def test_a_control_of_a_page_that_was_left_does_nothing(tab):
    tab.open()
    with slow_server(tab):
        click(tab, "Positions")
        click(tab, "Lines")
    assert tab.parameters == {"page": "positions"}


def test_back_is_not_undone_by_a_late_answer(tab):
    page = tab.open(lesson="heads")
    first = tab.parameters
    with slow_server(tab):
        page.evaluate("history.pushState(null, '', '?lesson=masks')")
        page.evaluate("dispatchEvent(new PopStateEvent('popstate'))")
        page.go_back()
    assert tab.parameters == first
    expect(page.locator(".lesson")).to_contain_text("Multi-head attention")


def test_back_and_forward_retrace_pages_and_uploads(tab, vit):
    page, seen = tab.open(), []

    def screen():
        tab.settle()
        return page.locator(f".titles, {TITLE}, .error").all_inner_texts()

    for label in ("Step by step", "Masks", "Lessons"):
        seen.append(screen())
        tab.press(label)
    for earlier in reversed(seen):
        page.go_back()
        assert screen() == earlier
    tab.open(model=vit)
    for seed, name in enumerate(("first.png", "second.png")):
        choose(tab, name, tiny_media.png(seed))
        expect(page.locator(TITLE)).to_have_text(name)
    page.go_back()
    expect(page.locator(TITLE)).to_have_text("first.png")
    page.go_forward()
    expect(page.locator(TITLE)).to_have_text("second.png")


def test_an_example_that_is_chosen_during_an_upload_stays(tab, vit):
    page = tab.open(model=vit)
    with slow_server(tab):
        with page.expect_request("**/component_server/**"):
            choose(tab, "mine.png", tiny_media.png())
        page.locator(".examples .chip").last.click()
    assert "upload" not in tab.parameters
    expect(page.locator(TITLE)).to_have_text(tab.parameters["sample"])


def test_a_run_that_another_tab_deleted_is_named_with_a_way_on(tab):
    run = finished("gone", 2)
    page = tab.open(page="train", run="gone")
    other = type(tab)(page.context.new_page(), tab.address)
    other.open(model="gone", text="123")
    page.locator(".deleting summary").click()
    tab.press("Delete “gone”")
    assert not run.folder.exists()
    other.type("456")
    expect(other.page.locator("figure")).to_have_count(0)
    for address in (
        {"model": "gone"},
        {"model_b": "gone"},
        {"page": "train", "run": "gone"},
        {"page": "train", "data": "reverse", "base": "gone"},
    ):
        expect(tab.open(**address).locator(".error:visible")).to_contain_text("gone")
        if "base" not in address:  # which has a menu of others
            page.locator(".error:visible + button").click()
            expect(tab.settle().locator(".error:visible")).to_have_count(0)
