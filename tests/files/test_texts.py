"""CoNLL, parallel files and running text."""

import pytest

from viz_transformer.data.files import DataFile, ReadOptions, read_examples
from viz_transformer.errors import InputError
from viz_transformer.training.examples import Pair, Passage, Tagged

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
    with pytest.raises(InputError, match="line 1: each of its 2 words"):
        read(("a.jsonl", '{"tokens": ["a", "b"], "ner_tags": [3, 0]}'))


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
