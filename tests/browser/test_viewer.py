"""`vt.Viewer` in other people's Gradio demos, as the manual shows it."""

import gradio as gr
import pytest
from playwright.sync_api import expect

import viz_transformer as vt
from tests.browser.test_attention import thumbnail, title
from tests.test_docs import examples
from tests.traces import make_trace

INTERFACE, BLOCKS = examples("docs/notebooks.md", "python")[:2]


@pytest.fixture
def serve(browser, monkeypatch):
    """`serve(program)` runs a program that launches a demo, and gives the demo's address."""
    demos, launch = [], gr.Blocks.launch

    def launch_in_background(demo):
        demos.append(demo)
        launch(demo, server_name="127.0.0.1", prevent_thread_lock=True, quiet=True)

    def run(program, **names):
        exec(program, {"gr": gr, "vt": vt, **names})
        return demos[-1].local_url

    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    monkeypatch.setattr(gr.Blocks, "launch", launch_in_background)
    yield run
    for demo in demos:
        demo.close(verbose=False)


def submit(page, text):
    page.locator("textarea").fill(text)
    page.get_by_role("button", name="Submit").click()
    return page.frame_locator("iframe")


def test_two_users_of_an_interface_see_their_own_traces(serve, new_tab, translator):
    address = serve(INTERFACE)
    texts = {"light": "我喜欢猫。", "dark": "你好{{x}}${1}@children</script>"}
    pages = {theme: new_tab(address).page for theme in texts}
    for theme, page in pages.items():
        page.goto(f"{address}?__theme={theme}")
        submit(page, texts[theme])
    for theme, page in pages.items():
        frame, trace = page.frame_locator("iframe"), translator.trace(texts[theme])
        expect(frame.locator("#vt")).to_have_attribute("data-theme", theme)
        expect(frame.locator(".input .heading").first).to_have_text(texts[theme])
        thumbnail(frame, 1, 2).click()
        frame.get_by_role("button", name="Sentence").click()
        frame.locator(".shaded .queries button").first.click()
        expect(title(frame)).to_have_text("Layer 1, head 2")
        weights = [f"{weight:.3f}" for weight in trace.attention("cross")[1, 2, 0]]
        expect(frame.locator(".shaded .keys small")).to_have_text(weights)

    expect(pages["light"].get_by_label("text", exact=True)).to_be_visible()
    submit(pages["light"], "猫" * 500)
    expect(pages["light"].locator(".toast-body")).to_contain_text("at most 128")


def test_the_blocks_example_shows_a_tree_and_a_trace(serve, new_tab, translator):
    assert len(BLOCKS.splitlines()) < 40
    address = serve(BLOCKS)
    page = new_tab(address).page
    page.goto(address)
    tree, attention = (page.frame_locator("iframe").nth(index) for index in range(2))
    expect(attention.locator("#vt[data-drawn]")).to_be_visible()

    page.get_by_label("Chinese").fill("我喜欢猫。")
    page.get_by_label("Chinese").press("Enter")
    result = translator.decode("我喜欢猫。", beams=3)
    expect(attention.locator("#vt")).to_have_attribute("data-drawn", "6")
    expect(tree.locator(".texts")).to_contain_text(result.beams[0].text)
    expect(tree.locator(".node.pruned").first).to_be_visible()
    tree.get_by_label("Show pruned").uncheck()
    expect(tree.locator(".node.pruned:not(.on-path)")).to_have_count(0)
    tree.get_by_role("button", name="Total log p").click()
    total = f"{result.beams[0].log_prob:.2f}".replace("-", "−")
    expect(tree.locator(".node.finished.on-path .number").first).to_contain_text(total)

    page.set_viewport_size({"width": 640, "height": 768})  # the texts wrap, and the frame grows
    expect(tree.locator("figcaption")).to_be_attached()
    page.frames[1].wait_for_function("vt.scrollHeight <= innerHeight && innerWidth < 640")


def test_a_trace_that_is_too_large_says_what_fits(serve, new_tab):
    long = make_trace([f"w{index}" for index in range(700)])
    program = 'gr.Interface(lambda text: long, "text", vt.Viewer(lang="zh")).launch()'
    page = new_tab(address := serve(program, long=long)).page
    page.goto(address)
    submit(page, "a")
    expect(page.get_by_role("alert").filter(has_text="25 MB")).to_contain_text("词元")


def test_cached_examples_work_as_on_a_space(serve, new_tab, translator, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"examples": ["我喜欢猫。"], "cache_examples": True}
    program = 'gr.Interface(model.trace, "text", vt.Viewer(), **options).launch()'
    page = new_tab(address := serve(program, model=translator, options=options)).page
    page.goto(address)
    page.get_by_role("button", name="我喜欢猫。").click()
    expect(page.frame_locator("iframe").locator("#vt")).to_have_attribute("data-drawn", "6")


def test_another_kind_of_value_is_named():
    with pytest.raises(gr.Error, match="given a list"):
        vt.Viewer().postprocess(["I like cats."])
