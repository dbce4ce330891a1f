"""The Attention page in Chromium. The `tab` fixture also fails on any outside request."""

from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from viz_transformer.ui.app import start_server
from viz_transformer.views.builders.captions import token_label
from viz_transformer.views.specs.colours import palette

TEXT = "我喜欢猫。"
LARGE = '[data-figure="attention"]'
LONG = "他每天早上坐公共汽车去学校，" * 9


def title(page):
    return page.locator(f"{LARGE} .titles b")


def thumbnail(page, layer, head):
    return page.get_by_role("button", name=f"Layer {layer}, head {head}", exact=True)


def sweep(page, steps=7):
    """Point all over the large picture → (x, y, query, key, number) wherever there is a cell."""
    box = page.locator(f"{LARGE} .stage").bounding_box()
    for across in np.linspace(0.2, 0.9, steps):
        for down in np.linspace(0.2, 0.9, steps):
            x, y = round(box["width"] * across), round(box["height"] * down)
            page.mouse.move(box["x"] + x, box["y"] + y)
            tip = page.locator(f"{LARGE} .tooltip:visible")
            if tip.locator("b").count():
                expect(tip.locator("b")).not_to_have_text("…")
                yield x, y, *tip.locator("bdi, b").all_inner_texts()


def test_the_first_screen_shows_every_head_without_scrolling(tab, translator):
    page = tab.open()
    trace = translator.trace(page.locator('[data-name="text"] textarea').input_value())
    expect(page.locator("#vt")).to_have_attribute("data-drawn", str(len(trace.keys("cross"))))
    expect(page.locator(".answer")).to_contain_text(trace.answer.text)
    expect(page.locator(".answer")).to_contain_text("Chinese to English")
    layers, heads = trace.shapes["cross"]
    expect(page.locator(".thumbnails button")).to_have_count(layers * (heads + 1) + 1)
    assert page.evaluate("vt.scrollHeight <= innerHeight && vt.scrollWidth <= innerWidth")


def test_pointing_gives_the_weight_and_the_cell_has_its_colour(tab, translator):
    page = tab.open(text=TEXT, stack="cross", layer=2, head=1)
    stack = translator.trace(TEXT).stack("cross")
    rows, columns = (list(map(token_label, tokens)) for tokens in (stack.predicted, stack.keys))
    read = "(c, [x, y]) => [...c.getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3)"
    cells, coloured = list(sweep(page)), 0
    for x, y, query, key, number in cells:
        weight = stack.weights[2, 1, rows.index(query), columns.index(key)]
        assert float(number) == pytest.approx(weight, abs=0.000501)
        pixel = page.locator(f"{LARGE} canvas").first.evaluate(read, [x, y])
        coloured += pixel == palette("sequential", "light")[int(254 * weight + 0.5)].tolist()
    assert len({cell[2:4] for cell in cells}) >= 15
    assert coloured > 0.7 * len(cells)  # the rest fell on a digit or a grid line


def test_a_long_text_zooms_and_pans_to_the_right_cells(tab, translator):
    text = "".join(dict.fromkeys(map(chr, range(0x4E00, 0x4E00 + 120))))  # no label twice
    page = tab.open(text=text, stack="encoder", layer=0, head=0)
    expect(page.locator(f"{LARGE} .notes")).to_contain_text("Only some labels fit")
    for _ in range(6):
        page.locator(LARGE).get_by_role("button", name="Zoom in").click()
    expect(page.locator(f"{LARGE} .notes")).not_to_contain_text("Only some labels fit")
    before = list(sweep(page, 3))
    page.mouse.down()
    page.mouse.move(700, 400, steps=4)
    page.mouse.up()
    after = list(sweep(page, 3))
    assert before[0][2] < after[0][2] and before[0][3] < after[0][3]
    weights = translator.trace(text).attention("encoder")[0, 0]
    for _, _, query, key, number in before + after:
        weight = weights[text.index(query[0]), text.index(key[0])]
        assert float(number) == pytest.approx(weight, abs=0.000501)


def test_hover_previews_click_keeps_and_arrows_move(tab):
    page = tab.open(text=TEXT, layer=0, head=0)
    thumbnail(page, 1, 2).hover()
    expect(title(page)).to_have_text("Layer 1, head 2")
    assert tab.parameters["layer"] == "0"
    page.mouse.move(0, 0)
    expect(title(page)).to_have_text("Layer 0, head 0")
    thumbnail(page, 1, 2).click()
    page.mouse.move(0, 0)
    for key in ("ArrowDown", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(title(page)).to_have_text("Layer 2, mean of its heads")
    page.reload()
    expect(title(page)).to_have_text("Layer 2, mean of its heads")
    page.go_back()
    expect(title(page)).to_have_text("Layer 0, head 0")


def test_a_head_that_was_asked_for_ahead_is_shown_only_if_it_is_wanted(tab):
    page = tab.open(text=TEXT, layer=0, head=0)
    for key, head in (("Right", 1), ("Right", 2), ("Left", 1)):
        with page.expect_response(lambda response: "component_server" in response.url):
            page.keyboard.press(f"Arrow{key}")
        expect(title(page)).to_have_text(f"Layer 0, head {head}")
    tab.type("你好。").locator(LARGE).click(position={"x": 5, "y": 5})
    page.keyboard.press("ArrowLeft")
    expect(title(page)).to_have_text("Layer 0, head 0")
    expect(page.locator("#vt")).to_have_attribute("data-drawn", "4")


def test_own_text_and_own_target_in_the_sentence_view(tab, translator):
    page = tab.open(view="text", layer=2, head=0)
    tab.type(TEXT)
    tab.type("I love dogs.", "target")
    tab.press("dogs")
    expected = translator.trace(TEXT, target="I love dogs.").attention("cross")[2, 0, 2]
    shown = page.locator(".shaded .keys small").all_inner_texts()
    assert list(map(float, shown)) == pytest.approx(expected, abs=0.000501)
    tab.type("你好。")
    assert "target" not in tab.parameters


def test_markup_stays_text(tab):
    typed = "猫 <script>window.ran=1</script> $$ {{x}} ${x} </b>"
    page = tab.open(view="text")
    tab.type(typed)
    tab.type(typed, "target")
    page.reload()
    tab.settle()
    expect(page.locator('[data-name="text"] textarea')).to_have_value(typed)
    expect(page.locator(".answer .large")).to_have_text(typed)
    assert page.evaluate("window.ran") is None


def test_the_page_keeps_working_after_a_mistake(tab):
    page = tab.open(layer="abc")
    expect(page.get_by_role("alert").last).to_contain_text("not a valid layer")
    tab.press("Reset “layer”")
    tab.type("")
    expect(page.get_by_role("alert").last).to_contain_text("The text is empty")
    expect(page.locator('[data-name="text"]')).to_have_attribute("aria-invalid", "true")
    expect(page.locator(LARGE)).to_have_count(0)
    tab.type(TEXT)
    expect(page.locator("#vt")).to_have_attribute("data-drawn", "6")


def test_enter_in_an_input_method_submits_nothing(tab):
    field = tab.open().locator('[data-name="text"] textarea')
    field.fill("wo xi")
    field.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    assert "text" not in tab.parameters


def test_a_slow_answer_never_replaces_a_newer_one(tab):
    page, held = tab.open(), []
    page.route(lambda url: "component_server" in url, lambda route: held.append(route))
    field = page.locator('[data-name="text"] textarea')
    for text in (LONG, "你好。", TEXT):
        field.fill(text)
        field.press("Enter")
    assert len(held) == 1
    page.unroute_all()  # and lets the held request go
    expect(page.locator("#vt")).to_have_attribute("data-drawn", "6")
    expect(field).to_have_value(TEXT)


def test_two_clicks_find_the_heads_that_link_two_tokens(tab, translator):
    page = tab.open(text=TEXT, stack="encoder", view="lines")
    box = page.locator(f"{LARGE} .stage").bounding_box()
    for across, down in ((0.3, 0.3), (0.7, 0.6)):
        page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])
        tab.settle()
    links = translator.trace(TEXT).attention("encoder")[:, :, 1, 3]
    layer, head = np.unravel_index(links.argmax(), links.shape)
    expect(page.locator(".of-overview .titles b")).to_have_text("Heads that link 喜 → 猫")
    place, score = page.locator(".thumbnails small").first.inner_text().split()
    assert place == f"{layer}.{head}"
    assert float(score.strip("()")) == pytest.approx(links.max(), abs=0.005)


def test_switching_a_head_off_is_this_visitors_alone(new_tab):
    mine, theirs = new_tab(), new_tab()
    page = mine.open(text=TEXT)
    mine.press("ablates")
    thumbnail(page, 2, 1).click()
    expect(page.locator(".answer")).to_contain_text("Ablated: cross 2.1")
    expect(page.locator(".answer")).to_contain_text("Probability of the original output")
    expect(theirs.open(text=TEXT).locator("#vt")).not_to_contain_text("Ablated")
    thumbnail(page, 2, 1).click()
    assert "off" not in mine.parameters


def test_ranking_by_effect_and_comparing(tab):
    page = tab.open(text=TEXT)
    tab.press("Rank by ablation")
    expect(page.locator(".of-overview .titles b")).to_have_text("Ablation effect")
    page.get_by_text("Compare", exact=True).click()
    tab.type("我喜欢狗。", "text_b")
    expect(page.locator('[data-figure="difference"]')).to_contain_text("Only the tokens that")


def test_saving_gives_the_file_that_python_makes(tab, translator, tmp_path):
    page = tab.open(text=TEXT, layer=1, head=3, view="lines")
    page.locator(LARGE).get_by_text("Save").click()
    with page.expect_download() as download:
        page.locator(LARGE).get_by_role("button", name="PNG, Fitted").click()
    expected = translator.trace(TEXT).save(tmp_path / "a.png", layer=1, head=3, view="lines")
    assert download.value.path().read_bytes() == expected.read_bytes()


def test_bertviz_loads_on_a_click_and_says_when_it_cannot(tab):
    page = tab.open(text=TEXT, bertviz="head")
    assert tab.outside == []
    page.locator(".bertviz.card").get_by_role("button", name="Open in BertViz").click()
    expect(page.locator("iframe.frame")).to_have_attribute("sandbox", "allow-scripts")
    expect(page.frame_locator("iframe.frame").get_by_role("alert")).to_contain_text(
        "could not load"
    )
    assert {urlsplit(url).hostname for url in tab.outside} == {"cdnjs.cloudflare.com"}
    tab.outside.clear()
    tab.errors.clear()  # BertViz's own, for lack of its scripts


def test_chinese_dark_and_on_a_phone(new_tab):
    tab = new_tab(locale="zh-CN", color_scheme="dark", viewport={"width": 375, "height": 740})
    page = tab.open(text=LONG)
    expect(page.locator("#vt")).to_have_attribute("data-theme", "dark")
    expect(title(page)).to_contain_text("层")
    assert page.evaluate("vt.scrollWidth <= innerWidth")
    tab.press("EN")
    expect(title(page)).to_contain_text("Layer")


def test_the_owner_link_gives_local_rights_on_a_public_server(new_tab):
    app, server = start_server(host="127.0.0.1", public=True)
    try:
        visitor, owner = new_tab(app.local_url), new_tab(app.local_url)
        expect(visitor.open(model="no/such/folder").locator(".problem")).to_contain_text(
            "not offered"
        )
        owner.open(owner=server.access.owner_key)
        assert "owner" not in owner.parameters
        expect(owner.open(model="no/such/folder").locator(".problem")).to_contain_text("no folder")
    finally:
        app.close(verbose=False)


def test_a_long_list_of_models_scrolls_and_cuts_no_description(new_tab):
    page = new_tab(viewport={"width": 375, "height": 500}).open()
    page.locator(".picker summary").click()
    spill = "items => items.map(item => item.scrollHeight - item.clientHeight)"
    assert max(page.locator(".picker .item").evaluate_all(spill)) <= 1


def test_a_page_reloads_when_its_server_comes_back_as_another_version(tab):
    page = tab.open()
    page.route("**/component_server/**", lambda route: route.abort(), times=1)
    page.route("**/static/app.js", lambda route: route.fulfill(status=404), times=1)
    with page.expect_event("load"):
        page.get_by_role("button", name="Lines", exact=True).click()
    expect(tab.settle().get_by_role("button", name="Lines")).to_have_attribute(
        "aria-pressed", "true"
    )
