import csv
import io
from itertools import pairwise

import matplotlib
import numpy as np
import pytest
from PIL import Image

import viz_transformer as vt
from tests.traces import make_trace
from viz_transformer.cli import main
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.export.bertviz import bertviz_page
from viz_transformer.views.mpl.layout import PRESETS, Layout, style
from viz_transformer.views.mpl.matrix import draw
from viz_transformer.views.specs.colours import palette

pytestmark = pytest.mark.filterwarnings("error:Glyph")  # matplotlib's word for an empty box

AWKWARD = "[CLS] 猫 图书馆 $$ {{x}} </script> 🐈 שלום +ing"


@pytest.mark.parametrize("view", ["heatmap", "lines", "text"])
@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_every_view_saves_in_every_format(tmp_path, view, suffix, start):
    path = make_trace(AWKWARD, causal=True).save(tmp_path / f"图.{suffix}", view=view, lang="zh")
    assert path.read_bytes().startswith(start)


def test_the_file_shows_the_selected_head_with_queries_as_rows(tmp_path):
    weights = np.zeros((1, 2, 2, 2))
    weights[0, 1] = [[0.25, 0.75], [1, 0]]
    path = make_trace("a b", weights).save(tmp_path / "head.png", layer=0, head=1)
    pixels = np.asarray(Image.open(io.BytesIO(path.read_bytes())).convert("RGB"))

    def place(value):
        colour = palette("sequential", "light")[int(254 * value + 0.5)]
        return np.median(np.argwhere((pixels == colour).all(-1)), axis=0)

    assert (place(0.75) - place(0.25)).round(-2).tolist() == [0, 100]  # one cell to the right
    assert (place(1) - place(0.25)).round(-2).tolist() == [100, 0]  # one cell down


@pytest.mark.parametrize("view", ["heatmap", "lines", "text"])
def test_nothing_is_clipped_and_no_margin_is_wasted(tmp_path, view):
    path = make_trace(AWKWARD).save(tmp_path / "head.png", view=view, hide="special")
    inked = np.argwhere(np.asarray(Image.open(io.BytesIO(path.read_bytes())).convert("L")) < 250)
    width, height = Image.open(io.BytesIO(path.read_bytes())).size
    margins = [*inked.min(0), *([height, width] - inked.max(0))]
    assert all(25 < margin < 70 for margin in margins), margins


def test_a_long_text_says_that_labels_are_left_out(tmp_path):
    path = make_trace(["word"] * 200, layers=1, heads=1).save(tmp_path / "long.svg")
    assert "Only some labels fit" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.bmp", {}, r"\.png, \.svg, \.pdf"),
        ("missing/a.png", {}, "Cannot write"),
        ("a.png", {"veiw": "lines"}, "no option “veiw”"),
        ("a.png", {"view": "pie"}, "not a valid view"),
        ("a.png", {"layer": -1}, "at least 0"),
    ],
)
def test_mistakes_name_their_cause(tmp_path, name, options, cause):
    with pytest.raises(vt.InputError, match=cause):
        make_trace("a b").save(tmp_path / name, **options)


def test_the_command_line_makes_the_same_file(tmp_path, translator, capsys):
    options = ["--stack", "cross", "--layer", "2", "--head", "1", "--view", "lines"]
    assert main(["figure", "我喜欢猫。", *options, "-o", str(tmp_path / "cli.png")]) == 0
    api = vt.load("zh-en").trace("我喜欢猫。")
    api.save(tmp_path / "api.png", stack="cross", layer=2, head=1, view="lines")
    assert (tmp_path / "cli.png").read_bytes() == (tmp_path / "api.png").read_bytes()

    assert main(["figure", " ", "-o", str(tmp_path / "no.png")]) == 2
    assert capsys.readouterr().err == "viz-transformer: The text is empty. Type a sentence first.\n"


def test_a_file_of_sentences_saves_every_line_that_it_can(tmp_path, capsys):
    sentences = tmp_path / "sentences.txt"
    sentences.write_bytes(f"你好。\r\n\r\n{'猫' * 300}\r\n谢谢。".encode("gbk"))
    command = ["figure", "--sentences", str(sentences), "-o", str(tmp_path / "head.svg")]
    assert main(command) == 2
    assert "gbk" in capsys.readouterr().err.lower()
    assert main([*command, "--encoding", "gbk"]) == 2
    assert "Line 3: The text has 302 tokens" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.glob("*.svg")) == ["head-1.svg", "head-4.svg"]


@pytest.mark.parametrize("view", ["heatmap", "lines", "text"])
@pytest.mark.parametrize("length", [3, 40])
def test_presets(tmp_path, view, length):
    trace = make_trace((AWKWARD.split() * 5)[:length], causal=True)

    def saved(preset):
        return Image.open(
            io.BytesIO(trace.save(tmp_path / "a.png", view=view, preset=preset).read_bytes())
        )

    slide, column, grey = map(saved, ("slide", "column", "grey"))
    assert slide.width / slide.height == pytest.approx(16 / 9, abs=0.005)
    assert column.width / column.info["dpi"][0] == pytest.approx(3.4, abs=0.02)
    assert np.ptp(np.asarray(grey.convert("RGB")), axis=-1).max() <= 1


@pytest.mark.parametrize("preset", ["fit", "slide", "column"])
@pytest.mark.parametrize("length", [3, 14, 60, 512])
def test_no_two_labels_overlap(preset, length):
    trace = make_trace((AWKWARD.split() * 60)[:length], layers=1, heads=1)
    picture = StackView.of(trace, Selection()).matrix(Selection())
    with matplotlib.rc_context(style()):
        layout = Layout(picture, "en", PRESETS[preset])
        draw(picture, layout)
        layout.finish()
        axes = layout.figure.axes[0]
        for labels, axis in ((axes.get_xticklabels(), 0), (axes.get_yticklabels(), 1)):
            spans = sorted(
                tuple(label.get_window_extent().get_points()[:, axis]) for label in labels
            )
            # A box has some empty room above and below its letters.
            assert all(b[0] - a[1] > -0.12 * (a[1] - a[0]) for a, b in pairwise(spans))
        subtitle, key_title = layout.figure.texts[0], axes.xaxis.label
        assert subtitle.get_window_extent().y0 >= key_title.get_window_extent().y1


def test_the_csv_holds_text_and_exact_numbers(tmp_path):
    trace = make_trace("=1+1 -x 007 猫 TRUE", causal=True)
    path = trace.save(tmp_path / "head.csv", layer=1, head=2)
    header, *rows = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
    assert header[1:] == [row[0] for row in rows] == ["'=1+1", "'-x", "'007", "猫", "'TRUE"]
    assert header[0].startswith("Layer 1, head 2")
    assert rows[0][2:] == [""] * 4
    assert np.array_equal(np.float32(rows[4][1:]), trace.attention("decoder")[1, 2, 4])


def test_the_npz_opens_without_pickle(tmp_path, translator):
    trace = translator.trace("你好。")
    with np.load(trace.save(tmp_path / "all.npz")) as saved:
        assert np.array_equal(saved["cross"], trace.attention("cross"))
        assert saved["cross_keys"].tolist() == trace.keys("cross")
        assert saved["cross_predicted"][-1] == "</s>"


def test_an_html_file_has_a_size_limit(tmp_path):
    with pytest.raises(vt.InputError, match=r"about (\d+) tokens") as refusal:
        make_trace(["a"] * 200, layers=12, heads=12).save(tmp_path / "all.html")
    fitting = make_trace(["a"] * refusal.value.message.values["tokens"], layers=12, heads=12)
    assert 20e6 < fitting.save(tmp_path / "all.html").stat().st_size <= 25e6


@pytest.mark.parametrize("view", ["head", "model"])
def test_bertviz_takes_our_arguments_and_runs_no_token(translator, view):
    plain = bertviz_page(make_trace("a b"), view, "")
    hostile = bertviz_page(make_trace("</ScRipt><b> <!--"), view, "")
    assert hostile.lower().count("</script") == plain.lower().count("</script")
    assert "Cross" in bertviz_page(translator.trace("你好。"), view, "")


def test_bertviz_gets_the_weights_and_a_length_limit():
    trace = make_trace("a b c")
    assert np.array_equal(trace.to_bertviz()["attention"][1][0], trace.attention("encoder")[1])
    with pytest.raises(vt.InputError, match="Shorten the text to 32 tokens"):
        bertviz_page(make_trace(["a"] * 40, layers=12, heads=12), "model", "")


def test_a_decoding_saves_its_tree_and_its_candidates(translator, tmp_path):
    result = translator.decode("我喜欢猫。", beams=2)
    drawn = result.save(tmp_path / "tree.svg", numbers="total", lang="zh")
    assert "束宽 2" in drawn.read_text(encoding="utf-8")
    assert result.beams[0].text in result.save(tmp_path / "tree.html").read_text(encoding="utf-8")
    with result.save(tmp_path / "tree.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(result.tree.records())
    (best,) = [r for r in rows if (r["search"], r["ids"]) == ("beam", str(result.beams[0].ids))]
    assert float(best["log_prob"]) == pytest.approx(result.beams[0].log_prob)
    with pytest.raises(vt.InputError, match=r"\.html, \.csv"):
        result.save(tmp_path / "tree.npz")
    with pytest.raises(vt.InputError, match="layer"):
        result.save(tmp_path / "tree.png", layer=0)
