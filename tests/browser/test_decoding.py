from playwright.sync_api import expect

from tests.models.tiny import save

TEXT = "他昨天把钥匙忘在办公室了。"


def node(page, key):
    return page.locator(f'.tree [data-node="{key}"]')


def test_a_click_on_a_node_explains_it_and_can_continue_from_it(tab, translator):
    result = translator.decode(TEXT)
    page = tab.open(page="decoding", text=TEXT)
    expect(page.locator(".written")).to_have_text([result.greedy.text, result.beams[0].text])

    loser = result.tree.steps["beam"][1][-1]
    node(page, "2.7").hover()
    expect(page.locator(".of-tree .tooltip")).to_contain_text("pruned")
    node(page, "2.7").click()
    expect(node(page, "2.7")).to_have_attribute("aria-current", "true")
    expect(page.locator(".step.card .heading")).to_have_text("Step 2")
    expect(page.locator(".node-card .heading")).to_contain_text(result.tree.labels[loser.ids])

    tab.press("Continue from here")
    continued = translator.decode(TEXT, prefix=loser.ids)
    expect(page.locator(".written")).to_have_text([continued.greedy.text, continued.beams[0].text])
    tab.type("我喜欢猫。")
    assert "forced" not in tab.parameters


def test_stepping_and_playing_by_keyboard(tab):
    page = tab.open(page="decoding", text=TEXT, max_new_tokens=4)
    for key, step in [("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1)]:
        page.keyboard.press(key)
        expect(page.locator(".tree .node")).to_have_count(1 + 8 * step)
        expect(page.locator(".step.card .heading")).to_have_text(f"Step {step}")
    page.keyboard.press(" ")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    assert (tab.parameters["step"], "play" in tab.parameters) == ("4", False)


def test_space_plays_after_a_click_and_presses_what_tab_has_reached(tab):
    page = tab.open(page="decoding", text=TEXT, step=2, max_new_tokens=6)
    previous = page.locator('[data-shortcut="ArrowLeft"]')
    page.locator('[data-shortcut="ArrowRight"]').click()
    tab.settle()
    page.keyboard.press(" ")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    last = int(tab.parameters["step"])
    page.keyboard.press("Shift+Tab")
    expect(previous).to_be_focused()
    page.keyboard.press(" ")
    expect(page.locator(".step.card .heading")).to_have_text(f"Step {last - 1}")
    assert "play" not in tab.parameters


def test_the_tree_is_saved(tab):
    page = tab.open(page="decoding", text=TEXT)
    page.locator(".of-tree summary").click()
    with page.expect_download() as download:
        page.locator(".of-tree").get_by_role("button", name="SVG").first.click()
    assert b"<svg" in download.value.path().read_bytes()


def test_width_10_by_60_steps_keeps_its_size_on_a_phone(new_tab, tmp_path):
    save(tmp_path, "llama", eos_token_id=None, max_position_embeddings=128)
    tab = new_tab(viewport={"width": 390, "height": 800})
    address = {"model": tmp_path, "text": "the cat", "beams": 10, "max_new_tokens": 60}
    page = tab.open(page="decoding", node="60.0", **address)
    expect(page.locator(".cut")).to_have_count(2)
    page.locator(".tree").scroll_into_view_if_needed()
    expect(node(page, "60.0")).to_be_in_viewport()
    assert node(page, "60.0").locator(".body").bounding_box()["height"] >= 20
    assert page.evaluate("vt.scrollWidth <= vt.clientWidth")
    spilling = """nodes => nodes.filter(node => {
        const [label, number] = [...node.querySelectorAll("text")].map(text => text.getBBox());
        return number.width && label.x + label.width > number.x + 1;
    }).length"""
    assert page.locator(".tree .node").evaluate_all(spilling) == 0


def test_a_long_search_can_be_stopped(tab, tmp_path):
    save(tmp_path, "llama", eos_token_id=None, max_position_embeddings=600, num_hidden_layers=40)
    page = tab.open(page="decoding", model=tmp_path, text="the cat", beams=10, max_new_tokens=512)
    expect(node(page, "1.0")).to_be_attached()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".verdict")).to_contain_text("has not finished")
    expect(page.get_by_role("button", name="Search again")).to_be_visible()
