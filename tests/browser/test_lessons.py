import re

from playwright.sync_api import expect

from viz_transformer.ui.pages.lessons.files import find_lesson
from viz_transformer.ui.pages.lessons.state import LessonPosition


def test_a_learner_follows_a_lesson_and_plays_on_the_way(tab):
    place = LessonPosition("heads", find_lesson("heads"))
    page, first = tab.open(page="lessons"), place.address
    page.get_by_role("button", name="Multi-head attention").click()
    tab.settle()
    assert (tab.parameters["lesson"], tab.parameters["head"]) == ("heads", first["head"])
    expect(page.locator(".told")).to_have_count(0)
    before = page.locator(".viewer").bounding_box()
    tab.press("Show the answer")
    expect(page.locator(".told")).to_have_text(place.step.answer["en"])
    assert page.locator(".viewer").bounding_box() == before
    assert before["height"] > 768 / 2 and before["y"] + before["height"] <= 768

    tab.type("我爱你。")
    tab.press("Masks")
    expect(page.locator(".lesson")).to_contain_text("1 / 4")
    tab.press("Continue")
    expect(page.locator(".answer")).to_contain_text("I met my teacher")
    expect(page.locator(".told")).to_have_count(0)
    page.reload()
    tab.press("中文")
    expect(page.locator(".lesson")).to_contain_text("多头注意力2 / 4")
    tab.press("退出课程")
    expect(page.locator(".lesson")).to_have_count(0)
    assert tab.parameters["sort"] == "next"


def test_a_remote_control_presents_a_lesson(tab):
    page = tab.open(lesson="heads", present=1)
    expect(page.locator(".masthead")).to_be_hidden()
    expect(page.get_by_role("button", name="Continue")).to_be_visible()
    places = []
    for key in ("PageDown", "PageDown", "PageUp"):
        page.keyboard.press(key)
        tab.settle()
        places.append((tab.parameters.get("lesson_step"), page.locator(".told").count()))
    assert places == [(None, 1), ("2", 0), ("1", 0)]
    assert tab.parameters["present"] == "1"


def test_a_presenter_can_start_a_lessons_run(tab):
    page = tab.open(lesson="training", lesson_step=2, present=1)
    expect(page.get_by_role("button", name="Start training")).to_be_visible()


def test_lessons_fit_a_phone(new_tab):
    tab = new_tab(viewport={"width": 360, "height": 740})
    for address in ({"page": "lessons"}, {"lesson": "alignment", "reveal": 1}):
        assert tab.open(**address).evaluate("vt.scrollWidth") == 360


def test_on_a_phone_the_strip_stays_in_view_and_a_tap_shows_a_number(new_tab):
    tab = new_tab(viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    page = tab.open(page="lessons")
    page.get_by_role("button", name="Cross-attention as alignment").tap()
    tab.settle()
    expect(page.locator(".lesson .look")).to_be_in_viewport(ratio=1)
    picture = page.locator('[data-figure="attention"]')
    picture.locator(".legend").scroll_into_view_if_needed()
    expect(page.get_by_role("button", name="Continue")).to_be_in_viewport(ratio=1)
    picture.locator("canvas").last.tap()
    page.wait_for_url("**/*query=*")
    tab.settle()
    expect(picture.locator(".tooltip b")).to_have_text(re.compile(r"\d\.\d{3,}|\de−\d"))
    expect(picture.locator(".tooltip")).to_be_in_viewport()
    page.locator(".lesson .look").tap()
    expect(picture.locator(".tooltip")).to_be_hidden()
