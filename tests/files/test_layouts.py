"""Tables and JSON in the layouts of well-known datasets give those datasets' tasks."""

import csv
import io
import json

import pytest

from tests.refusals import refused
from viz_transformer.data.files import DataFile, ReadOptions, base, json_lines, read_examples
from viz_transformer.tasks.iob import entity_spans
from viz_transformer.training.examples import (
    Conversation,
    Labelled,
    LabelledPair,
    MaskedPassage,
    MultiLabelled,
    Pair,
    Passage,
    Question,
    Scored,
    Tagged,
)


def read(content, name="a.tsv", **options):
    return read_examples([DataFile(name, content.encode())], ReadOptions(**options))


def records(*rows, **options):
    return read("\n".join(map(json.dumps, rows)), "a.jsonl", **options)


def notes(parsed):
    return {note.key.removeprefix("files."): note.values for note in parsed.notes}


def unused(parsed):
    return notes(parsed).get("unused_columns", {}).get("names")


PAIRS = [
    ("The bus was late", "The bus came late", "1"),
    ("She sold the car", "She bought a boat", "0"),
    ("Rain fell all day", "It rained all day", "1"),
    ("He reads at night", "He runs at dawn", "0"),
]


def table(header, row, rows=PAIRS):
    """`row` is a template, in which a and b are the texts, y the label and n the row's number."""
    lines = [row.format(a=a, b=b, y=y, n=n) for n, (a, b, y) in enumerate(rows)]
    return "\n".join(filter(None, [header, *lines])).replace("|", "\t")


@pytest.mark.parametrize(
    ("header", "row", "left"),
    [
        ("id|sentence1|sentence2|label", "{n}|{a}|{b}|{y}", None),
        (
            "level|sentence1|sentence2|label|genre|id",
            "easy|{a}|{b}|{y}|news|x{n}",
            "level, genre, id",
        ),
        ("Quality|#1 ID|#2 ID|#1 String|#2 String", "{y}|7{n}|9{n}|{a}|{b}", None),
        (
            "id|qid1|qid2|question1|question2|is_duplicate",
            "{n}|1{n}|2{n}|{a}|{b}|{y}",
            "qid1, qid2",
        ),
        ("index|question|sentence|label", "{n}|{a}|{b}|{y}", None),
        (
            "gold_label|sentence1_parse|sentence2_parse|sentence1|sentence2|label1",
            "{y}|(S {a})|(S {b})|{a}|{b}|0",
            "sentence1_parse, sentence2_parse, label1",
        ),
        ("hypothesis|premise|label", "{b}|{a}|{y}", None),
        ("label|text_a|text_b", "{y}|{a}|{b}", None),
        ("question|answer|label", "{a}|{b}|{y}", None),
        ("句子1|句子2|标签", "{a}|{b}|{y}", None),
        ("links|rechts|Klasse", "{a}|{b}|{y}", None),
        ("", "{a}|{b}|{y}", None),
        ("", "{y}|{a}|{b}", None),
        ("", "{n}|{a}|{b}|{y}", None),
    ],
)
def test_sentence_pairs(header, row, left):
    found = read(table(header, row))
    assert found.examples == [LabelledPair(*pair) for pair in PAIRS]
    assert unused(found) == left


def test_the_second_text_can_be_chosen_or_dropped():
    singles = [Labelled(a, y) for a, _, y in PAIRS]
    for options in ({"pair_column": "none"}, {"task": "classification"}):
        dropped = read(table("", "{a}|{b}|{y}"), **options)
        assert (dropped.examples, unused(dropped)) == (singles, "2")
    titled = table("title|text|label", "{b}|{a}|{y}")
    assert (read(titled).examples, unused(read(titled))) == (singles, "title")
    assert read(titled, pair_column="title").examples[0] == LabelledPair(*PAIRS[0])
    assert read(titled, task="pair_classification").task == "pair_classification"
    swapped = read(table("sentence1|sentence2|label", "{b}|{a}|{y}"), text_column="sentence2")
    assert swapped.examples[0] == LabelledPair(*PAIRS[0])
    assert refused(read, titled, pair_column="title", task="translation").field == "task"


def test_pairs_that_annotators_disagreed_on_are_left_out():
    found = read(table("sentence1|sentence2|label", "{a}|{b}|{y}", [*PAIRS, ("a b", "c d", "-")]))
    assert len(found.examples) == 4
    assert notes(found) == {"undecided_labels": {"count": 1, "line": 6}}
    assert read("text,label\ngood,1\nbad,-1\nso,0", "a.csv").examples[1].label == "-1"


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{a}|{b}|{y}"),
        ("", "{y}|{a}|{b}"),
        ("sentence1|sentence2|label|idx", "{a}|{b}|{y}|{n}"),
        ("index|genre|source1|source2|sentence1|sentence2|score", "{n}|news|no|no|{a}|{b}|{y}"),
    ],
)
@pytest.mark.parametrize("point", ".,")
def test_scores_are_regression(header, row, point):
    scores = ["4.75", "0.5", "5.0", "1.25"]
    rows = [(a, b, y.replace(".", point)) for (a, b, _), y in zip(PAIRS, scores, strict=True)]
    wanted = [Scored(a, float(y), b) for (a, b, _), y in zip(PAIRS, scores, strict=True)]
    assert read(table(header, row, rows)).examples == wanted


def test_stars_are_classes_unless_regression_is_asked_for():
    stars = "text\trating\ngood\t5\nbad\t1\nfine\t5\nodd\tNA\n"
    assert read(stars).task == "classification"
    assert read(stars, task="regression").examples == [
        Scored("good", 5),
        Scored("bad", 1),
        Scored("fine", 5),
    ]
    for value in ("1,234", "five", "1e999"):
        error = refused(read, stars + f"dear\t{value}", task="regression")
        assert value in str(error) and "row 6" in str(error)


@pytest.mark.parametrize(
    ("header", "row", "first"),
    [
        ("zh|en|source", "第{n}句|{a}|book{y}", Pair("第0句", PAIRS[0][0])),
        ("", "第{n}句话在这里|{a}|book{y}", Pair("第0句话在这里", PAIRS[0][0])),
        ("en|de|score", "{a}|{b}|0.{n}5", Pair(*PAIRS[0][:2])),
        ("question|answer|note", "{a}|{b}|see page {n}", Pair(*PAIRS[0][:2])),
        ("text|author|label", "{a}|{b}|{y}", Labelled(PAIRS[0][0], "1")),
        ("id|url|title|text", "{n}|https://a.example/{n}|Page {n}|{a}", Passage(PAIRS[0][0])),
        ("id|text", "doc{n}|{a}", Passage(PAIRS[0][0])),
    ],
)
def test_a_further_column_is_named_and_does_not_change_the_task(header, row, first):
    found = read(table(header, row))
    assert found.examples[0] == first
    assert unused(found) or "score" in header


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("index|sentence1|sentence2", "{n}|{a}|{b}"),
        ("query|positive|negative", "{a}|{b}|not {b}"),
        ("prompt|chosen|rejected", "{a}|{b}|not {b}"),
        ("question|A|B|C|answer", "{a}|x{n}|y{n}|z{n}|{y}"),
        ("premise|choice1|choice2|label", "{a}|{b}|not {b}|{y}"),
        ("context|question|answer", "{a}|{b}|in other words {n}"),
        ("", "{a}|{b}|not {b}|{y}"),
    ],
)
def test_a_table_for_another_task_is_refused_by_name(header, row):
    error = refused(read, table(header, row))
    assert error.message.key == "files.fits_no_task"
    assert "a.tsv" in str(error) and header.replace("|", ", ") in str(error)
    assert unused(read(table(header, row), task="language_model"))


def test_nested_fields_that_fit_no_task_are_refused():
    relations = {"text": "Ann met Bo", "spo_list": [{"subject": "Ann", "object": "Bo"}]}
    assert "text, spo_list" in str(refused(records, relations))
    quiz = {"question": "Why?", "choices": {"text": ["a", "b"], "label": ["A", "B"]}, "answer": "A"}
    assert refused(records, quiz).message.key == "files.fits_no_task"
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    assert "chosen, rejected" in str(refused(records, {"chosen": turns, "rejected": turns}))
    assert "needs one text and its label" in str(
        refused(records, {"id": "a", "messages": turns}, task="classification")
    )


def test_listed_labels_are_multi_label_only_if_a_row_has_several():
    rows = [{"text": "a", "labels": ["x"]}, {"text": "b", "labels": ["y"]}]
    assert records(*rows).examples == [Labelled("a", "x"), Labelled("b", "y")]
    assert records(*rows, task="multi_label").examples[0] == MultiLabelled("a", ("x",))
    rows += [{"text": "c", "labels": ["x", "y"]}, {"text": "d", "labels": []}]
    assert records(*rows).examples[2:] == [MultiLabelled("c", ("x", "y")), MultiLabelled("d", ())]
    assert "multi_label" in str(refused(records, *rows, task="classification"))


def test_other_ways_to_give_several_labels():
    wanted = [MultiLabelled("a", ("x", "z")), MultiLabelled("b", ("y",))]
    assert read("text,x,y,z\na,1,0,1\nb,0,1,0", "a.csv").examples == wanted
    assert read("text,x,y,z\na,1E+00,0.0,１\nb,FALSE,True,0", "a.csv").examples == wanted
    assert read("Review,Topics,,\ntext,x,y,z\na,1,0,1\nb,0,1,0", "a.csv").examples == wanted
    assert read("text\tlabels\na\t['x', 'z']\nb\t['y']").examples == wanted
    hot = [{"text": "a", "label": [1, 0, 1]}, {"text": "b", "label": [0, 1, 0]}]
    assert records(*hot, label_names="x, y, z").examples == wanted
    joined = "text\tlabel\na\tx|z\nb\ty\nc\tx\nd\tz"
    assert "joined_labels" in notes(read(joined))
    assert read(joined, task="multi_label").examples[:2] == wanted
    assert refused(read, "text\tlabels\na\t['x' 'z']").message.key == "files.bad_list"
    assert read("text\tlabel\na\t[spam]").examples == [Labelled("a", "[spam]")]


CHAT = Conversation(
    ("system", "user", "assistant", "user", "assistant"),
    ("Be brief.", "Hi", "Hello", "Add\n\n2, 3", "5"),
)
TURNS = [{"role": r, "content": c} for r, c in zip(CHAT.roles, CHAT.contents, strict=True)]
SHARED = {"system": "system", "user": "human", "assistant": "gpt"}
CHATS = {
    "OpenAI": {"messages": TURNS},
    "parts": {
        "messages": [t | {"content": [{"type": "text", "text": t["content"]}]} for t in TURNS]
    },
    "ShareGPT": {
        "conversations": [{"from": SHARED[t["role"]], "value": t["content"]} for t in TURNS]
    },
    "system apart": {"system": "Be brief. ", "messages": TURNS[1:]},
    "a bare list": TURNS,
    "prompt and completion": {"prompt": TURNS[:-1], "completion": TURNS[-1:]},
    "exchanges": {
        "system": "Be brief.",
        "conversation": [
            {"human": "Hi", "assistant": "Hello"},
            {"human": "Add\n\n2, 3", "assistant": "5"},
        ],
    },
    "Alpaca": {
        "instruction": "Add",
        "input": "2, 3",
        "output": 5,
        "system": "Be brief.",
        "history": [["Hi", "Hello"]],
    },
}


@pytest.mark.parametrize("form", CHATS)
def test_chats(form):
    for found in (records(CHATS[form], CHATS[form]), read(json.dumps([CHATS[form]] * 2), "a.json")):
        assert (found.examples, found.notes) == ([CHAT, CHAT], ())


def test_instructions_without_an_input_are_kept():
    found = records(
        {"instruction": "Name a tree", "context": "", "response": "Oak", "category": "open"},
        {"instruction": "Sum up", "context": "It rained.", "response": "Rain", "category": "open"},
    )
    contents = [("Name a tree", "Oak"), ("Sum up\n\nIt rained.", "Rain")]
    assert [each.contents for each in found.examples] == contents
    assert unused(found) == "category"
    assert read("猫\tcat\n狗\tdog", task="chat").examples[0].contents == ("猫", "cat")


def test_what_a_chat_model_cannot_learn_from_is_counted():
    user, reply = TURNS[1:3]
    found = records(
        {"messages": [user, reply | {"reasoning": "A greeting."}, user]},
        {"messages": [user | {"content": [{"type": "image_url", "image_url": "a.png"}]}, reply]},
        {"messages": [user, {"role": "tool", "content": "7"}, reply]},
        {"messages": [user, reply | {"content": None}]},
        {"messages": [user]},
    )
    assert found.examples == [Conversation(("user", "assistant"), ("Hi", "Hello"))]
    assert notes(found) == {
        "unused_columns": {"names": "messages.reasoning"},
        "unanswered_turns": {"count": 1, "line": 1},
        "not_only_text": {"count": 2, "line": 2},
        "incomplete_chats": {"count": 2, "line": 4},
    }
    assert "user and an assistant" in str(refused(records, {"messages": [user]}))


def test_lists_in_a_csv():
    text = io.StringIO()
    csv.writer(text).writerows([["messages"], [json.dumps(TURNS)], [repr(TURNS)]])
    assert read(text.getvalue(), "a.csv").examples == [CHAT, CHAT]


PASSAGE = "Ann has a cat. The cat is old."
ASKED = Question("Who is old?", PASSAGE, ("cat", "The cat"), 19, "Pets")
FLAT = {"title": "Pets", "context": PASSAGE, "question": ASKED.text}
LISTED = [{"text": "cat", "answer_start": 19}, {"text": "The cat", "answer_start": 15}]


def squad(*questions, passage=PASSAGE):
    paragraph = {"context": passage, "qas": list(questions)}
    return {"version": 2, "data": [{"title": "Pets", "paragraphs": [paragraph]}]}


@pytest.mark.parametrize(
    "record",
    [
        squad({"question": ASKED.text, "answers": LISTED, "is_impossible": False}),
        squad(
            {"question": ASKED.text, "answers": [LISTED[0] | {"answer_start": 27}, LISTED[1]]},
            passage=" " * 8 + PASSAGE,
        ),
        FLAT | {"answers": {"text": ["cat", "The cat", "cat"], "answer_start": [19, 15, 19]}},
        FLAT | {"answers.text": ["cat", "The cat"], "answers.answer_start": [19, 15]},
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_questions(record, indent):
    found = read(json.dumps(record, indent=indent), "a.txt")
    assert found.examples == [ASKED]
    assert notes(found).keys() <= {"unused_columns"}


def test_questions_without_offsets():
    question = {"query_id": "Q0", "query_text": "谁老了？", "answers": ["猫"]}
    cmrc = [{"context_id": "C0", "context_text": "安有猫。", "title": "宠物", "qas": [question]}]
    assert records(cmrc).examples == [Question("谁老了？", "安有猫。", ("猫",), 2, "宠物")]
    wanted = [Question("Who is it?", PASSAGE, ("Ann",), 0)]
    assert read(f"question\tcontext\tanswer\nWho is it?\t{PASSAGE}\tAnn").examples == wanted
    assert read(f"Who is it?\t{PASSAGE}\tAnn", task="question_answering").examples == wanted


def test_offsets_are_checked_and_repaired():
    document = squad(
        {"question": "a", "answers": [{"text": "cat", "answer_start": 17}]},
        {"question": "b", "answers": [{"text": "dog", "answer_start": 3}]},
        {"question": "c", "answers": [], "is_impossible": True, "plausible_answers": LISTED},
    )
    found = records(document)
    assert [(each.answers, each.start) for each in found.examples] == [(("cat",), 19), ((), -1)]
    assert notes(found) == {
        "unused_columns": {"names": "version, plausible_answers"},
        "answer_moved": {"count": 1, "line": 1},
        "answer_not_found": {"count": 1, "line": 2},
        "unanswerable": {"count": 1, "line": 3},
    }
    withheld = squad({"question": "a", "answers": []})
    assert refused(records, withheld).message.key == "files.no_answers"
    assert records(document, task="fill_mask").examples == [MaskedPassage(PASSAGE)]


def test_yes_or_no_questions_are_pairs():
    rows = [{"question": a, "passage": b, "answer": y == "1"} for a, b, y in PAIRS]
    assert records(*rows).examples[0] == LabelledPair(*PAIRS[0][:2], "true")


@pytest.mark.parametrize(
    "marked",
    [
        {"label": [[6, 14, "LOC"]], "Comments": []},
        {"entities": [{"id": 4, "label": "LOC", "start_offset": 6, "end_offset": 14}]},
        {"spans": [{"start": 6, "end": 14, "label": "LOC"}]},
        {"label": [{"start": 6, "end": 14, "text": "New York", "labels": ["LOC"]}]},
        {"entities": [{"start_idx": 6, "end_idx": 13, "type": "LOC", "entity": "New York"}]},
        {"label": {"LOC": {"New York": [[6, 13]]}}},
    ],
)
def test_spans(marked):
    found = records({"text": " I'm\xa0 New York's mayor"} | marked, {"text": "No one"})
    assert found.examples == [
        Tagged(("I'm", "New", "York", "'s", "mayor"), ("O", "B-LOC", "I-LOC", "O", "O")),
        Tagged(("No", "one"), ("O", "O")),
    ]
    assert found.notes == ()


def test_chinese_spans_are_by_character_and_faults_are_counted():
    found = records(
        {"text": "去 A B 北京大学 ", "label": [[6, 10, "ORG"], [6, 8, "LOC"]]},
        {"text": "北京", "label": [[1, 9, "LOC"]]},
    )
    (sentence,) = found.examples
    assert (sentence.text, entity_spans(sentence.tags)) == ("去 A B 北京大学", [(3, 7, "ORG")])
    assert notes(found).keys() == {"overlapping_spans", "bad_spans"}


def test_numbered_tags():
    row = {"id": "0", "tokens": ["Lu", "Xun", "left", "Rome"], "pos_tags": [9, 9, 4, 9]}
    row["ner_tags"] = [1, 2, 0, 3]
    found = records(row)
    assert found.examples[0].tags == ("B-1", "I-1", "O", "B-3")
    assert "pos_tags" in unused(found) and "--label-names" in str(found.notes[-1])
    named = records(row, label_names="O,B-PER,I-PER,B-LOC")
    assert named.examples[0].tags == ("B-PER", "I-PER", "O", "B-LOC")
    assert records(row, answer_column="pos_tags").examples[0].tags == ("B-9", "B-9", "B-4", "B-9")
    assert records(row | {"ner_tags": [1.0, 2.0, 0.0, 3.0]}).examples == found.examples
    assert "row 2 has “n/a”" in str(refused(records, row, row | {"ner_tags": [1, 2, "n/a", 3]}))
    assert "label 3 has no name" in str(refused(records, row, label_names="O,B-PER,I-PER"))


def test_tags_in_one_cell():
    wanted = [Tagged(tuple("北京好"), ("B-LOC", "I-LOC", "O"))]
    for words, between in [("北京好", " "), ("北 京 好", " "), ("北\x02京\x02好", "\x02")]:
        assert read(f"text\tlabel\n{words}\t{between.join(wanted[0].tags)}").examples == wanted


def test_numbers_that_count_up_can_be_the_texts():
    assert read("1,one\n2,two\n3,three", "a.csv").examples[2] == Pair("3", "three")


def test_a_word_in_each_row_is_not_classification():
    error = refused(read, "word,tag\nRome,B-LOC\nis,O\nold,O", "a.csv")
    assert error.message.key == "files.no_sentence_ends"


def test_json_as_other_programs_wrap_it():
    wanted = [Labelled("a", "x"), Labelled("b", "y")]
    assert (
        records({"data": [{"text": "a", "label": "x"}, {"text": "b", "label": "y"}]}).examples
        == wanted
    )
    assert records({"text": {"0": "a", "1": "b"}, "label": {"0": "x", "1": "y"}}).examples == wanted
    assert records({"text": ["so good", "so bad"], "label": [1, 0]}).examples[1].label == "0"
    indonesian = records({"id": "7", "translation": {"en": "cat", "id": "kucing"}})
    assert indonesian.examples == [Pair("cat", "kucing")]


def test_limits_hold_for_nested_files(monkeypatch):
    question = {"question": "a", "answers": LISTED[:1]}
    assert refused(read, "[" * 900 + "]" * 900 + "x", "a.json").field == "data"
    monkeypatch.setattr(base, "MAX_ROWS", 6)
    assert len(records(*[CHATS["OpenAI"]] * 2).examples) == 2  # messages are not rows
    assert refused(records, squad(*[question] * 8)).message.key == "files.too_many_rows"
    monkeypatch.setattr(json_lines, "MAX_PASSAGE_BYTES", 100)
    assert refused(records, squad(*[question] * 4)).message.key == "files.long_passages"


def test_one_slip_is_reported_and_does_not_change_the_task():
    scores = [(a, b, y) for (a, b, _), y in zip(PAIRS, ["4.5", "0.5", "#DIV/0!", "2"], strict=True)]
    assert "#DIV/0!" in str(
        refused(read, table("sentence1|sentence2|label", "{a}|{b}|{y}", scores))
    )
    flags = read("text,x,y,z\na,1,0,1\nb,0,1,0\nc,n/a,0,1\nd,0,0,1", "a.csv")
    assert (flags.task, notes(flags)) == ("multi_label", {"bad_flags": {"count": 1, "line": 4}})
    mixed = [("这一句是很长很长的中文句子，只有这一句是中文", *PAIRS[0][1:]), *PAIRS[1:]]
    assert read(table("", "{a}|{b}|{y}", mixed)).task == "pair_classification"
