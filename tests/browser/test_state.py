"""The user's work survives Run, another page, a reload and a restart, and holds still."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_attention import LARGE, TEXT, thumbnail, title
from tests.browser.test_outages import Restartable
from tests.runs.small import finished
from viz_transformer.training.runs.folder import all_runs


def head(tab):
    return tab.parameters.get("layer"), tab.parameters.get("head")


def test_the_head_that_the_app_chose_stays(tab):
    page = tab.open(text=TEXT)
    first = title(page).inner_text()
    assert first == "Layer {}, head {}".format(*head(tab))
    page.locator(f"{LARGE} .stage").click()
    page.get_by_text("Options", exact=True).click()
    page.get_by_label("Merge subwords into words").check()
    tab.type("他们明天坐火车去上海。")
    expect(title(page)).to_have_text(first)


def test_a_link_made_after_a_ranking_opens_the_ranking(new_tab):
    mine, theirs = new_tab(), new_tab()
    mine.open(text=TEXT)
    page = mine.press("Rank by ablation")
    expect(page.locator(".of-overview .titles b")).to_have_text("Ablation effect")
    best = page.locator(".thumbnails small").first.inner_text()
    assert best.startswith("{}.{} ".format(*head(mine)))
    expect(theirs.open(**mine.parameters).locator(".thumbnails small").first).to_have_text(best)


def test_only_a_head_that_the_user_picked_comes_along(tab):
    page = tab.open(text=TEXT)
    tab.press("Step by step")
    assert head(tab) == (None, None)
    for layer in (1, 2):
        tab.press("Attention")
        thumbnail(page, layer, 3).click()
        tab.press("Step by step")
        assert head(tab) == (str(layer), "3")
    tab.press("Blackboard")  # which has one layer of two heads
    tab.press("Attention")
    assert head(tab) == ("2", "3")
    thumbnail(page, 3, 2).click()
    expect(tab.press("Step by step").locator(".error:visible")).to_have_count(0)


def test_run_keeps_a_prefix_and_a_reference_until_the_text_changes(tab):
    tab.open(page="decoding", text=TEXT)
    tab.type("She", "prefix"), tab.type("I like cats.", "reference")
    tab.press("Run")
    assert (tab.parameters["prefix"], tab.parameters["reference"]) == ("She", "I like cats.")
    tab.type("你好。")
    assert not {"prefix", "reference"} & tab.parameters.keys()


def test_each_page_keeps_its_state_but_for_what_hung_on_another_text(tab):
    page = tab.open(page="steps", example="blackboard", step="decoder.qkv", seed=7)
    page.get_by_label("W_Q 0 1").fill("-7")
    board = tab.parameters
    tab.press("Decoding"), tab.type("3", "max_new_tokens"), tab.type("She", "prefix")
    search = tab.parameters
    assert "seed" not in search
    page.reload(), tab.settle()
    for label, left in (("Step by step", board), ("Decoding", search)):
        page.get_by_role("button", name=label, exact=True).dblclick()
        assert tab.parameters == left
    tab.press("Attention"), tab.press("Run"), tab.press("Decoding")
    assert tab.parameters["prefix"] == "She"
    tab.press("Attention"), tab.type(TEXT), tab.press("Decoding")
    assert tab.parameters["max_new_tokens"] == "3" and "prefix" not in tab.parameters
    tab.press("Step by step")
    assert tab.parameters == board | {"text": TEXT}


def test_pasted_rows_outlive_a_reload(tab):
    page, rows = tab.open(page="train", data="pasted"), "猫\tcat\n狗\tdog"
    page.locator('[data-name="rows"] textarea').fill(rows)
    page.reload()
    expect(page.locator('[data-name="rows"] textarea')).to_have_value(rows)


def test_a_dragged_slider_stays_within_the_browsers_limit_on_history_calls(tab):
    page = tab.open(page="positions")
    calls = page.locator('[data-name="length"] input').evaluate("""(slider) => {
        let calls = 0;
        const replace = history.replaceState.bind(history);
        history.replaceState = (...given) => (calls++, replace(...given));
        for (let length = 1; length <= 480; length++) {
            slider.value = length;
            slider.dispatchEvent(new Event("input"));
        }
        return calls;
    }""")
    assert calls < 100  # Safari's
    page.wait_for_url("**length=480")
    expect(tab.settle().locator('[data-name="length"] output')).to_have_text("480")


def test_after_a_restart_the_password_is_asked_for_and_an_old_owner_link_is_said_to_be_old(new_tab):
    served = Restartable(public=True, password="sesame")
    tab = new_tab(served.address)
    page, notice = tab.page, tab.page.locator(".expired")

    def log_in():
        page.get_by_label("Password").fill("sesame")
        page.get_by_label("Password").press("Enter")
        tab.settle()

    try:
        page.goto(f"{served.address}?owner={served.server.access.owner_key}")
        log_in()
        expect(notice).to_have_count(0)
        served.restart()
        page.get_by_role("button", name="Lines", exact=True).click()
        log_in()
        assert tab.parameters["view"] == "lines"
        expect(notice).to_contain_text("owner link has expired")
        tab.press("Continue as a visitor")
        expect(tab.open().locator(".expired")).to_have_count(0)
    finally:
        served.stop()


@pytest.mark.parametrize("order", [{"sort": "entropy"}, {"query": 1, "key": 3}], ids=str)
def test_a_second_click_switches_the_same_head_back_on(tab, order):
    page = tab.open(text=TEXT, stack="encoder", click="switch", **order)
    cells = page.locator(".thumbnails button")
    names = [cell.get_attribute("title") for cell in cells.all()]
    lowest = cells.nth(names.index("Layer 0, head 1"))  # it feeds every later layer
    place = lowest.bounding_box()
    lowest.click()
    tab.settle()
    assert lowest.bounding_box() == place
    assert [cell.get_attribute("title") for cell in cells.all()] == names
    lowest.click()
    assert "off" not in tab.parameters


@pytest.mark.usefixtures("no_runs_left")
def test_a_confirmation_stays_with_its_run_when_the_list_changes(tab):
    finished("first", 2, visitor="a" * 64)
    page = tab.open(page="train")
    page.locator(".runs .deleting summary").click()
    confirm = page.locator(".runs .deleting[open] .item")
    place = confirm.bounding_box()
    finished("second", 2, visitor="b" * 64)
    page.evaluate("dispatchEvent(new PopStateEvent('popstate'))")  # as a poll would
    expect(page.locator(".runs tbody tr")).to_have_count(2)
    assert confirm.bounding_box()["y"] == place["y"]
    confirm.click()
    tab.settle()
    assert [run.name for run in all_runs()] == ["second"]


def test_a_click_on_either_side_of_a_comparison_marks_both(tab):
    page = tab.open(text=TEXT, text_b="我也很喜欢狗。", stack="encoder", view="text")
    marked = page.locator('.compared .queries [aria-pressed="true"]')
    for side, clicked, expected in (("b", "欢", ["欢", "欢"]), ("a", "猫", ["猫", "狗"])):
        page.locator(f'[data-figure="{side}"]').get_by_role("button", name=clicked).click()
        page.mouse.move(0, 0)
        expect(marked).to_have_text(expected)
    tab.press("Heatmap")
    expect(page.locator('[data-figure="difference"] .stage')).to_be_in_viewport(ratio=1)


def test_a_long_text_is_shown_whole(tab):
    page = tab.open(text="他每天早上坐公共汽车去学校，" * 9)
    hidden = "(box) => box.scrollHeight - box.clientHeight"
    assert page.locator('[data-name="text"] textarea').evaluate(hidden) <= 1
