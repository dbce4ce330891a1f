"""Photos and sounds in Chromium: where they are painted, and the ways to give one."""

import base64
import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.media_traces import detector_trace, photo_trace, sound_trace
from tests.models import tiny_media
from tests.models.tiny_media import png
from viz_transformer.views.specs.colours import TINT, palette

LIT = TINT * palette("glow", "light")[-1] + (1 - TINT) * 255  # all the weight, on white
TITLE = ".media-input bdi"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("media")
    return {family: str(tiny_media.saved(family, root / family)) for family in ("vit", "whisper")}


def choose(tab, name, content):
    tab.page.set_input_files(
        ".media-input input", {"name": name, "mimeType": "", "buffer": content}
    )


def tinted_photo(page):
    """Its place in the window."""
    overlay = page.locator(".overlay[data-tinted]")
    x, y, width, height = map(int, overlay.get_attribute("data-tinted").split(","))
    box = overlay.bounding_box()
    return {"x": box["x"] + x, "y": box["y"] + y, "width": width, "height": height}


def on_photo(page, across, down):
    box = tinted_photo(page)
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def extent_of(colour, screenshot):
    """(left, top, right, bottom) of this colour, as shares of the screenshot."""
    pixels = np.asarray(Image.open(io.BytesIO(screenshot)).convert("RGB"))
    ys, xs = (np.abs(pixels - colour).max(-1) < 12).nonzero()
    height, width, _ = pixels.shape
    return xs.min() / width, ys.min() / height, (xs.max() + 1) / width, (ys.max() + 1) / height


def open_file(tab, trace, path, **selection):
    tab.page.goto(trace.save(path, **selection).as_uri())
    return tab.settle()


@pytest.mark.parametrize("scale", [1, 2])
def test_the_weight_lies_on_the_marker(new_tab, tmp_path, scale):
    tab = new_tab(device_scale_factor=scale)
    page = open_file(tab, photo_trace(), tmp_path / "a.html", layer=0, head=0)
    large = page.screenshot(clip=tinted_photo(page))
    np.testing.assert_allclose(extent_of(LIT, large), (0.75, 0, 1, 1 / 3), atol=0.02)
    small = page.locator(".thumbnails .image").first.screenshot()
    np.testing.assert_allclose(extent_of(LIT, small), (0.75, 0, 1, 1 / 3), atol=0.04)
    page.mouse.move(*on_photo(page, 0.9, 0.1))
    expect(page.locator(".tooltip")).to_have_text("patch (0, 3)1.0000")


def test_a_click_on_a_box_shows_its_query(tab, tmp_path):
    page = open_file(tab, detector_trace(), tmp_path / "a.html")
    picture = page.locator(".overlay [role=img]")
    for place, name in (((0.2, 0.7), "3 (spoon"), ((0.6, 0.7), "0 (table"), ((0.9, 0.1), "2 (cup")):
        page.mouse.click(*on_photo(page, *place))
        tab.settle()
        assert f"Attention from query {name}" in picture.get_attribute("aria-label")


def test_a_weight_stands_under_its_moment_of_the_spectrogram(tab, tmp_path):
    page = open_file(tab, sound_trace(), tmp_path / "a.html", layer=0, head=0)
    canvas = page.locator(".of-timeline canvas").first
    image = base64.b64decode(canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2])
    left, top, right, bottom = extent_of(palette("sequential", "light")[-1].astype(int), image)
    pixels = np.asarray(Image.open(io.BytesIO(image)).convert("RGB"))
    lowest_band = pixels[round(top * len(pixels)) - 9]
    thump = np.flatnonzero((lowest_band == (0x18, 0x20, 0x33)).all(-1)) / len(lowest_band)
    np.testing.assert_allclose(thump[[0, -1]], (left, right), atol=0.005)
    box = canvas.bounding_box()
    middle = (left + right) / 2 * box["width"], (top + bottom) / 2 * box["height"]
    page.mouse.move(box["x"] + middle[0], box["y"] + middle[1])
    expect(page.locator(".tooltip")).to_have_text("two → 0.10s1.000")


def test_a_patch_is_picked_by_pointer_or_keys(tab, models):
    page = tab.open(model=models["vit"])
    assert page.evaluate("vt.scrollHeight <= vt.clientHeight")
    page.mouse.click(*on_photo(page, 0.6, 0.3))
    tab.settle()
    assert tab.parameters["query"] == "7"  # [CLS], a row of four, and two more
    page.mouse.move(0, 0)
    for key in ("Shift+Tab", "Tab", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    tab.settle()
    assert tab.parameters["query"] == "11"
    tab.press("↩ Back to [CLS]")
    assert "query" not in tab.parameters


def test_a_photo_is_chosen_dropped_or_pasted_and_survives_a_reload(tab, models):
    page = tab.open(model=models["vit"])
    choose(tab, "我的猫.png", png())
    expect(page.locator(TITLE)).to_have_text("我的猫.png")
    page.reload()
    expect(page.locator(TITLE)).to_have_text("我的猫.png")
    choose(tab, "broken.png", png()[:200])
    expect(page.locator(".refusal")).to_contain_text("damaged")
    page.locator(".thumbnails button").first.click()
    expect(tab.settle().locator(".refusal")).to_be_visible()
    for seed, kind in enumerate(("drop", "paste"), 1):
        page.evaluate(
            """([kind, bytes]) => {
                const data = new DataTransfer();
                data.items.add(new File([Uint8Array.from(bytes)], `${kind}.png`));
                const Kind = kind === "drop" ? DragEvent : ClipboardEvent;
                const options = {dataTransfer: data, clipboardData: data, bubbles: true};
                vt.dispatchEvent(new Kind(kind, options));
            }""",
            [kind, list(png(seed))],
        )
        expect(page.locator(TITLE)).to_have_text(f"{kind}.png")
    expect(page.locator(".refusal")).to_have_count(0)


WATCH_TRACKS = """{
    const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => (window.stream = await ask(wanted));
}"""


def test_the_camera_and_the_microphone_give_an_input_and_are_let_go(new_tab, models):
    tab = new_tab(permissions=["camera", "microphone"])
    tab.page.add_init_script(WATCH_TRACKS)
    page = tab.open(model=models["vit"])
    tab.press("Camera")
    tab.press("Cancel")
    page.wait_for_function("!stream.active")
    assert "upload" not in tab.parameters
    tab.press("Camera")
    tab.press("Take the photo")
    expect(page.locator(TITLE)).to_have_text("camera.jpg")
    assert not page.evaluate("stream.active")

    tab.open(model=models["whisper"])
    tab.press("Record")
    page.wait_for_function("parseFloat(document.querySelector('.recording')?.textContent) > 0.5")
    tab.press("Stop and transcribe")
    expect(page.locator(TITLE)).to_have_text("recording.webm")
    page.wait_for_function("document.querySelector('audio').duration > 0.1 && !stream.active")


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("", "did not allow the camera"),
        ("delete Navigator.prototype.mediaDevices", "only over HTTPS"),
        (
            "navigator.mediaDevices.getUserMedia = () => Promise.reject({name: 'NotFoundError'})",
            "No camera was found",
        ),
    ],
)
def test_a_camera_that_cannot_be_used_is_explained(new_tab, models, script, said):
    tab = new_tab(permissions=[])
    tab.page.add_init_script(script)
    tab.open(model=models["vit"])
    expect(tab.press("Camera").locator(".refusal")).to_contain_text(said)
