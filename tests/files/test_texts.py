"""CoNLL, parallel files, typed pairs, fastText and running text."""

import pytest

from tests.refusals import refused
from viz_transformer.data.files import DataFile, ReadOptions, read_examples
from viz_transformer.errors import InputError
from viz_transformer.training.examples import (
    Labelled,
    MaskedPassage,
    MultiLabelled,
    Pair,
    Passage,
    Tagged,
)

SENTENCES = [
    Tagged(("北京", "#", "好"), ("B-LOC", "O", "O")),
    Tagged(("#fun", "Lu", "Xun"), ("O", "B-PER", "I-PER")),
]
FORMS = {
    "two columns": "北京\tB-LOC\n#\tO\n好\tO\n\t\n#fun\tO\nLu\tB-PER\nXun\tI-PER",
    "numbered, with comments": (
        "# sent_id = 1\n# text = 北京 O\n1\t北京\tB-LOC\t-\n2\t#\tO\t-\n3\t好\tO\t-\n\n"
        "# text = x\n1\t#fun\tO\t-\n2\tLu\tB-PER\t-\n3\tXun\tI-PER\t-\n\n"
    ),
    "with chunks": (
        "-DOCSTART- -X- -X- O\n\n北京 NNP B-NP B-LOC\n# SYM O O\n好 JJ B-ADJP O\n\n\n"
        "#fun NN B-NP O\nLu NNP B-NP B-PER\nXun NNP I-NP I-PER\n"
    ),
}


def read(*files, **choices):
    sources = [DataFile(name, text.encode()) for name, text in files]
    return read_examples(sources, ReadOptions(**choices))


@pytest.mark.parametrize("name", ["a.conll", "a.txt", "a.tsv"])
@pytest.mark.parametrize("form", FORMS)
def test_conll_in_its_usual_forms(form, name):
    assert read((name, FORMS[form].replace("\n", "\r\n"))).examples == SENTENCES


def test_words_and_tags_as_json_lists():
    line = '{"tokens": ["New York", "is"], "ner_tags": ["B-LOC", "O"]}'
    assert read(("a.jsonl", line)).examples == [Tagged(("New York", "is"), ("B-LOC", "O"))]
    with pytest.raises(InputError, match="row 1: each of its 2 words"):
        read(("a.jsonl", '{"tokens": ["a", "b"], "ner_tags": ["B-X", "O", "O"]}'))


def test_a_line_without_a_tag_is_named():
    with pytest.raises(InputError, match="line 8"):
        read(("a.conll", FORMS["two columns"] + "\nwrote\tPER"))


def test_parallel_files_stay_aligned():
    english, german = ("a.en", "one\n\nth\u2028ree\n"), ("a.de", "eins\r\nzwei\r\ndrei\r\n\r\n")
    found = read(english, german)
    assert found.examples == [Pair("one", "eins"), Pair("th\u2028ree", "drei")]
    assert found.notes[0].values == {"count": 1, "line": 2}
    assert read(english, german, text_column="a.de").examples[0] == Pair("eins", "one")
    with pytest.raises(InputError, match=r"a\.en has 3 lines and b\.de has 1"):
        read(english, ("b.de", "eins"))


def test_prose_with_commas_is_not_a_table():
    prose = "ALL:\nSpeak, speak.\n\nFIRST:\nYou are all resolved, then, to go?"
    assert read(("play.txt", prose + "\n")).examples == [Passage(prose)]
    couplet = "Roses are red, they say\nViolets are blue, all day"
    assert read(("poem.txt", couplet), task="language_model").examples == [Passage(couplet)]


def test_a_missing_or_foreign_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read gone\.csv"):
        read_examples([tmp_path / "gone.csv"])
    with pytest.raises(InputError, match="Save it as xlsx"):
        read(("old.xls", "x"))


WORDS = [
    Tagged(tuple("我喜欢巧克力"), ("B-WORD", "B-WORD", "I-WORD", "B-WORD", "I-WORD", "I-WORD")),
    Tagged(tuple("走吧"), ("B-WORD", "B-WORD")),
]


def test_word_segmentation_is_tagging_by_character():
    assert read(("a.txt", "我 S\n喜 B\n欢 E\n巧 B\n克 M\n力 E\n\n走 S\n吧 S\n")).examples == WORDS
    spaced = ("a.txt", "我 喜欢  巧克力\n走 吧\n")
    assert read(spaced, task="tagging").examples == WORDS
    assert read(spaced).task == "language_model"


def test_tags_without_a_type_or_a_prefix():
    genes = read(("a.tsv", "the\tO\np53\tB\ngene\tI\n\nit\tO\n")).examples
    assert genes[0].tags == ("O", "B-ENTITY", "I-ENTITY")
    parts = read(("a.tsv", "dogs\tNOUN\nbark\tVERB\n\ncat\tNOUN\nfood\tNOUN\n")).examples
    assert parts[1].tags == ("B-NOUN", "B-NOUN")
    tumours = read(("a.tsv", "smooth\tB\nrough\tM\n\nround\tB\nspiked\tM\n"))
    assert tumours.task == "classification"


def test_the_other_columns_of_conll_are_named():
    assert "not used: 2, 3." in str(read(("a.conll", FORMS["with chunks"])).notes[0])


def test_fasttext():
    lines = "__label__hot chilli oil\n__label__1 , plain rice\nsweet bun __label__cold\n"
    wanted = [("chilli oil", "hot"), ("plain rice", "1"), ("sweet bun", "cold")]
    assert read(("a.train", lines)).examples == [Labelled(*each) for each in wanted]
    several = read(("a.txt", lines + "__label__hot __label__cold baked ice"))
    assert several.examples[-1] == MultiLabelled("baked ice", ("hot", "cold"))


REVIEWS = [("汤很鲜，量也足", "好评"), ("等了一小时", "差评"), ("很干净", "好评"), ("太咸", "差评")]
PHRASES = [
    ("门开着。", "The door is open."),
    ("几点了？", "What time is it, Tom?"),
    ("房间302", "Room 302"),
]


@pytest.mark.parametrize("name", ["pasted", "a.csv"])
@pytest.mark.parametrize("form", ["{}，{}", "{}， {}", "{} {}", "{}\u3000{}", "{}；{}"])
def test_typed_labels(form, name):
    found = read((name, "\n".join(form.format(*review) for review in REVIEWS)))
    assert found.examples == [Labelled(*review) for review in REVIEWS]
    assert "--task language_model" in str(found.notes[0])


@pytest.mark.parametrize("between", [" ", "   ", "，", " - ", " => ", "\n", "\n\n"])
@pytest.mark.parametrize("order", [1, -1])
def test_typed_translations(between, order):
    text = "\n".join(between.join(pair[::order]) for pair in PHRASES)
    assert read(("a.txt", text)).examples == [Pair(*pair[::order]) for pair in PHRASES]
    assert read(("a.txt", text), task="language_model").examples == [Passage(text)]


def test_a_missing_line_does_not_shift_the_pairs_after_it():
    found = read(("a.txt", "猫\ncat\n狗\n鱼\nfish\n鸟\nbird\n"))
    assert found.examples == [Pair("猫", "cat"), Pair("鱼", "fish"), Pair("鸟", "bird")]
    assert found.notes[-1].values == {"count": 1, "line": 3}


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("good day\nguten Tag\n\nthank you\ndanke\n", Pair("thank you", "danke")),
        ("good day -> guten Tag\nthank you -> danke", Pair("thank you", "danke")),
        ("I like it yes\nso dull no\nwell made yes\nfell apart no", Labelled("fell apart", "no")),
    ],
)
def test_a_real_doubt_is_a_question_that_the_task_settles(text, last):
    error = refused(read, ("a.txt", text))
    assert error.field == "task" and f"--task {last.task}" in str(error)
    assert read(("a.txt", text), task=last.task).examples[-1] == last
    assert read(("a.txt", text), task="language_model").task == "language_model"


@pytest.mark.parametrize(
    "text",
    [
        "床前明月光，疑是地上霜。\n举头望明月，低头思故乡。\n白日依山尽，黄河入海流。",
        "Tom: 你来了\nAnn: 我来了\nTom: 坐吧\nAnn: 谢谢",
        "1. 先洗米\n2. 再加水\n3. 然后开火",
        "a dog runs .\na cat sits .\ntwo men talk .\ntwo girls sing .",
        "I bought 2\nshe came in 1999\nhe is 40",
    ],
)
def test_running_text_stays_running_text(text):
    assert read(("a.txt", text)).examples == [Passage(text)]
    assert read(("a.txt", text), task="fill_mask").examples == [MaskedPassage(text)]


def test_a_file_is_never_read_as_another_task_than_the_one_asked_for():
    conll = ("a.conll", FORMS["two columns"])
    assert refused(read, conll, task="classification").message.key == "files.other_task"
    assert read(conll, task="fill_mask").examples[1] == MaskedPassage("#fun Lu Xun")


def test_a_chinese_word_inside_the_english_does_not_move_the_cut():
    pairs = [*PHRASES, ("他说了你好。", "He said 你好 to me in 20 ㎡ of space.")]
    for between in " \n":
        text = "\n".join(map(between.join, pairs))
        assert read(("a.txt", text)).examples == [Pair(*pair) for pair in pairs]
