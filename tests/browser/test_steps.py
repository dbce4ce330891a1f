from playwright.sync_api import expect

TOGETHER = (".diagram", ".formula", ".equation", ".moves")


def test_the_arrow_keys_walk_every_step_with_all_its_parts_in_view(tab):
    page = tab.open(page="steps", text="我昨天在车站遇见了我的老师。")
    counter = page.locator(".moves .hint")
    total = int(counter.inner_text().split("/")[1])
    for number in range(1, total + 1):
        expect(counter).to_have_text(f"{number} / {total}")
        for part in TOGETHER:
            box = page.locator(part).bounding_box()
            assert 0 <= box["y"] < box["y"] + box["height"] <= 768, (number, part)
            assert box["x"] + box["width"] <= 1366, (number, part)
        assert page.locator(".formula math").count() and not page.locator(".problem").count()
        page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowLeft")
    expect(counter).to_have_text(f"{total - 1} / {total}")


def test_a_box_of_the_diagram_opens_its_step_and_the_link_keeps_it(tab):
    page = tab.open(page="steps")
    tab.press("Cross-attention")
    tab.press("softmax")
    page.get_by_label("Remove ÷ √dₖ").check()
    tab.settle()
    assert tab.parameters == {"page": "steps", "step": "cross.softmax", "unscaled": "1"}
    page.reload()
    expect(page.locator('[data-figure="weights_if_scaled"]')).to_be_visible()
    expect(page.locator(".diagram .current")).to_have_text("Cross-attention")


def test_pointing_at_a_score_works_it_out_without_changing_the_address(tab):
    page = tab.open(page="steps", example="blackboard", step="decoder.scores")
    title = page.locator('[data-figure="products"] .titles b')
    expect(title).to_contain_text("q(cats)")
    page.locator('[data-figure="scores"] canvas').last.hover()
    expect(title).to_contain_text("q(like) · k(like)")
    assert "query" not in tab.parameters


def test_a_number_on_the_blackboard_can_be_edited_and_the_sheets_saved(tab):
    page = tab.open(page="steps", example="blackboard", step="decoder.qkv")
    cell = page.get_by_label("W_Q 0 1")
    drawn = cell.input_value()
    cell.fill("12")
    expect(page.locator('[data-name="W_Q"]')).to_contain_text("each from −9 to 9")
    expect(page.locator('[data-figure="q"] .stage')).to_be_hidden()
    cell.fill("-7")
    tab.settle()
    assert tab.parameters["W_Q"].split(",")[1] == "-7"
    expect(cell).to_be_focused()
    page.locator(".board summary").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Answer sheet (PDF)").click()
    assert download.value.suggested_filename == "blackboard-1-answers.pdf"
    tab.press("Undo my edits")
    expect(cell).to_have_value(drawn)


def test_presentation_mode_keeps_the_diagram_and_the_blackboards_weights(tab):
    page = tab.open(page="steps", example="blackboard", step="decoder.qkv", present=1)
    for part in (".diagram", '[data-name="W_V"]', '[data-figure="v"]'):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_nothing_spills_sideways_on_a_phone(new_tab):
    tab = new_tab(viewport={"width": 390, "height": 800}, locale="zh-CN")
    for step in ("encoder.positions", "cross.scores", "decoder.loss", "decoder.lens"):
        page = tab.open(page="steps", step=step)
        assert page.evaluate("vt.scrollWidth <= vt.clientWidth"), step
        expect(page.get_by_role("button", name="下一步 →")).to_be_in_viewport()
