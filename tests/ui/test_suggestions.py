"""A text reaches a model that can read it, on the page, in Python and on the command line."""

import pytest

import viz_transformer as vt
from tests.ui.test_bar import with_style
from tests.ui.test_router import ask, errors
from viz_transformer.cli import main
from viz_transformer.models.input_warnings import unknown_script
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState

ENGLISH, CHINESE, MIXED = "The cat is asleep.", "猫在睡觉。", "多头注意力是Transformer的核心"


@pytest.fixture(scope="module")
def server():
    return ServerState(Access(public=False))


def changed(address, change):
    return {name: str(value) for name, value in (address | change).items() if value is not None}


def notice(reply):
    found = with_style(reply, "suggestion")
    return found[0]["children"] if found else None


def script_notes(result):
    return [str(note) for note in result.notes if note.key == "notes.wrong_script"]


@pytest.mark.parametrize(
    ("text", "known", "unknown"),
    [
        (MIXED, "chinese", None),
        (MIXED, "latin", "chinese"),
        ("Transformer是什么", "chinese", None),
        ("What does 猫 mean?", "latin", None),
        ("首都是[MASK]。", "latin", "chinese"),
        ("Ｈｅｌｌｏ", "chinese", "latin"),
        ("Ça va très bien.", "latin", None),
        ("東京は日本の首都です。", "chinese", "other"),
        ("Привет, мир", "latin", "other"),
        ("3 + 4 = 7 🐈", "chinese", None),
    ],
)
def test_a_text_is_in_an_unknown_script_only_if_nearly_all_of_it_is(text, known, unknown):
    assert unknown_script(text, [known]) == unknown


@pytest.mark.parametrize("page", ["attention", "steps", "masks", "decoding"])
@pytest.mark.parametrize(
    ("model", "text", "other"), [("zh-en", ENGLISH, "en-zh"), ("en-zh", CHINESE, "zh-en")]
)
def test_the_other_language_switches_translator_and_there_is_a_way_back(
    server, page, model, text, other
):
    address = {"page": page, "model": model, "text": text}
    reply = ask(server, **address)
    assert errors(reply) == []
    assert "not trained on" not in str(reply)
    address = changed(address, reply["change"])
    assert address["model"] == other
    said, back = notice(ask(server, **address))
    assert f"is now {other}" in said["text"]

    address = changed(address, back["change"])
    reply = ask(server, **address)
    assert (address["model"], address["text"]) == (model, text)
    assert "model" not in reply["change"]
    assert notice(reply)[1]["change"]["model"] == other


def test_mixed_text_is_never_switched(server):
    assert notice(ask(server, text=MIXED)) is None
    reply = ask(server, model="en-zh", text=MIXED)
    assert "model" not in reply["change"]
    assert notice(reply)[1]["label"] == "Use zh-en"


@pytest.mark.parametrize(
    ("model", "text", "offered"),
    [
        ("ner-zh", ENGLISH, "dslim/bert-base-NER"),
        ("shakespeare", CHINESE, "zh-en"),
        ("zh-en", "안녕하세요", "google-bert/bert-base-multilingual-cased"),
        ("Helsinki-NLP/opus-mt-zh-en", ENGLISH, "en-zh"),  # which is not downloaded
    ],
)
def test_any_other_model_offers_one_that_reads_the_script(server, model, text, offered):
    said, offer = notice(ask(server, model=model, text=text))
    assert "not trained on" in said["text"]
    assert changed({"text": text}, offer["change"]) == {"text": text, "model": offered}


def test_the_bar_offers_a_larger_translator_with_its_size(server, monkeypatch):
    monkeypatch.setattr(ServerState, "is_downloaded", lambda self, name: False)
    offer = with_style(ask(server, model="en-zh"), "examples")[0]["children"][-1]
    assert offer["change"]["model"] == "Helsinki-NLP/opus-mt-en-zh"
    assert "315 MB" in offer["label"]


def test_results_name_the_right_model(translator, tmp_path, capsys):
    for run in (translator.trace, translator.decode):
        assert "Use en-zh" in script_notes(run(ENGLISH))[0]
        assert script_notes(run(MIXED)) == []
    main(["decode", ENGLISH])
    assert "Use en-zh" in capsys.readouterr().out
    main(["figure", CHINESE, "--model", "en-zh", "-o", str(tmp_path / "head.csv")])
    assert "Use zh-en" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "reads", "lacks"), [("zh-en", CHINESE, ENGLISH), ("en-zh", ENGLISH, CHINESE)]
)
def test_a_copy_under_another_name_knows_its_script(tmp_path, name, reads, lacks):
    vt.load(name).checkpoint.save(tmp_path / "mine")
    mine = vt.load(tmp_path / "mine")
    assert (len(script_notes(mine.trace(reads))), len(script_notes(mine.trace(lacks)))) == (0, 1)


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "distilbert/distilbert-base-uncased"])
def test_a_model_outside_the_catalog_is_judged_by_its_tokens(hub_model, name):
    model = hub_model(name)
    assert "Chinese" in script_notes(model.trace("注意力机制是深度学习的核心。"))[0]
    assert script_notes(model.trace("A naïve café 🐈 in Zürich")) == []
