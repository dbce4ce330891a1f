"""Share passes on the app's own parameters, all of them, and no others."""

import dataclasses
import re
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import pytest

from tests.ui.test_router import ask, everything, server  # noqa: F401
from viz_transformer import ui
from viz_transformer.ui.pages.lessons.files import find_lesson, shipped_files
from viz_transformer.ui.pages.steps.blackboard import PARAMETERS as BLACKBOARD
from viz_transformer.ui.parameters import CARRIED, KNOWN


def names_in_the_source():
    root = Path(ui.__file__).parent
    for path in root.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        yield from re.findall(r'(?:parameters|asked)(?:\.get\(|\[)"(\w+)"', source)
        yield from re.findall(
            r'(?:Choice|Toggle|Slider|TextField)\(\s*"(\w+)"(?!.*private)', source
        )
        for kind in re.findall(r"context\.read\(([\w.]+)\)", source):
            parts = path.relative_to(root).with_suffix("").parts
            module = import_module(".".join([ui.__name__, *parts]).removesuffix(".__init__"))
            yield from (field.name for field in dataclasses.fields(attrgetter(kind)(module)))
    for lesson in map(find_lesson, shipped_files()):
        for step in lesson.steps:
            yield from lesson.address_of(step)
    yield from (*CARRIED, *BLACKBOARD)


def test_the_list_holds_every_parameter_that_a_page_reads():
    assert set(names_in_the_source()) - KNOWN == set()


@pytest.mark.parametrize("page", ["attention", "positions"])
def test_a_hosts_token_is_in_no_link_and_no_snippet(server, page):  # noqa: F811
    foreign = {"__sign": "secret", "token": "secret", "logs": "secret"}
    reply = ask(server, page=page, text="你好。", **foreign)
    link, program = (b["text"] for b in everything(reply) if b.get("kind") == "copyable")
    assert f"page={page}" in link and "text=" in link
    assert "secret" not in link + program


def test_a_hosts_token_does_not_stop_a_lessons_short_link(server):  # noqa: F811
    reply = ask(server, lesson="heads", **{"__sign": "secret"})
    assert reply["change"]["head"] == find_lesson("heads").steps[0].address["head"]
