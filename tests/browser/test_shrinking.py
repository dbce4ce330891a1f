"""Pruning in a browser, with real workers."""

import re

import pytest
from playwright.sync_api import expect

from tests.runs.small import PATIENCE_SECONDS, finished
from tests.shrinking.small import EXAMPLES

pytestmark = pytest.mark.usefixtures("no_runs_left")


def test_from_a_click_to_a_kept_point_beside_its_original(tab):
    finished("parity", 20, EXAMPLES["classifier"], network={"layers": 1, "d_model": 16, "heads": 4})
    page, patience = (
        tab.open(page="efficiency", view="prune", model="parity"),
        1000 * PATIENCE_SECONDS,
    )
    expect(page.locator(".figure")).to_contain_text("Head importance")
    page.locator(".go > .button").click()
    expect(page.get_by_text("Measured on this machine")).to_be_visible(timeout=patience)
    expect(page.locator(".summary")).to_contain_text("Finished")
    tab.press("3")
    tab.press("Keep this one as a model")
    assert tab.parameters["run"] == "parity-pruned-3"
    expect(page.locator(".summary")).to_contain_text("Finished", timeout=patience)
    tab.press("Compare with parity")
    assert (tab.parameters["model"], tab.parameters["model_b"]) == ("parity-pruned-3", "parity")
    expect(page.locator("#vt")).to_have_attribute("data-drawn", re.compile(r"\d+"))
