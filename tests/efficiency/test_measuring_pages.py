"""The Long sequences and Key/value cache tabs, without a browser."""

import csv
import threading

import pytest

from tests.positions.small import paragraphs
from viz_transformer.models.experiments import lengths
from viz_transformer.models.experiments.lengths import METHODS, Cost
from viz_transformer.ui.context import PageRequest, RequestContext, SaveRequest
from viz_transformer.ui.pages.efficiency import measurement
from viz_transformer.ui.pages.efficiency.lengths import VISITOR_LIMITS
from viz_transformer.ui.router import figures, handle_request, render_page
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.registry import ModelRegistry
from viz_transformer.ui.server.state import ServerState

PATTERNS = {"full", "fused", "window", "hashed", "low-rank"}


class Person:
    def __init__(self, server=None, name="", **address):
        self.server, self.name = server or ServerState(Access(public=False)), name
        self.address = {"page": "efficiency", "longest": "1024", "tokens": "6", **address}

    def request(self, action="", save=None, **change):
        return PageRequest(self.address | change, action=action, save=save, visitor=self.name)

    def ask(self, *given, **change):
        return handle_request(self.server, self.request(*given, **change), not self.name)

    def pictures(self, **change):
        blocks = list(
            render_page(RequestContext(self.server, self.request(**change), not self.name))
        )
        return {figure.name: figure.picture for figure in figures(blocks)}

    def said(self, style, **change):
        return list(paragraphs(self.ask(**change)["blocks"], style))

    @property
    def job(self):
        return self.server.jobs.find(("efficiency", self.address.get("view", "lengths"), self.name))

    def wait(self):
        self.job.future.exception(timeout=120)

    def measure(self):
        self.ask("measure")
        self.wait()

    def file(self, *given):
        return self.server.blobs.get(self.ask(*given)["download"]["id"])

    def rows(self):
        return list(csv.DictReader(self.file("csv").decode("utf-8-sig").splitlines()))


@pytest.fixture
def endless(monkeypatch):
    """A measurement that gives one result, and then runs until it is stopped."""
    begun = threading.Event()

    def measure(_lengths, _span, limits, _device, between_calls):
        begun.limits = limits
        yield Cost("full", 64, 0.001, 1000)
        begun.set()
        while True:
            between_calls()
            threading.Event().wait(0.01)

    monkeypatch.setattr(lengths, "measure", measure)
    return begun


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_link_shows_pictures_and_source_and_measures_nothing(lang):
    person = Person(lang=lang, action="measure")
    assert set(person.pictures()) == PATTERNS and person.job is None
    assert set(person.pictures(view="cache")) == {"cached", "uncached"}
    for method in METHODS:
        assert person.said("code", method=method)[0].startswith("def ")
    assert person.said("error", n="1", keys="32", leaders="8", by_bucket="1") == []


@pytest.mark.parametrize(
    "wrong", [{"n": "9999"}, {"keys": "3"}, {"longest": "999999"}, {"view": "cache", "tokens": "0"}]
)
def test_a_bad_link_names_its_field(wrong):
    assert Person().ask(**wrong)["wrong_field"] == list(wrong)[-1]


def test_lengths_are_measured_drawn_and_saved(monkeypatch):
    monkeypatch.setattr(lengths, "MIN_SECONDS", 0)
    person = Person()
    person.measure()
    rows, memory = person.rows(), person.pictures(span="512")["memory"]
    assert len(rows) == 25 and "w = 128" in str(memory.subtitle)  # as measured, not as now chosen
    assert [int(row["peak_bytes"]) / 1e6 for row in rows[::5]] == memory.curves[0].y
    assert b"<svg" in person.file("", SaveRequest("time", "svg"))
    assert person.said("error", lang="zh") == []


def test_a_visitors_measurement_is_capped_their_own_and_the_only_one(endless, monkeypatch):
    monkeypatch.setattr(measurement, "HANDOVER_SECONDS", 0.01)
    server = ServerState.with_quotas(Access(public=True), ModelRegistry())
    first, second = Person(server, "a" * 32), Person(server, "b" * 32)
    first.ask("measure")
    assert endless.wait(60) and endless.limits == VISITOR_LIMITS
    second.ask("stop")
    second.measure()
    assert "Someone else" in second.said("notice")[0] and set(second.pictures()) == PATTERNS
    assert first.job.running
    first.ask("stop")
    first.wait()
    assert "Stopped before the end." in first.said("hint") and "time" in first.pictures()
    assert measurement.slot.acquire(blocking=False)
    measurement.slot.release()


def test_measuring_on_the_other_tab_takes_over(endless):
    person = Person()
    person.ask("measure")
    assert endless.wait(60)
    other_tab = Person(person.server, view="cache")
    other_tab.measure()
    assert person.job.stopped and "cache-size" in other_tab.pictures()


def test_running_out_of_memory_keeps_the_results_so_far(monkeypatch):
    def measure(*_):
        yield Cost("full", 64, 0.001, 1000)
        raise MemoryError

    monkeypatch.setattr(lengths, "measure", measure)
    person = Person()
    person.measure()
    assert "memory ran out" in person.said("notice")[0] and "time" in person.pictures()


def test_the_cache_is_measured_for_one_model_and_text():
    person = Person(view="cache", model="shakespeare", text="ROMEO:")
    person.measure()
    rows, total = person.rows(), person.pictures()["total-time"].curves[1].y[-1]
    assert len(rows) == 6 and all(row["token"] == row["uncached_token"] for row in rows)
    assert total == pytest.approx(sum(float(row["uncached_seconds"]) for row in rows))
    assert person.said("error", lang="zh") == []
    assert "total-time" not in person.pictures(text="JULIET:")
    assert "generates text" in person.said("notice", model="intent-zh")[0]
