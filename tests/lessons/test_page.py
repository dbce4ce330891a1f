"""The list and the strip, without a browser."""

import pytest

from tests.ui.test_router import ask, errors, everything, text_of
from viz_transformer.training.runs.folder import all_runs
from viz_transformer.ui import context
from viz_transformer.ui.components import download_card
from viz_transformer.ui.pages import lessons
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.registry import ModelRegistry

OWN = """format_version = 1
title = "<b>{mine}</b>"
[[steps]]
address = "http://localhost:7860/?model=zh-en&layer=1&head=2&lang=zh&present=1&lesson=masks"
text = "Look {here}."
"""


def button(reply, label):
    return next(b for b in everything(reply) if b.get("kind") == "button" and b["label"] == label)


def after(parameters, change):
    return {name: str(v) for name, v in (parameters | change).items() if v is not None}


def test_a_short_link_is_filled_in_with_the_steps_own_model():
    other_default = context.ServerState(Access(public=False), ModelRegistry.of(["en-zh"], False))
    reply = ask(other_default, lesson="heads", lesson_step="2")
    assert reply["change"]["model"] == "zh-en" and reply["change"]["sort"] == "next"
    assert "I met my teacher" in text_of(reply)


def test_what_the_learner_tries_stays_until_the_next_step(server):
    start = after({"lesson": "heads", "theme": "dark"}, ask(server, lesson="heads")["change"])
    assert button(ask(server, **start), "Reset step")["disabled"]
    tried = start | {"text": "我爱你。", "boost": "1", "reveal": "1"}
    reply = ask(server, **tried)
    assert "I love you." in text_of(reply) and not reply["change"]
    assert after(tried, button(reply, "Reset step")["change"]) == start | {"lesson_step": "1"}
    second = after(tried, button(reply, "Continue")["change"])
    assert (second["lesson_step"], second["text"], second["theme"]) == ("2", start["text"], "dark")
    assert not {"boost", "reveal"} & second.keys()


def test_the_answer_waits_for_a_click(server):
    assert "Nobody programmed" not in text_of(ask(server, lesson="heads"))
    assert "Nobody programmed" in text_of(ask(server, lesson="heads", reveal="1"))


def test_the_list_goes_on_where_the_learner_was(server):
    reply = ask(server, page="lessons", lesson="heads", lesson_step="3")
    assert button(reply, "4. Multi-head attention")["change"]["lesson_step"] == 3
    assert button(reply, "6. Masks")["change"]["lesson_step"] == 1


@pytest.mark.parametrize(
    ("lesson", "step", "words"),
    [
        ("nothing", "1", "no lesson called"),
        ("own.../outside", "1", "no lesson called"),
        ("heads", "99", "ends at step 4"),
        ("heads", "0", "lesson_step"),
        ("heads", "x", "lesson_step"),
    ],
)
def test_a_bad_link_says_so_and_keeps_the_page(server, folder, lesson, step, words):
    (folder.parent / "outside.toml").write_text(OWN, encoding="utf-8")
    reply = ask(server, lesson=lesson, lesson_step=step)
    [error] = errors(reply)
    assert words in error and reply["drawn"]


def test_a_step_starts_no_download_and_no_run(server, folder, monkeypatch):
    fetched = []
    for module in (context, lessons):
        monkeypatch.setattr(module, "needs_download", lambda name: "/" in name)
    monkeypatch.setattr(download_card, "download", lambda *what: fetched.append(what))
    assert "4 steps · 1,234 MB to download" in text_of(ask(server, page="lessons"))
    assert button(ask(server, lesson="families"), "Download 441 MB")["action"]
    assert button(ask(server, lesson="training", lesson_step="2"), "Start training")["action"]
    assert not fetched and not all_runs()


def test_a_pasted_link_leaves_the_learner_their_language(server, folder):
    (folder / "我的 课.toml").write_text(OWN, encoding="utf-8")
    change = button(ask(server, page="lessons"), "<b>{mine}</b>")["change"]
    address = after({"page": "lessons", "lang": "en"}, change)
    assert (address["lesson"], address["lang"]) == ("own.我的 课", "en")
    assert "present" not in address
    reply = ask(server, **address)
    assert "Look {here}." in text_of(reply) and "Layer 1, head 2" in text_of(reply)
    (folder / "我的 课.toml").write_text(OWN.replace("Look", "Peer"), encoding="utf-8")
    assert "Peer {here}." in text_of(ask(server, **address))


def test_a_broken_lesson_hides_no_other_and_visitors_see_no_path(server, folder):
    (folder / "good.toml").write_text(OWN, encoding="utf-8")
    (folder / "bad.toml").write_text("title =", encoding="utf-8")
    (folder / "folder.toml").mkdir()
    owners, visitors = (ask(server, is_owner=owner, page="lessons") for owner in (True, False))
    assert [error.split()[0] for error in errors(owners)] == ["bad.toml", "folder.toml"]
    assert errors(visitors) == []
    assert "[home]" in text_of(owners) and "[home]" not in text_of(visitors)
    for reply in (owners, visitors):
        assert button(reply, "<b>{mine}</b>") and button(reply, "6. Masks")


def test_a_step_with_a_bad_address_can_be_left(server, folder):
    (folder / "a.toml").write_text(OWN.replace("layer=1", "page=nowhere"), encoding="utf-8")
    reply = ask(server, lesson="own.a")
    assert "nowhere" in errors(reply)[0]
    assert button(reply, "Finish")["change"]["page"] == "lessons"
