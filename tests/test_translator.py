"""The shipped Chinese-to-English model, as a user meets it."""

import shutil

import numpy as np
import pytest

import viz_transformer as vt
from viz_transformer.models import catalog
from viz_transformer.models.native.normalization import chinese_sentence
from viz_transformer.paths import checkpoints_folder
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.selection import Selection


def test_the_public_surface(translator):
    trace = translator.trace("我喜欢猫。")
    assert trace.stacks == ("encoder", "decoder", "cross")
    assert trace.keys("cross") == ["我", "喜", "欢", "猫", "。", "</s>"]
    assert [trace.answer.text] == translator.predict(["我喜欢猫。"]) == ["I like cats."]
    for stack in trace.stacks:
        weights = trace.attention(stack)
        assert weights.dtype == np.float32
        assert weights.shape[2:] == (len(trace.queries(stack)), len(trace.keys(stack)))
        np.testing.assert_allclose(weights.sum(-1), 1, atol=1e-5)
    assert not np.triu(trace.attention("decoder"), 1).any()


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("我喜歡貓。", "我喜欢猫。"),
        ("他看著妳，說了什麼？", "他看着你，说了什么？"),
        ("他是著名的作家。", "他是著名的作家。"),
        ("衞生間在哪裏？", "卫生间在哪里？"),
        (" 我 喜欢\u3000猫\u200b 。\n", "我喜欢猫。"),
        ("我喜欢猫", "我喜欢猫。"),
        ("我喜欢猫.", "我喜欢猫。"),
        ("我喜欢猫｡", "我喜欢猫。"),
        ("你好,Ｔｏｍ?", "你好，Tom？"),
        ("它重３.５公斤.", "它重3.5公斤。"),
        ("我在 New  York 用 iPhone 15 。", "我在New York用iPhone 15。"),
        ("Mr. Smith 来了", "Mr. Smith来了。"),
    ],
)
def test_spellings_of_one_sentence_are_read_alike(translator, typed, clean):
    assert chinese_sentence(typed) == clean
    assert translator.trace(typed).keys("encoder") == translator.trace(clean).keys("encoder")


EXAMPLES = [
    (
        "I met my teacher at the station yesterday.",
        {"met": "遇见了", "station": "车站", "yesterday": "昨天"},
    ),
    ("She gave me her book.", {"She": "她", "gave": "给了", "me": "我", "book": "书"}),
    ("My sister doesn't like dogs.", {"sister": "妹", "doesn": "不", "dogs": "狗"}),
    ("What did you buy yesterday?", {"you": "你", "buy": "买", "yesterday": "昨天"}),
    (
        "The attention mechanism is the core of deep learning.",
        {"attention": "注意力", "mechanism": "机制", "core": "核心", "deep": "深度"},
    ),
]


@pytest.mark.parametrize("index", range(len(EXAMPLES)))
def test_the_examples_translate_and_align_in_the_head_shown_first(translator, index):
    translation, sources = EXAMPLES[index]
    trace = translator.trace(catalog.find("zh-en").examples[index].text)
    assert trace.answer.text == translation
    picture = StackView.of(trace, Selection()).matrix(Selection())
    for word, source in sources.items():
        row = picture.values[picture.rows.labels.index(word)]
        assert picture.columns.labels[row.argmax()] in source


def test_an_unseen_character_is_shown_as_unknown(translator):
    trace = translator.trace("我喜欢龘🐈。")
    assert [key.label for key in trace.stack("encoder").keys if key.unknown] == ["龘", "🐈"]
    assert "<unk>: 龘 🐈" in str(trace.notes)


def test_a_typed_special_token_is_text(translator):
    keys = translator.trace("你</s>好").stack("encoder").keys
    assert [key.special for key in keys] == [False] * (len(keys) - 1) + [True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("\u200b", "empty"),
        ("猫" * 200, "accepts at most"),
        ("猫" * 10**6, "limit is"),
    ],
    ids=["empty", "invisible", "long", "huge"],
)
def test_bad_text_names_its_cause(translator, text, cause):
    with pytest.raises(vt.InputError, match=cause):
        translator.trace(text)


@pytest.mark.parametrize("file", ["config.json", "model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("damage", ["cut", "missing", "emptied"])
def test_a_damaged_checkpoint_names_the_file(tmp_path, file, damage):
    path = shutil.copytree(checkpoints_folder() / "zh-en", tmp_path / "copy") / file
    content = path.read_bytes()
    path.unlink()
    if damage != "missing":
        path.write_bytes(content[: len(content) // 2] if damage == "cut" else b"{}")
    with pytest.raises(vt.InputError, match=file):
        vt.load(path.parent)


def test_one_changed_weight_is_noticed(tmp_path):
    path = shutil.copytree(checkpoints_folder() / "zh-en", tmp_path / "copy") / "model.safetensors"
    content = bytearray(path.read_bytes())
    content[-100] ^= 0x40
    path.write_bytes(content)
    with pytest.raises(vt.InputError, match="checksum"):
        vt.load(path.parent)


def test_a_head_aligns_a_sentence_of_thirty_characters(translator):
    trace = translator.trace("虽然这个模型很小，但是学生们可以用它来观察注意力在翻译中的作用。")
    picture = StackView.of(trace, Selection()).matrix(Selection())
    sources = {"model": "模型", "small": "小", "students": "学生", "observe": "观察"}
    for word, source in (sources | {"attention": "注意力", "translation": "翻译"}).items():
        row = picture.values[picture.rows.labels.index(word)]
        assert picture.columns.labels[row.argmax()] in source


def test_latin_words_and_numbers_are_copied(translator):
    assert translator.predict(["Zorblax有3721个参数。"]) == ["Zorblax has 3721 parameters."]
    written = vt.load("en-zh").predict(["I trained ResNet-50 with Hugging Face."])[0]
    assert "ResNet-50" in written and "Hugging Face" in written
