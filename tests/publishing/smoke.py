"""One real use of each dependency. test_lowest_versions.py runs these in an environment apart."""

import io
import sys
import wave
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import viz_transformer as vt
from tests.models import tiny
from tests.publishing.running import Browser, running
from viz_transformer.cli import main
from viz_transformer.models.media import images, read_clip
from viz_transformer.models.smaller import quantise

TEXT = "我喜歡貓。"  # traditional characters, which opencc simplifies
PAGES = ("attention", "steps", "positions", "masks", "decoding", "train", "efficiency", "lessons")


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf", "html", "csv", "npz"])
def test_a_trace_is_saved(translator, tmp_path, suffix):
    trace = translator.trace(TEXT)
    assert "cat" in trace.answer.text
    assert trace.save(tmp_path / f"head.{suffix}", words=True).stat().st_size


def test_decoding_is_scored(capsys):
    assert main(["decode", TEXT, "--reference", "I like cats."]) == 0
    assert "chrf" in capsys.readouterr().out


@pytest.mark.parametrize("family", ["bert", "gpt2", "llama", "t5", "marian"])
def test_a_transformers_model_is_traced(family, tmp_path):
    tiny.save(tmp_path, family)
    trace = vt.load(tmp_path).trace(tiny.TEXT, capture=True)
    np.testing.assert_allclose(trace.attention(trace.stacks[0]).sum(-1), 1, atol=1e-5)


def test_a_model_is_downloaded_and_shown_in_bertviz(hub_model, tmp_path):
    import bertviz

    trace = hub_model("distilbert/distilbert-base-uncased").trace("Paris is in [MASK].")
    assert "paris" in bertviz.head_view(**trace.to_bertviz(), html_action="return").data


def test_int8(tmp_path):
    tiny.save(tmp_path / "bert", "bert")
    for name in ("intent-zh", tmp_path / "bert"):
        model = vt.load(name, device="cpu")
        rounded = quantise(model, tmp_path / f"int8-{model.info.name}")
        before, after = (each.trace("cat").attention("encoder") for each in (model, rounded))
        assert 0 < np.abs(after - before).max() < 0.1


def test_lora_learns_from_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    for count in range(1, 21):
        book.active.append([f"{'the ' * count}cat", "cat"])
        book.active.append([f"{'the ' * count}dog", "dog"])
    book.save(data := tmp_path / "pets.xlsx")
    tiny.save(base := tmp_path / "bert", "bert")
    options = ["--model", base, "--data", data, "--name", "pets", "--lora", "--steps", 2]
    assert main(["train", *map(str, options)]) == 0
    assert main(["evaluate", "--model", "pets", "--data", str(data)]) == 0


def test_media_files_are_read():
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((2, 2, 44_100, 0, "NONE", ""))
        file.writeframes(bytes(4 * 44_100))
    assert read_clip(content.getvalue()).seconds == pytest.approx(1, abs=0.01)
    assert "HEIF" in images.formats()


def test_every_page_is_served(tmp_path):
    with running([sys.executable, Path(__file__).parents[2] / "app.py"], tmp_path) as (address, _):
        browser = Browser(address)
        assert browser.page()["drawn"]
        for page in PAGES:
            assert "problem column" not in str(browser.page(page=page)), page
