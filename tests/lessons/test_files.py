"""A teacher's file, as people really write and save it."""

import re
from pathlib import Path

import pytest

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.ui.pages.lessons.files import MAX_BYTES, in_language, parse_lesson, user_files

HEAD = 'format_version = 1\ntitle = "猫"\n'
STEP = '[[steps]]\ntext = "看这里"\n'


def parse(text):
    return parse_lesson("a.toml", text if isinstance(text, bytes) else text.encode())


def test_notepads_mark_and_line_ends_change_nothing():
    text = HEAD + '[[steps]]\ntext = """\n一\n二\n"""\n'
    assert parse(text.replace("\n", "\r\n").encode("utf-8-sig")) == parse(text)
    assert in_language(parse(text).steps[0].text, "zh") == "一\n二"


def test_one_language_serves_both():
    lesson = parse(HEAD + '[[steps]]\ntext.zh = "看"\n[[steps]]\ntext = {en = "Look", zh = "看"}')
    assert [in_language(step.text, "en") for step in lesson.steps] == ["看", "Look"]
    assert in_language(lesson.title, "zh") == "猫"


def test_a_link_and_a_table_give_the_same_address():
    link = 'address = " http://127.0.0.1:7860/?text=%E7%8C%AB+a%3F&layer=2&boost=1&top_p=0.9 "\n'
    table = 'address = { text = "猫 a?", layer = 2, boost = true, top_p = 0.9 }\n'
    first, second = parse(HEAD + STEP + link + STEP + table).steps
    assert first.address == second.address
    assert first.address == {"text": "猫 a?", "layer": "2", "boost": "1", "top_p": "0.9"}


def test_a_step_overrules_the_lessons_address():
    lesson = parse(HEAD + "address = {layer = 1, head = 1}\n" + STEP + "address = {head = 2}")
    assert lesson.address_of(lesson.steps[0]) == {"page": "attention", "layer": "1", "head": "2"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "format_version = 1"),
        (HEAD.replace("1", "2") + STEP, "format_version = 1"),
        ((HEAD + STEP).encode("gbk"), "UTF-8"),
        ((HEAD + STEP).encode("utf-16"), "UTF-8"),
        (HEAD + "[[steps]]\ntext = “看”", "line 4"),
        (HEAD, "“steps” is missing"),
        (HEAD + "steps = []", "at least one step"),
        (HEAD + 'steps = ["look"]', "at least one step"),
        (HEAD + '[steps]\ntext = "a"', "[[steps]]"),
        (HEAD + STEP + '[[steps]]\ntxet = "a"', "step 2: “txet” is not known"),
        (HEAD + STEP + 'question = "Why?"', "step 1: “answer” is missing"),
        (HEAD + STEP + 'answer = "So."', "step 1: “question” is missing"),
        (HEAD + '[[steps]]\ntext = " "', "not empty"),
        (HEAD + '[[steps]]\ntext.cn = "看"', "text.en and text.zh"),
        (HEAD + STEP + 'address = "the masks page"', "link from the Share menu"),
        (HEAD + STEP + "address = {off = [1, 2]}", "link from the Share menu"),
        (HEAD + STEP + "claims = 1", "list of tables"),
        (HEAD + STEP + "#" * MAX_BYTES, "larger than"),
        (HEAD + "steps = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_broken_file_says_where_and_why(content, words):
    with pytest.raises(InputError) as caught:
        parse(content)
    assert words in str(caught.value)
    assert all("a.toml" in caught.value.message.render(language) for language in ("en", "zh"))


def test_only_visible_toml_files_count(folder):
    for name in ("a.toml", "B.TOML", "._a.toml", "a.toml~", "notes.txt"):
        (folder / name).touch()
    assert set(user_files()) == {"own.a", "own.B"}


def test_the_examples_in_the_app_and_the_manual_are_lessons():
    manual = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")
    example = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)[0]
    for text in (example, *map(Message("lessons.template").render, ("en", "zh"))):
        assert parse(text).steps[0].address["head"] == "0"
