"""A table as people really save it gives the same examples as a clean one."""

import csv
import datetime
import io
import json
import zipfile

import openpyxl
import pytest

from tests.refusals import refused
from viz_transformer.data.files import DataFile, ReadOptions, base, read_examples, workbook
from viz_transformer.errors import InputError
from viz_transformer.training.examples import Labelled, Pair

ROWS = [
    ["Good, really", "NA"],
    ['He said "no"; twice', "01"],
    ["两行\n文字", "NA"],
    ["很好看", "01"],
    ["=1+1", "NA"],
    ["so dull", "01"],
]
WANTED = [Labelled(*row) for row in ROWS]
HEADER = ["text", "label"]


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def read(content, name="data.csv", **choices):
    content = content.encode() if isinstance(content, str) else content
    return read_examples([DataFile(name, content)], ReadOptions(**choices))


def refusal(content, name="data.csv", **choices):
    return refused(read, content, name, **choices)


def workbook_bytes(book):
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


CLEAN = written([HEADER, *ROWS])
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": written([HEADER, *ROWS], delimiter=";"),
    "Excel's hint": "sep=;\n" + written([HEADER, *ROWS], delimiter=";"),
    "tabs from a spreadsheet": written([HEADER, *ROWS], delimiter="\t"),
    "everything quoted": written([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "no header": written(ROWS),
    "title row": "Reviews, spring term\n\n" + CLEAN,
    "title row and no header": "Reviews\n" + written(ROWS),
    "blank rows": written([[], HEADER, ["", ""], *ROWS[:2], [], *ROWS[2:], [" "]]),
    "Chinese header": written([["评论", "标签"], *ROWS]),
    "unfamiliar header": written([["Spruch", "Klasse"], *ROWS]),
    "label first": written([row[::-1] for row in [HEADER, *ROWS]]),
    "label first and no header": written([row[::-1] for row in ROWS]),
    "index column": written([["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))]),
    "empty last column": written([[*row, ""] for row in [HEADER, *ROWS]]),
    "joined files": written([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
}


@pytest.mark.parametrize("name", ["data.csv", "pasted"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gives_the_same_rows(form, name):
    if name == "pasted" and form in ("Excel's hint", "title row and no header"):
        name = "data.tsv"
    assert read(SAVED_AS[form], name).examples == WANTED


def test_gbk_is_chosen_and_never_guessed():
    content = CLEAN.encode("gbk")
    error = refusal(content)
    assert error.field == "encoding" and "gbk" in str(error) and "line 4" in str(error)
    assert read(content, encoding="GBK").examples == WANTED


def test_utf16_is_named_as_the_fix():
    assert "utf-16" in str(refusal(CLEAN.encode("utf-16")))
    assert read(CLEAN.encode("utf-16"), encoding="utf-16").examples == WANTED


@pytest.mark.parametrize(
    "targets",
    [
        ['"Hi," he said.', '"Yes."', "No."],
        ['"It opens here', "and goes on", 'and closes here"'],
        ['"Yes."', "Two.", "Three.", "Four."],
    ],
)
def test_quotes_in_an_unquoted_corpus_stay_text(targets):
    pairs = [Pair(f"第{n}句", target) for n, target in enumerate(targets)]
    lines = ["zh\ten", *(f"{pair.text}\t{pair.target}" for pair in pairs)]
    assert read("\n".join(lines), "corpus.tsv").examples == pairs


def test_columns_can_be_chosen_by_name_or_number():
    content = "id\tzh\ten\n7\t你好\tHello\n9\t再见\tBye\n"
    assert read(content, "a.tsv").examples[0] == Pair("你好", "Hello")
    assert read(content, "a.tsv", text_column="EN").examples[0] == Pair("Hello", "你好")
    assert read(content, "a.tsv", text_column="3", answer_column="1").examples[0].target == "7"
    assert "id, zh, en" in str(refusal(content, "a.tsv", text_column="de"))


def test_all_that_is_left_out_is_counted():
    found = read("Reviews\ntext,label\ngood,a\n,b\nbad,\ntext,label\nfine,b\n")
    assert found.examples == [Labelled("good", "a"), Labelled("fine", "b")]
    assert {note.key: note.values for note in found.notes} == {
        "files.title_rows": {"count": 1, "line": 1},
        "files.repeated_headers": {"count": 1, "line": 6},
        "files.incomplete_rows": {"count": 2, "line": 4},
    }


@pytest.mark.parametrize(
    ("content", "key", "line"),
    [
        ("text,label\ngood,a\nnice, warm,b\nbad,b\n", "files.too_many_cells", 3),
        ('text,label\ngood,a\n"never closed,b\nbad,b\n', "files.stray_quote", 3),
        pytest.param(f"text,label\n{'x' * 200_000},a", "files.long_cell", 2, id="long cell"),
        ("text,label\n", "files.no_examples", None),
        ("", "files.no_examples", None),
        ("text,label\na\0b,c\n", "files.not_text", None),
    ],
)
def test_what_would_be_misread_is_refused(content, key, line):
    message = refusal(content).message
    assert (message.key, message.values.get("line")) == (key, line)


def test_json_keeps_labels_as_written():
    lines = [json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS]
    assert read("\n\n".join(lines), "a.jsonl").examples == WANTED
    assert read(f"[{','.join(lines)}]", "a.json").examples == WANTED
    numbers = read('{"text": "a", "label": 1.10}\n{"label": 0, "text": "b"}', "a.jsonl")
    assert [example.label for example in numbers.examples] == ["1.10", "0"]
    nested = read('{"translation": {"zh": "猫", "en": "cat"}}', "a.jsonl")
    assert nested.examples == [Pair("猫", "cat")]
    assert "line 2" in str(refusal(lines[0] + '\n{"text": }', "a.jsonl"))


def test_a_workbook_reads_as_excel_shows_it():
    book = openpyxl.Workbook()
    book.active.append(["See the next sheet"])
    sheet = book.create_sheet("数据")
    for row in (["Reviews"], [], HEADER, ["good", 1], [datetime.date(2024, 3, 5), 2.0], [5, "NA"]):
        sheet.append(row)
    sheet["B4"].number_format = "00"
    found = read(workbook_bytes(book), "a.xlsx")
    pairs = [("good", "01"), ("2024-03-05", "2"), ("5", "NA")]
    assert found.examples == [Labelled(*pair) for pair in pairs]
    assert found.sheets == ["数据", "Sheet"] and "数据" in str(found.notes[0])
    assert refusal(CLEAN, "renamed.xlsx").message.key == "files.not_a_workbook"


def test_limits_are_stated(tmp_path, monkeypatch):
    path = tmp_path / "large.csv"
    path.write_bytes(b"a" * 2001)
    with pytest.raises(InputError, match=r"limit of 0\.002 MB"):
        DataFile.at(path, 2000)
    labels = written([HEADER, *([f"t{n}", f"l{n}"] for n in range(1001))])
    assert refusal(labels).message.key == "files.too_many_labels"
    monkeypatch.setattr(base, "MAX_ROWS", 3)
    assert refusal(CLEAN).message.key == "files.too_many_rows"
    monkeypatch.setattr(workbook, "UNPACKED_BYTES", 10_000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 20_000)
    assert refusal(packed.getvalue(), "a.xlsx").message.key == "files.workbook_too_large"


def test_records_are_counted_however_they_are_laid_out(monkeypatch):
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    monkeypatch.setattr(base, "MAX_ROWS", len(ROWS))
    spread = DataFile("a.json", json.dumps(records, indent=2).encode())
    assert read_examples([spread]).examples == WANTED
    for content, name in [(json.dumps(records * 2), "a.json"), ("a O\n\n" * 9, "a.conll")]:
        assert refusal(content, name).message.key == "files.too_many_rows"


@pytest.mark.parametrize("slip", ["Good", "good.", "ｇｏｏｄ"])
def test_labels_that_differ_only_by_a_slip_are_pointed_out(slip):
    (note,) = read(written([HEADER, ["a", "good"], ["b", "bad"], ["c", slip]])).notes
    assert "“good”" in str(note) and f"“{slip}”" in str(note)
