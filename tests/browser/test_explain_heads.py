from playwright.sync_api import expect


def test_a_cell_opens_its_head_and_back_returns(tab):
    page = tab.open(page="explain", view="heads", text="她把她的书给了我。")
    expect(page.locator('[data-figure="patching"]')).to_contain_text("“She” − logit of “He”")
    page.locator('[data-figure="contributions"] canvas[tabindex]').click()
    expect(page.locator('[data-figure="attention"]')).to_be_visible()
    opened = tab.parameters
    assert (opened["page"], opened["stack"], opened["query"]) == ("attention", "cross", "0")
    assert opened["layer"] in "12" and opened["text"] == "她把她的书给了我。"
    page.go_back()
    tab.settle()
    tab.type("他把她的两本书给了我。", "corrupt")
    expect(page.locator(".circuit .error")).to_contain_text("They part at position 0")
