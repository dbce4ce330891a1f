"""A teacher's choice of models, and the caps on using them."""

import json
import shutil
import threading

import pytest

from tests.models import tiny
from tests.publishing.running import Browser
from viz_transformer import InputError
from viz_transformer.models import catalog
from viz_transformer.ui import app
from viz_transformer.ui.context import PageRequest, RequestContext
from viz_transformer.ui.parameters import PAGES
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server import quotas
from viz_transformer.ui.server.access import OWNER_KEY, Access
from viz_transformer.ui.server.jobs import ThreadJobs
from viz_transformer.ui.server.registry import ModelRegistry
from viz_transformer.ui.server.state import ServerState


def ask(server, is_owner=False, **parameters):
    reply = handle_request(server, PageRequest(parameters, visitor="a-visitor-name"), is_owner)
    return json.dumps(reply, ensure_ascii=False)


def test_a_choice_replaces_the_downloads_and_keeps_the_shipped_models(public):
    server = public[1]
    names = [entry.name for entry in server.registry.entries(is_owner=False)]
    assert names[:2] == ["my-model", "google-t5/t5-small"]
    assert sorted(names[2:]) == catalog.shipped_names()
    assert "gpt2" not in ask(server) and "gpt2" in ask(server, is_owner=True)
    assert "not offered" in ask(server, model="gpt2")
    assert "not offered" in ask(server, model_b="gpt2")
    assert ModelRegistry().entries(is_owner=False) == catalog.entries()


@pytest.mark.parametrize("is_owner", [False, True])
@pytest.mark.parametrize("page", PAGES)
def test_no_page_shows_where_a_folder_is(public, page, is_owner):
    reply = ask(public[1], is_owner, page=page, text="To be")
    assert "my-model" in reply and "private-place" not in reply
    assert "went wrong" not in reply


def test_a_visitor_can_neither_confirm_the_path_nor_train_from_it(public, teachers_folder):
    assert "not offered" in ask(public[1], model=str(teachers_folder))
    with pytest.raises(InputError, match="not trained"):
        RequestContext(public[1], PageRequest(), is_owner=False).allowed_name("my-model")
    owner = RequestContext(public[1], PageRequest(), is_owner=True)
    assert owner.allowed_name("my-model") == str(teachers_folder.resolve())


def test_a_broken_folder_tells_only_the_console_where_it_is(tmp_path, caplog):
    tiny.save(folder := tmp_path / "private-place" / "mine", "bert")
    server = ServerState.with_quotas(
        Access(public=True), ModelRegistry.of([str(folder)], hide_paths=True)
    )
    (folder / "model.safetensors").unlink()
    assert "can't load “mine”" in ask(server) and "private-place" not in ask(server)
    shutil.rmtree(folder)
    assert "private-place" not in ask(server) and "private-place" in caplog.text


def test_folders_get_names_of_their_own(teachers_folder, tmp_path):
    places = [tmp_path / "a" / "gpt2", tmp_path / "b" / "gpt2"]
    for place in places:
        place.mkdir(parents=True)
        shutil.copy(teachers_folder / "config.json", place)
    offer = ModelRegistry.of([*map(str, places), "gpt2"], hide_paths=True)
    assert offer.folders == {"gpt2-2": places[0].resolve(), "gpt2-3": places[1].resolve()}
    assert offer.find("gpt2", is_owner=False).name == "openai-community/gpt2"
    # At home, the Python lines of the Share menu need the path.
    assert ModelRegistry.of([str(places[0])], hide_paths=False).default == str(places[0])


def test_a_wrong_model_stops_the_start(tmp_path):
    for name, cause in (("zh-enn", "zh-en"), (str(tmp_path), "not a complete model")):
        with pytest.raises(InputError, match=cause):
            app.start_server(name)


def test_a_weak_owner_key_is_refused(monkeypatch):
    monkeypatch.setenv(OWNER_KEY, "1234")
    with pytest.raises(InputError, match="too easy"):
        Access(public=True)


def test_those_who_send_no_name_share_none(public):
    first, second = (RequestContext(public[1], PageRequest(), is_owner=False) for _ in range(2))
    assert first.visitor != second.visitor


@pytest.mark.parametrize("field", ["text", "target", "text_b"])
def test_long_text_is_refused_to_visitors_only(public, field):
    parameters = {"model": "zh-en", field: "猫" + " " * quotas.CHARACTERS}
    assert "this shared server takes 2,000" in ask(public[1], **parameters)
    assert "this shared server takes" not in ask(public[1], is_owner=True, **parameters)


def test_tokens_and_traces_are_capped(public, monkeypatch):
    monkeypatch.setattr(quotas, "TOKENS", 20)
    assert "30 tokens" in ask(public[1], page="decoding", text="a" * 30)
    monkeypatch.setattr(quotas, "TRACE_BYTES", 1000)
    assert "Recording" in ask(public[1], text="Not to be")


def test_visitors_take_turns_and_the_owner_does_not_wait(public, monkeypatch):
    address, server = public
    entered, may_end = threading.Semaphore(0), threading.Event()

    def slow_page(server, request, is_owner):
        if not is_owner:
            entered.release()
            may_end.wait(60)
        job = RequestContext(server, request, is_owner).start_job(object(), lambda job: None)
        return {"quota_of": job.visitor}

    monkeypatch.setattr(app, "handle_request", slow_page)
    replies = []
    crowd = [
        threading.Thread(target=lambda: replies.append(Browser(address).page()))
        for _ in range(quotas.PAGES_AT_ONCE + 2)
    ]
    for visitor in crowd:
        visitor.start()
    assert all(entered.acquire(timeout=60) for _ in range(quotas.PAGES_AT_ONCE))
    assert Browser(address).call(owner_key=server.access.owner_key).json() == {"quota_of": None}
    assert not entered.acquire(timeout=0.5)
    may_end.set()
    for visitor in crowd:
        visitor.join()
    assert replies == [{"quota_of": "a-visitor-name"}] * len(crowd)


def test_jobs_take_turns_and_a_visitors_newest_replaces_their_oldest():
    jobs, entered, may_end = ThreadJobs(), threading.Semaphore(0), threading.Event()

    def work(job):
        entered.release()
        while not may_end.wait(0.01):
            job.report(None)
        return "done"

    def start(visitor, number):
        return jobs.start((visitor, number), work, visitor)

    others = [start(f"other {number}", 0) for number in range(quotas.JOBS_AT_ONCE)]
    assert all(entered.acquire(timeout=60) for _ in others)
    own = [start("eager", number) for number in range(quotas.JOBS_PER_VISITOR + 1)]
    assert own[0].poll(60).result() is None and not own[0].running
    assert not entered.acquire(timeout=0.3)
    owners = start(None, 0)
    assert entered.acquire(timeout=60)
    may_end.set()
    assert {job.poll(60).result() for job in [*others, *own[1:], owners]} == {"done"}


def test_a_job_that_nobody_polls_is_abandoned_and_starts_anew_when_asked_for_again():
    jobs = ThreadJobs()

    def endless(job):
        while True:
            job.check()

    first = jobs.start("key", endless, max_idle=0)
    assert first.poll(60).stopped and not first.running
    second = jobs.start("key", lambda job: "done")
    assert second.poll(60).result() == "done" and jobs.start("key", endless) is second
