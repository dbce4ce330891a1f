import pytest
from playwright.sync_api import expect


def test_curves_grow_after_a_click_and_stop_at_another(tab):
    page = tab.open(page="efficiency", longest=65536)
    expect(page.locator(".methods figure")).to_have_count(5)
    expect(page.locator(".measured")).to_have_count(0)
    tab.press("Measure")
    expect(page.locator(".measured .scatterlayer .trace")).to_have_count(10)
    tab.press("Stop")
    expect(page.get_by_text("Stopped before the end.")).to_be_visible()
    with page.expect_download() as download:
        tab.press("Save as CSV")
    assert "\nlow_rank,64," in download.value.path().read_text(encoding="utf-8")


def test_the_cache_changes_no_token(tab):
    page = tab.open(page="efficiency", model="shakespeare", tokens=8)
    page.get_by_text("KV cache").click()
    expect(page.locator(".work figure")).to_have_count(2)
    tab.press("Measure")
    expect(page.get_by_role("button", name="Measure again")).to_be_visible()
    expect(page.locator(".findings")).to_contain_text("Up to token 8")
    expect(page.locator(".findings")).to_contain_text("Both ways generated the same tokens.")


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("width", [1366, 390])
def test_every_tab_and_picture_is_within_the_window(new_tab, lang, width):
    page = new_tab(viewport={"width": width, "height": 768}).open(page="efficiency", lang=lang)
    for element in page.locator(".tabs button, .methods figure, .idea").all():
        box = element.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= width
