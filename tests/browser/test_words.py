"""The Words tab of the Explain page."""

from playwright.sync_api import expect


def test_a_click_removes_a_word_and_undo_brings_it_back(tab):
    page = tab.open(page="explain", text="我昨天在车站遇见了我的老师。")
    words = page.locator('[data-figure="words"]')
    expect(page.locator('[data-figure="faithfulness"]')).to_be_visible()
    words.get_by_role("button", name="我").first.click()
    expect(words).to_contain_text("Why “Yesterday”?")
    expect(page.locator(".removal .struck")).to_have_text("我")
    page.locator(".removal").get_by_role("button").last.click()
    expect(words).to_contain_text("Why “I”?")
    page.locator(".outputs").get_by_role("button", name="teacher").click()
    expect(page.locator('[data-figure="methods"]')).to_contain_text("Why “teacher”?")


def test_every_tab_fits_a_phone(new_tab):
    tab = new_tab(viewport={"width": 360, "height": 740})
    for view, figure in {"words": "faithfulness", "heads": "patching", "layers": "rank"}.items():
        page = tab.open(page="explain", view=view)
        expect(page.locator(f'[data-figure="{figure}"]')).to_be_visible()
        assert page.evaluate("vt.scrollWidth") == 360
