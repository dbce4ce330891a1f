import pytest
from playwright.sync_api import expect

CANVAS = '[data-figure="painted"] canvas[tabindex]'


@pytest.fixture
def painting(tab):
    """The Paint part, and a function from a row and a column to a point on the screen."""
    page = tab.open(page="masks", view="paint")
    cells = page.locator('[data-figure="painted"] canvas').first
    expect(cells).to_be_visible()
    page.wait_for_function("cells => cells.style.width", arg=cells.element_handle())
    # The mask starts all ones, so the dark pixels are the grid.
    left, top, right, bottom = cells.evaluate(
        """canvas => {
            const { width, height } = canvas, box = canvas.getBoundingClientRect();
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
            const dark = [...Array(width * height).keys()].filter(
                (i) => data[4 * i + 3] === 255 && data[4 * i + 1] < 40);
            return [dark[0], dark.at(-1)].flatMap((i) => [box.x + i % width, box.y + i / width]);
        }"""
    )
    side = round(pairs(page)[1] ** 0.5)

    def point(row, column):
        x, y = (column + 0.5) / side, (row + 0.5) / side
        return left + x * (right - left), top + y * (bottom - top)

    return page, point, side


def pairs(page):
    words = page.locator('[data-figure="painted"] .titles span').inner_text().split()
    return int(words[-3]), int(words[-1])


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def test_dragging_paints_and_the_address_keeps_it(tab, painting):
    page, point, side = painting
    drag(page, point(1, 2), point(3, 5))
    page.mouse.click(*point(2, 3))  # without waiting for the server
    tab.settle()
    assert tab.parameters["strokes"] == "1.2-3.5_2.3"
    page.reload()
    assert pairs(tab.settle()) == (side**2 - 11, side**2)
    assert pairs(tab.press("Undo"))[0] == side**2 - 12
    assert pairs(tab.press("Clear"))[0] == side**2


def test_a_label_paints_its_whole_row(tab, painting):
    page, point, side = painting
    page.mouse.click(*point(4, -1))
    tab.settle()
    assert tab.parameters["strokes"] == f"4.0-4.{side - 1}"
    expect(page.locator('[data-figure="after"] .notes')).to_contain_text("no key left")


def test_the_keyboard_paints(tab, painting):
    page = painting[0]
    page.keyboard.press("Tab")
    page.locator(CANVAS).focus()
    for key in ("ArrowDown", "ArrowDown", "Enter", "ArrowRight"):
        page.keyboard.press(key)
    for key in ("Shift+ArrowRight", "Shift+ArrowDown", "Enter"):
        page.keyboard.press(key)
    tab.settle()
    assert tab.parameters["strokes"] == "1.0_1.1-2.2"


def test_a_pattern_goes_to_the_model(tab):
    page = tab.open(page="masks", view="patterns", reach=0)
    page.get_by_role("button", name="Try it on the model").nth(1).click()
    kept, everything = pairs(tab.settle())
    assert kept**2 == everything


def test_typed_sentences_join_the_batch(tab):
    page = tab.open(page="masks")
    assert page.locator("#vt").evaluate("root => root.scrollHeight") == 768
    page.locator(".others-menu summary").click()
    page.locator('[data-name="others"] textarea').fill("你好。\n\n我很好。")
    page.locator('[data-name="others"] button').click()
    tab.settle()
    expect(page.locator(".sentence")).to_have_count(3)
    expect(page.locator(".sentence .selected")).to_have_text("Sentence 1")


@pytest.mark.parametrize("page", ["masks", "positions"])
def test_a_phone_needs_no_sideways_scrolling(new_tab, page):
    opened = new_tab(viewport={"width": 390, "height": 800}).open(page=page)
    assert opened.locator("#vt").evaluate("root => root.scrollWidth") == 390
