"""The Train page's server side, and above all what a visitor of a shared server cannot do."""

import json
import re
import zipfile
from urllib.parse import unquote

import pytest

from tests.runs.small import finished
from viz_transformer.strings import Message
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.folder import Run, all_runs
from viz_transformer.training.runs.records import RunStatus
from viz_transformer.training.runs.storage import write_json
from viz_transformer.ui.components.runs import limits
from viz_transformer.ui.context import PageRequest
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server import caches
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.assets import archives_folder
from viz_transformer.ui.server.ownership import RunOwner
from viz_transformer.ui.server.state import ServerState

FIRST, SECOND, OWNER = "first-visitor", "second-visitor", "the-owner"
ROWS = "text,label\n" + "".join(f"secret {n},{'ab'[n % 2]}\n" for n in range(20))


@pytest.fixture
def ask(monkeypatch):
    """The page as JSON text. A started run counts as queued, though it gets no process."""
    server = ServerState(Access(public=True))
    monkeypatch.setattr(Run, "worker", lambda run, status: None if status.pid == 0 else ask)
    monkeypatch.setattr(
        queue, "delete", lambda run, delete=queue.delete: unqueue(run) or delete(run)
    )
    monkeypatch.setattr(
        queue, "launch", lambda run: write_json(run.folder / "status.json", RunStatus("queued", 1))
    )

    def ask(who, action="", form=None, **parameters):
        request = PageRequest({"page": "train", **parameters}, form or {}, action, visitor=who)
        reply = json.dumps(handle_request(server, request, who == OWNER), ensure_ascii=False)
        assert "went wrong on the server" not in reply and "服务器出错了" not in reply
        return reply

    ask.uploads = server.uploads
    return ask


def unqueue(run):
    write_json(run.folder / "status.json", RunStatus("stopped"))


def run_of(who, name):
    return finished(name, 2, visitor=RunOwner.of(who == OWNER, who).mark)


def upload(ask, rows):
    return {"files": json.dumps([ask.uploads.put("rows.csv", rows.encode())])}


def test_only_a_click_starts_a_run(ask):
    assert (
        "Start training" in ask(FIRST, data="reverse", start="1", name="start") and not all_runs()
    )
    assert "Preparing" in ask(FIRST, "start", data="reverse", name="mine", steps="7")
    [run] = all_runs()
    assert run.name.startswith("mine-") and run.config.settings.steps == 7
    assert run.config.max_seconds == 60 * limits.MINUTES
    assert FIRST not in (run.folder / "run_config.json").read_text(encoding="utf-8")


@pytest.mark.parametrize("holder", [FIRST, OWNER])
def test_a_run_is_its_holders_alone(ask, holder):
    run, own = run_of(holder, "diary"), run_of(SECOND, "own")
    assert '"diary"' in ask(holder) and '"diary"' in ask(holder, page="attention")
    assert '"drawn": 5' in ask(holder, page="attention", model="diary", text="1234")
    assert '"diary"' not in ask(SECOND) + ask(SECOND, run=own.name, overlay="diary")
    assert ask(SECOND, run="diary") == ask(SECOND, run="absent").replace("absent", "diary")
    for page in ({"page": "attention", "model": "diary"}, {"base": "diary"}):
        assert "not offered" in ask(SECOND, "start", **page)
    for verb in ("stop", "resume", "delete", "save-model"):
        assert "no run called" in ask(SECOND, f"{verb} diary")
    ask(SECOND, "publish own")
    assert set(all_runs()) == {run, own} and not own.published_flag.exists()


def test_the_owner_can_publish_a_run_but_not_give_it_away(ask):
    run = run_of(OWNER, "lesson")
    ask(OWNER, "publish lesson")
    assert '"drawn": 5' in ask(FIRST, page="attention", model="lesson", text="1234")
    assert "What training changed" in ask(FIRST, run="lesson")
    assert "no run called" in ask(FIRST, "delete lesson") and run.model.exists()
    missing = Message("hub.no_such_folder", model="/home/teacher")
    write_json(run.folder / "status.json", RunStatus("failed", error=missing))
    assert "teacher" in ask(OWNER, run="lesson") and "teacher" not in ask(FIRST, run="lesson")
    ask(OWNER, "unpublish lesson")
    assert "not offered" in ask(FIRST, page="attention", model="lesson")


@pytest.mark.parametrize(
    ("parameters", "refusal"),
    [
        ({"base": "base"}, "not offered"),
        ({"base": "."}, "not offered"),
        ({"base": "someone/else"}, "not offered"),
        ({"batch_size": "65"}, "at most 64"),
        ({"base": "t5-small", "batch_size": "64"}, "chosen automatically"),
        ({"probe": "x" * 121}, "at most 120"),
        ({"steps": "many"}, "whole number"),
    ],
)
def test_a_visitors_order_is_checked(ask, parameters, refusal):
    assert refusal in ask(FIRST, "start", **parameters) and not all_runs()


def test_a_visitors_runs_are_capped(ask, monkeypatch):
    assert "sent no visitor id" in ask("", "start")
    for count in range(1, limits.RUNS_KEPT + 1):
        ask(FIRST, "start", data="sentiment")
        assert "under way" in ask(FIRST, "start") and len(all_runs()) == count
        assert count == 1 or "under way" in ask(FIRST, f"resume {all_runs()[-1].name}")
        unqueue(all_runs()[0])
    assert "keeps 3 runs" in ask(FIRST, "start")
    monkeypatch.setattr(limits, "DISK_BYTES", 1000)
    assert "used up" in ask(SECOND, "start") and len(all_runs()) == 3
    kept = run_of(OWNER, "kept")
    monkeypatch.setattr(limits, "HOURS_KEPT", 0)
    ask(SECOND)
    assert all_runs() == [kept]


def test_an_upload_is_read_once_and_only_by_who_sent_it(ask):
    form = upload(ask, ROWS)
    assert "secret 0" in ask(FIRST, form=form, data="file") and not ask.uploads.unclaimed
    assert "secret" not in ask(SECOND, form=form, data="file")
    ask(FIRST, "start", form, data="file")
    data = all_runs()[0].data()
    assert len(data.train) + len(data.dev) == 20


@pytest.mark.parametrize("who", [FIRST, OWNER])
def test_no_other_path_is_read_as_an_upload(ask, who, tmp_path):
    outside = tmp_path / "rows.csv"
    outside.write_text(ROWS, encoding="utf-8")
    for path in (outside, "\0", 5, []):
        reply = ask(who, form={"files": json.dumps([path], default=str)}, data="file")
        assert "does not have that upload" in reply and "secret" not in reply
    assert outside.exists()


def test_a_visitors_data_is_limited_in_size(ask):
    large = ROWS * (limits.DATA_BYTES // len(ROWS) + 1)
    form = upload(ask, large)
    assert "limit of 2 MB" in ask(FIRST, "start", form, data="file") and not ask.uploads.unclaimed
    assert "limit of 2 MB" in ask(FIRST, "start", {"rows": large}, data="pasted")
    assert not all_runs()


def test_the_download_holds_the_model_and_goes_with_its_run(ask):
    run = run_of(FIRST, "mine")
    blocks = json.loads(ask(FIRST, "save-model mine", run="mine"))["blocks"]
    [address] = [block["address"] for block in blocks if block["kind"] == "download"]
    archive = archives_folder() / unquote(address.partition("/")[2])
    with zipfile.ZipFile(archive) as packed:
        saved = packed.read("mine/model.safetensors")
    assert saved == (run.model / "model.safetensors").read_bytes()
    ask(FIRST, "delete mine", run="mine")
    assert not archive.exists() and not run.folder.exists()


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_every_state_renders(ask, lang):
    run = run_of(OWNER, "shown")
    for state in ("queued", "preparing", "training", "saving", "stopped", "failed", "interrupted"):
        write_json(run.folder / "status.json", RunStatus(state, pid=1, step=1, steps=2))
        reply = ask(OWNER, run="shown", lang=lang, moment="1", stack="decoder", layer="mean")
        assert '"name": "attention"' in reply and '"wrong_field": null' in reply
    (run.folder / "history.json").write_text("{", encoding="utf-8")
    assert "history.json" in ask(OWNER, run="shown", lang=lang)
    assert '"shown"' in ask(OWNER, lang=lang)


def test_an_upload_outlasts_the_results_of_other_pages(ask, monkeypatch):
    monkeypatch.setattr(caches, "MAX_ENTRIES", 3)
    form = upload(ask, ROWS)
    assert "secret 0" in ask(FIRST, form=form, data="file")
    for seed in range(3):
        ask(SECOND, page="steps", example="blackboard", seed=str(seed))
    assert "secret 0" in ask(FIRST, form=form, data="file")


def pasted(count, row):
    return {"rows": "\n".join(row.format(n=n) for n in range(count))}


def test_a_few_pairs_go_to_the_translator_of_their_language_and_are_all_taught(ask):
    form = pasted(20, "I have {n} cats.\t我有{n}只猫。")
    assert "all 20 examples are trained on" in ask(OWNER, form=form, data="pasted", model="zh-en")
    assert "and 2 held out" in ask(OWNER, form=form, data="pasted", base="tiny")
    ask(OWNER, "start", form, data="pasted", model="zh-en")
    [run] = all_runs()
    assert (run.base_name, len(run.data().train), run.config.holds_out) == ("en-zh", 20, False)


@pytest.mark.parametrize(
    ("row", "parameters", "refusal"),
    [
        ("text {n}\tgood", {"task": "classification"}, "only one class"),
        ("猫{n}\tcat {n}", {"base": "intent-zh"}, "cannot be used for translation"),
        ("猫{n}\tcat {n}", {"base": "bert-base-chinese"}, "cannot be used for translation"),
        ("猫{n}\tcat {n}", {"base": "tiny", "rehearsal": "1"}, "sentences to rehearse"),
        ("猫" * 300 + "{n}\tcat {n}", {"base": "zh-en"}, "128"),
    ],
)
def test_a_run_that_cannot_work_is_refused_on_the_form(ask, row, parameters, refusal):
    reply = ask(OWNER, "start", pasted(12, row), data="pasted", **parameters)
    assert refusal in reply and "Start training" in reply and not all_runs()


@pytest.mark.parametrize(
    ("problem", "helps"),
    [(Message("runs.disk_full"), True), (Message("training.one_label", label="a"), False)],
)
def test_resume_is_offered_only_where_it_can_help(ask, problem, helps):
    write_json(run_of(OWNER, "mine").folder / "status.json", RunStatus("failed", error=problem))
    assert ("resume mine" in ask(OWNER, run="mine")) == helps


@pytest.mark.parametrize("who", [FIRST, OWNER])
def test_a_visitor_is_told_when_the_owner_stopped_the_run(ask, who):
    ask(FIRST, "start")
    [run] = all_runs()
    ask(who, f"stop {run.name}")
    unqueue(run)
    assert ("by this server's owner" in ask(FIRST, run=run.name)) == (who == OWNER)


def test_the_owner_can_tell_visitors_runs_apart_without_their_names(ask):
    run_of(FIRST, "diary"), run_of(FIRST, "poems"), run_of(SECOND, "notes")
    page = ask(OWNER)
    names = re.findall(r"Delete “Visitor (\w+), run (\w+)”", page)
    assert len(set(names)) == 3 and len({visitor for visitor, _ in names}) == 2
    assert f"visitor {names[0][0]}" in ask(SECOND) and '"diary"' not in page


def test_lists_mark_a_published_run(ask):
    run_of(OWNER, "lesson")
    assert "Published" not in ask(OWNER) + ask(OWNER, page="attention")
    ask(OWNER, "publish lesson")
    for who in (OWNER, FIRST):
        assert '"Published"' in ask(who) and "lesson (published)" in ask(who)
        assert "Published · " in ask(who, page="attention")
