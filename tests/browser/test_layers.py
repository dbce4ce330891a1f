"""The Layers tab of the Explain page."""

from playwright.sync_api import expect


def test_pointing_lists_the_top_five_and_a_click_follows_the_cell(tab):
    page = tab.open(page="explain", view="layers", text="我昨天在车站遇见了我的老师。")
    cell = page.locator(".predictions tbody tr").nth(2).locator("td").nth(1)
    cell.hover()
    expect(page.locator(".top-five bdi")).to_have_count(5)
    expect(page.locator(".top-five bdi").first).to_have_text("was")
    cell.click()
    title = page.locator('[data-figure="rank"] .titles b')
    expect(title).to_have_text("Rank of “was”")
    assert tab.parameters["position"] == "1"
    tab.type("saw", "follow")
    expect(title).to_have_text("Rank of “saw”")
    page.locator('[data-figure="lens"] summary').focus()
    for key in ("Tab", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(title).to_have_text("Rank of “my”")
