"""Pictures that leave the app: as a link, as Python, on the clipboard, and as an offline page."""

import contextlib

import pytest
from playwright.sync_api import expect

from tests.browser.test_attention import LARGE, TEXT, sweep, thumbnail, title
from tests.traces import make_trace


def shared(page):
    page.get_by_text("Share", exact=True).click()
    return page.locator(".copyable .code").all_inner_texts()


def test_the_link_and_the_python_lines_give_the_picture_on_screen(tab, tmp_path):
    page = tab.open(text="它叫'猫\"。", off="cross.0.1", words=1, view="lines")
    thumbnail(page, 1, 2).click()
    page.locator(LARGE).get_by_text("Save", exact=True).click()
    with page.expect_download() as download:
        page.locator(LARGE).get_by_role("button", name="PNG, Fitted").click()
    link, program = shared(page)
    with contextlib.chdir(tmp_path):
        exec(program.replace(".svg", ".png"), {})
        exec(f"import viz_transformer as vt; vt.save_view({link!r}, 'attention', 'linked.png')", {})
    on_screen = download.value.path().read_bytes()
    assert (tmp_path / "attention.png").read_bytes() == on_screen
    assert (tmp_path / "linked.png").read_bytes() == on_screen


def test_copying_a_picture_and_a_link(new_tab):
    page = new_tab(permissions=["clipboard-read", "clipboard-write"]).open(text=TEXT)
    link, _ = shared(page)
    page.get_by_role("button", name="Copy", exact=True).first.click()
    assert page.evaluate("navigator.clipboard.readText()") == link
    page.keyboard.press("Escape")
    page.locator(LARGE).get_by_text("Save", exact=True).click()
    with page.expect_response(lambda response: "/blob/" in response.url):
        page.locator(LARGE).get_by_role("button", name="Copy the picture").click()
    types = "async () => (await navigator.clipboard.read())[0].types"
    for _ in range(100):
        if page.evaluate(types) == ["image/png"]:
            break
        page.wait_for_timeout(100)
    assert page.evaluate(types) == ["image/png"]


def test_presenting_hides_the_controls_and_keeps_the_keys(tab):
    page = tab.open(text=TEXT, layer=0, head=0)
    before = page.locator(f"{LARGE} .stage").bounding_box()
    tab.press("Present")
    expect(page.locator(".control:visible")).to_have_count(0)
    assert page.locator(f"{LARGE} .stage").bounding_box()["height"] > 1.2 * before["height"]
    page.keyboard.press("ArrowDown")
    expect(title(page)).to_have_text("Layer 1, head 0")
    page.keyboard.press("Escape")
    expect(page.locator('[data-name="text"]')).to_be_visible()


def test_the_html_file_of_a_comparison_holds_both_sides_and_their_difference(new_tab, tmp_path):
    page = new_tab().open(
        text="我喜欢猫。", text_b="我不喜欢猫。", stack="encoder", layer=1, head=2
    )
    page.get_by_text("Share", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="HTML").click()
    download.value.save_as(tmp_path / "both.html")
    page.keyboard.press("Escape")
    offline = new_tab().page
    offline.goto((tmp_path / "both.html").as_uri())
    expect(offline.locator("#vt")).to_contain_text("我不喜欢猫。")

    def first_cell(page, figure):
        canvas = page.locator(f'[data-figure="{figure}"] canvas').last
        page.keyboard.press("Shift")  # so that the focus counts as the keyboard's
        canvas.focus()
        canvas.press("ArrowRight")
        return page.locator(f'[data-figure="{figure}"] .tooltip').inner_text()

    on_screen = [first_cell(page, figure) for figure in ("a", "b", "difference")]
    assert [first_cell(offline, figure) for figure in ("a", "b", "difference")] == on_screen
    assert len(set(on_screen)) == 3
    thumbnail(offline, 0, 1).click()
    expect(offline.locator('[data-figure="b"] .titles b')).to_contain_text("Layer 0, head 1")


def test_the_html_file_works_offline(new_tab, translator, tmp_path):
    trace, page = translator.trace(TEXT), new_tab(offline=True).page
    page.goto(trace.save(tmp_path / "all.html", stack="cross", layer=2, head=1).as_uri())
    expect(title(page)).to_have_text("Layer 2, head 1")
    page.get_by_role("button", name="Encoder").click()
    thumbnail(page, 1, 3).click()
    page.mouse.move(0, 0)
    expect(title(page)).to_have_text("Layer 1, head 3")
    cells, labels = list(sweep(page, 4)), trace.keys("encoder")
    assert len(cells) > 6
    for _, _, query, key, number in cells:
        weight = trace.attention("encoder")[1, 3, labels.index(query), labels.index(key)]
        assert float(number) == pytest.approx(weight, abs=0.000501)
    page.get_by_role("button", name="Sentence").click()
    expect(page.locator(".shaded .keys bdi")).to_have_text(labels)


def test_several_viewers_share_a_notebook(new_tab):
    traces = [make_trace('</script><b> "a" &amp; $content'), make_trace("x y")]
    page = new_tab(offline=True).page
    page.set_content("".join(trace._repr_html_() for trace in traces))
    for index, trace in enumerate(traces):
        frame = page.frame_locator("iframe").nth(index)
        frame.get_by_role("button", name="Sentence").click()
        expect(frame.locator(".shaded .keys bdi")).to_have_text(trace.keys("encoder"))


def test_a_zoomed_matrix_is_saved_as_it_is_on_screen(tab):
    figure = tab.open(text="我昨天在车站遇见了我的老师。", stack="encoder").locator(LARGE)
    figure.get_by_role("button", name="Zoom in").click()
    figure.get_by_text("Save", exact=True).click()
    with tab.page.expect_download() as download:
        figure.get_by_role("button", name="SVG, Fitted").click()
    assert "Only rows 3–12 and columns 3–12" in download.value.path().read_text(encoding="utf-8")
