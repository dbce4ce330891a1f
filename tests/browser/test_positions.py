import math

import pytest
from playwright.sync_api import expect

from viz_transformer.models.experiments.positions import sinusoidal_scheme
from viz_transformer.views.specs.colours import TOP_LEVEL


def plotted(page, figure, what):
    plot = page.locator(f'[data-figure="{figure}"] .js-plotly-plot')
    return plot.evaluate(f"plot => plot.data[0].{what}")


def test_the_first_screen_is_two_plots_without_scrolling(tab):
    page = tab.open(page="positions")
    expect(page.locator('[data-figure="table"] image')).to_be_visible()
    expect(page.locator('[data-figure="waves"] .scatterlayer .js-line')).to_have_count(4)
    assert page.locator("#vt").evaluate("root => root.scrollHeight") == 768
    assert plotted(page, "table", "z[0][1]") == TOP_LEVEL  # cos 0


def test_pointing_at_a_cell_gives_its_exact_value(tab):
    page = tab.open(page="positions", length=4, width=2)
    image = page.locator('[data-figure="table"] image')
    expect(image).to_be_visible()
    box = image.bounding_box()
    page.mouse.move(box["x"] + 0.25 * box["width"], box["y"] + 0.6 * box["height"], steps=3)
    expect(page.locator(".tooltip")).to_have_text(f"Position 2 · Dimension 0{math.sin(2):.3f}")


def test_a_dragged_slider_piles_up_no_requests(tab):
    page = tab.open(page="positions")
    requests = []
    page.on("request", lambda request: request.method == "POST" and requests.append(request))
    page.locator('[data-name="length"] input').evaluate(
        """slider => {
            for (let value = 100; value <= 300; value++) {
                slider.value = value;
                slider.dispatchEvent(new Event("input"));
            }
        }"""
    )
    tab.settle()
    assert len(requests) == 2  # the first value, then the last
    assert plotted(page, "table", "z.length * plot.data[0].dy") == pytest.approx(300)


def test_zooming_into_a_large_table_brings_back_every_cell(tab):
    page = tab.open(page="positions", length=1024, width=512)
    notes, image = (page.locator(f'[data-figure="table"] {name}') for name in (".notes", "image"))
    expect(notes).to_contain_text("strongest cell")
    box = image.bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 160, box["y"] + 150, steps=4)
    page.mouse.up()
    expect(notes).to_have_text("Zoomed in: double-click to see all.")
    row, column, level = (plotted(page, "table", what) for what in ("y0", "x0", "z[0][0]"))
    value = sinusoidal_scheme(1024, 512).table[row, column]
    assert row > 100 and level == pytest.approx((value + 1) / 2 * TOP_LEVEL, abs=0.51)
    page.wait_for_timeout(500)  # or plotly would count the drag as the first click
    page.mouse.dblclick(box["x"] + 200, box["y"] + 200, delay=50)
    expect(notes).to_contain_text("strongest cell")


def test_shuffling_again_gives_another_order(tab):
    page = tab.open(page="positions", view="shuffle")
    first = page.locator(".sentence .token").all_inner_texts()
    tab.press("Shuffle again")
    second = page.locator(".sentence .token").all_inner_texts()
    assert first != second and sorted(first) == sorted(second)
    in_order, shuffled = page.locator(".panels > :last-child .large").all_inner_texts()
    assert in_order == shuffled
