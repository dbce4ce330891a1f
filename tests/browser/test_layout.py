"""What must fit on a laptop and on a phone."""

import pytest
from playwright.sync_api import expect

from viz_transformer.ui.parameters import PAGES


@pytest.mark.parametrize("locale", ["en-US", "zh-CN"])
def test_no_page_scrolls_sideways_on_a_phone(new_tab, locale):
    tab = new_tab(viewport={"width": 390, "height": 800}, locale=locale)
    for name in PAGES:
        root = tab.open(page=name).locator("#vt")
        assert root.evaluate("root => root.scrollWidth - root.clientWidth") <= 0, name


def test_a_laptop_shows_every_kind_of_model_without_scrolling(tab):
    page = tab.open()
    page.locator(".picker summary").click()
    for shelf in ("ready", "image", "audio", "hub"):
        expect(page.locator(f".shelf-{shelf} .item").first).to_be_in_viewport()


def test_a_model_typed_on_the_train_page_becomes_the_base(tab):
    tab.open(page="train")
    page = tab.type("shakespeare", "base")
    expect(page.locator('[data-name="base"] select')).to_have_value("shakespeare")
    expect(page.locator('[data-name="base"] textarea')).to_have_value("")
