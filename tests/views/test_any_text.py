"""What must hold for any text, in any script, under every kind of tokenizer."""

import csv
import io
import random
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest

import viz_transformer as vt
from tests.models import tiny
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.builders.stack_view import stack_view
from viz_transformer.views.mpl import layout

SHIPPED = ("zh-en", "en-zh", "intent-zh", "ner-zh", "shakespeare")
# WordPiece, byte-level pairs with and without special tokens, byte fallback, and SentencePiece.
FAMILIES = ("bert", "gpt2", "bart", "llama", "marian")
SCRAPS = [
    *(
        "我喜欢",
        "貓著",
        "，。",
        "ねこ",
        "ｶﾀｶﾅ",
        "한국어",
        "\u1112\u1161\u11ab",
        "مرحبا",
        "ﷺ",
        "שָׁלוֹם",
    ),
    *("क्षत्रि", "น้ำ", "e\u0301", "\u0301\u0323", "İß", "ﬁ½", "the cats", "playing", "007", "TRUE"),
    *("👩‍👩‍👧", "🇨🇳", "❤️", "👍🏽", "𠀀", "𝒜", "\U000e0041", "\U0010fffd", "\ue000", "\ufffe"),
    *("\0", "\a", "\x1b", "\x7f", "\x85", "\u200b", "\u200d", "\u202e", "\ufeff", "\xad", "\ufffd"),
    *(" ", "  ", "\t", "\n", "\r\n", "\x0c", "\x1f", "\xa0", "\u2028", "\u3000"),
    *("<b>", "</script>", "<!--", "&amp;", "]]>", "{x}", "%s", "\\", "$$", "$x^$", '"', "'", ","),
    *("=1+1", "@SUM(", "+1", "-1", "</s>", "<s>", "<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]"),
    *("<mask>", "##", "▁", "Ġ", "<0xE7>", "</w>"),
]
REFUSALS = ("errors.empty_text", "errors.too_long", "errors.nothing_left")


@pytest.fixture(scope="module", params=[*SHIPPED, *FAMILIES])
def model(request, tmp_path_factory):
    if request.param in SHIPPED:
        return vt.load(request.param, device="cpu")
    tiny.save(folder := tmp_path_factory.mktemp(request.param) / request.param, request.param)
    return vt.load(folder, device="cpu")


def traces(model, count):
    """Each scrap comes up, among others. A second text and a target are scraps too."""
    chance = random.Random(model.info.name)

    def text(*needed):
        scraps = [*needed, *chance.choices(SCRAPS, k=chance.randrange(3))]
        return "".join(chance.sample(scraps, len(scraps)))

    made = 0
    for scrap in chance.sample(SCRAPS, count):
        more = {"target": text("a")} if model.info.task == "translation" else {}
        if model.info.takes_pair and chance.random() < 0.5:
            more["pair"] = text("欢")
        try:
            yield model.trace(text(scrap), **more)
            made += 1
        except vt.InputError as error:
            assert error.message.key in REFUSALS
    assert made >= 0.6 * count


def pictures(trace):
    for stack, hide, words in product(trace.stacks, ("none", "special", "first"), (False, True)):
        for head, rollout in [(0, False), ("mean", False), (0, stack != "cross")]:
            chosen = Selection(stack, 0, head, "heatmap", None, None, words, hide, True, rollout)
            try:
                yield chosen, stack_view(trace, chosen).picture(chosen)
            except vt.InputError as error:
                assert error.message.key == "errors.nothing_left"


def test_labels_match_positions_and_rows_sum_to_one(model):
    for trace in traces(model, len(SCRAPS)):
        for stack in trace.stacks:
            weights = trace.attention(stack)
            assert weights.shape[2:] == (len(trace.queries(stack)), len(trace.keys(stack)))
            np.testing.assert_allclose(weights.sum(-1), 1, atol=1e-4)
        for chosen, picture in pictures(trace):
            labels, case = (picture.rows.labels, picture.columns.labels), (trace, chosen)
            assert picture.values.shape == tuple(map(len, labels)), case
            for label in (*labels[0], *labels[1]):
                assert label.strip() and label.isprintable(), (case, label)
            visible = np.ones(picture.values.shape, bool) if picture.mask is None else picture.mask
            assert not picture.values[~visible].any(), case
            np.testing.assert_allclose(picture.values.sum(-1)[visible.any(-1)], 1, atol=1e-4)


def test_hiding_special_tokens_joins_no_words(model):
    for trace in traces(model, len(SCRAPS)):
        stack = trace.stacks[0]
        if all(token.special for token in trace.stack(stack).keys):
            continue
        whole, hidden = (
            stack_view(trace, Selection(stack, words=True, hide=hide)).stack.keys
            for hide in ("none", "special")
        )
        assert [word.label for word in hidden] == [w.label for w in whole if not w.special], trace


@pytest.mark.parametrize(("text", "pair"), [("我喜", "欢狗"), ("我喜[SEP]欢狗", None)])
def test_a_chinese_word_does_not_reach_across_a_hidden_token(tmp_path, text, pair):
    tiny.save(tmp_path, "bert")
    trace = vt.load(tmp_path).trace(text, pair=pair)
    words = stack_view(trace, Selection(words=True, hide="special")).stack.keys
    assert not any("喜" in word.text and "欢" in word.text for word in words)


def test_numbers_read_back_as_they_were_saved(model, tmp_path):
    for trace in traces(model, len(SCRAPS)):
        with np.load(trace.save(tmp_path / "all.npz")) as saved:
            # NumPy drops the null characters that end a string.
            assert saved["text"] == trace.text.rstrip("\0")
            for stack in trace.stacks:
                assert np.array_equal(saved[stack], trace.attention(stack))
                assert list(saved[f"{stack}_keys"]) == trace.keys(stack)
        chosen = Selection(trace.stacks[-1], 0, 0)
        picture = stack_view(trace, chosen).picture(chosen)
        content = trace.save(tmp_path / "head.csv", **vars(chosen)).read_bytes()
        (_, *keys), *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
        assert [key.removeprefix("'") for key in keys] == list(picture.columns.labels)
        assert not any(label.startswith((*"=+-@",)) for label in keys + [row[0] for row in rows])
        values = np.array([[cell or 0 for cell in row[1:]] for row in rows], np.float32)
        assert np.array_equal(values, picture.values)


@pytest.mark.filterwarnings("error:Glyph")
def test_every_picture_saves(model, tmp_path):
    kinds = product(("heatmap", "lines", "text"), ("png", "svg", "pdf", "html"))
    chosen = random.Random(model.info.name).sample(list(kinds), 5)
    for trace, (view, suffix) in zip(traces(model, 20), chosen, strict=False):
        file = trace.save(tmp_path / f"picture.{suffix}", view=view, words=view == "text")
        assert file.stat().st_size > 1000


@pytest.mark.filterwarnings("error:Glyph")
def test_every_scrap_can_be_drawn_and_none_becomes_markup(tmp_path):
    tiny.save(tmp_path, "gpt2", max_position_embeddings=1024)
    trace = vt.load(tmp_path).trace(" ".join(SCRAPS))
    ElementTree.parse(trace.save(tmp_path / "all.svg", view="text", words=True))
    page = trace.save(tmp_path / "all.html", words=True).read_text(encoding="utf-8")
    assert page.count("</script") == page.count("<script") and "<!--" not in page


def test_an_installed_font_draws_what_the_packaged_ones_lack():
    if not {"Malgun Gothic", "Arial Unicode MS", "Noto Sans CJK JP"} & set(layout.families()):
        pytest.skip("needs a Korean font")
    assert layout.is_drawable("한") and not layout.is_drawable("\U0010ffff")
