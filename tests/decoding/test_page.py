"""The Decoding page's blocks, without a browser."""

import itertools
import threading

import numpy as np
import pytest
import torch

import viz_transformer as vt
from tests.models.tiny import save
from viz_transformer import nn
from viz_transformer.decoding.comparison import explain
from viz_transformer.decoding.loop import DecodingLoop
from viz_transformer.models.smaller import prune
from viz_transformer.ui.components.blocks import (
    Button,
    Figure,
    Paragraph,
    Progress,
    Table,
    iter_blocks,
)
from viz_transformer.ui.context import PageRequest, RequestContext
from viz_transformer.ui.pages.decoding import render, state
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState
from viz_transformer.views.specs.colours import MASKED

TEXT = "他昨天把钥匙忘在办公室了。"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(state, "SEARCH_TIMEOUT", 60)
    return ServerState(Access(public=False))


class Shown:
    def __init__(self, server, action="", visitor="one", **parameters):
        given = {name: str(value) for name, value in parameters.items() if value is not None}
        self.context = RequestContext(
            server, PageRequest({"text": TEXT} | given, {}, action, None, visitor), True
        )
        self.blocks = list(iter_blocks(render(self.context)))
        self.figures = {block.name: block.picture for block in self.of(Figure)}
        self.buttons = {str(block.label): block for block in self.of(Button)}

    def of(self, kind):
        return [block for block in self.blocks if isinstance(block, kind)]

    def texts(self, style):
        return [str(block.text) for block in self.of(Paragraph) if style in block.style]


def test_the_page_shows_what_decode_returns(server, translator):
    settings = {"beams": 3, "length_penalty": 0.5, "no_repeat_ngram": 2, "top_k": 3, "seed": 4}
    result, shown = translator.decode(TEXT, **settings), Shown(server, **settings)
    assert shown.texts("written") == [result.greedy.text, result.beams[0].text, result.sample.text]
    assert shown.texts("verdict") == [str(explain(result))]


def weights_while_writing(model, text, ids, stack):
    """The last query's weights in layer 1, head 1, in the cached step that predicts ids[-1]."""
    seen = []

    def watch(point, tensor):
        if point == (stack, 1, "weights"):
            seen.append(tensor[0, 1, -1].numpy().copy())
        return tensor

    stepper = model.backend.stepper([model.prompt_ids(text)])
    with torch.inference_mode(), nn.using_hooks(watch):
        stepper.start()
        for token in ids[:-1]:
            stepper.advance([0], [token])
    return seen[-1]


@pytest.mark.parametrize(
    ("family", "stack"),
    [(None, "cross"), (None, "decoder"), ("bart", "cross"), ("llama", "decoder")],
)
def test_a_node_shows_the_attention_of_its_own_hypothesis(server, tmp_path, family, stack):
    name, text = (tmp_path, "the cat sat") if family else ("zh-en", TEXT)
    if family:
        save(tmp_path, family)
    model = vt.load(name, device="cpu")
    steps = model.decode(text, max_new_tokens=6).tree.steps["beam"]
    for step, rank in [(1, 2), (4, 0), (4, 7)]:
        place = {"node": f"{step}.{rank}", "stack": stack, "layer": 1, "head": 1}
        matrix = Shown(server, model=name, text=text, max_new_tokens=6, **place).figures["node"]
        expected = weights_while_writing(model, text, steps[step - 1][rank].ids, stack)
        np.testing.assert_allclose(matrix.values[matrix.row], expected, atol=1e-4)


def test_a_removed_head_is_hatched_and_not_drawn_as_no_weight(server, translator, tmp_path):
    prune(translator, [("decoder", 1, 1)], tmp_path)
    shown = Shown(server, model=tmp_path, node="3.0", stack="decoder", layer=1, head=1)
    assert (shown.figures["node"].levels() == MASKED).all()


def test_continuing_from_a_pruned_node(server, translator):
    loser = translator.decode(TEXT, max_new_tokens=3).tree.steps["beam"][2][-1]
    assert loser.fate == "pruned"
    change = Shown(server, max_new_tokens=3, node="3.7").buttons["Continue from here"].change
    expected = translator.decode(TEXT, prefix=loser.ids, max_new_tokens=23)
    assert Shown(server, **change).texts("written") == [
        expected.greedy.text,
        expected.beams[0].text,
    ]
    assert len(expected.greedy.ids) > 3


def test_playing_goes_one_step_a_request_and_ends(server):
    address, steps = {"play": 1, "max_new_tokens": 3}, []
    while address["play"]:
        shown = Shown(server, **address)
        address |= shown.context.change
        steps.append((shown.figures["tree"].nodes[-1].column, bool(shown.of(Progress))))
    assert steps == [(1, True), (2, True), (3, False)]


def test_a_long_search_streams_stops_and_starts_again(server, monkeypatch):
    gate, reached, count, step = (
        threading.Event(),
        threading.Event(),
        itertools.count(1),
        DecodingLoop.step,
    )

    def held_at_the_third(loop):
        if next(count) == 3:
            reached.set()
            gate.wait(60)
        step(loop)

    monkeypatch.setattr(DecodingLoop, "step", held_at_the_third)
    for name, value in {"SEARCH_TIMEOUT": 0, "REPORT_EVERY": -1, "ABANDON_AFTER": 600}.items():
        monkeypatch.setattr(state, name, value)
    Shown(server)
    assert reached.wait(60)
    running = Shown(server)
    assert str(running.of(Progress)[0].label) == "Searching: step 2"
    assert running.figures["tree"].nodes[-1].column == 2

    Shown(server, "stop")
    gate.set()
    monkeypatch.setattr(state, "SEARCH_TIMEOUT", 60)
    stopped = Shown(server)
    assert "after 3 steps" in stopped.texts("verdict")[0] and not stopped.of(Progress)
    assert "node" in stopped.figures
    assert "not finished" not in Shown(server, "restart").texts("verdict")[0]


def test_an_encoder_only_model_offers_a_switch(server, tiny, tmp_path):
    tiny("classifier").checkpoint.save(tmp_path)
    shown = Shown(server, model=tmp_path, text="abc")
    assert "does not generate" in shown.texts("")[0]
    assert (
        shown.buttons["Switch to zh-en"].change.items() >= {"model": "zh-en", "text": None}.items()
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("beams", "11"),
        ("beams", "many"),
        ("length_penalty", "nan"),
        ("max_new_tokens", "9999"),
        ("top_p", "0"),
        ("seed", "9" * 5000),
        ("forced", "1.x"),
        ("forced", "999999"),
        ("prefix", "word " * 300),
        ("step", "0"),
        ("numbers", "roman"),
    ],
    ids=lambda value: value[:10],
)
def test_a_wrong_setting_is_named(server, name, value):
    reply = handle_request(server, PageRequest({"page": "decoding", name: value}), True)
    assert reply["wrong_field"] == name


@pytest.mark.parametrize(
    "parameters",
    [
        {"step": 999},
        {"step": 2, "node": "5.0"},
        {"node": "1.99"},
        {"node": "<b>"},
        {"stack": "encoder", "layer": 99},
        {"beams": 1, "max_new_tokens": 1, "seed": 1},
        {"forced": "3"},
        {"text": "😀 <b>$$</b>", "prefix": "😀", "reference": "猫"},
    ],
    ids=str,
)
def test_odd_addresses_still_show_a_search(server, parameters):
    assert Shown(server, **parameters).figures.keys() == {"tree", "node"}


def test_every_candidate_in_the_tree_has_its_arithmetic_in_the_table(server):
    asked = {"temperature": 5, "beams": 2, "max_new_tokens": 3}
    tree = Shown(server, **asked).figures["tree"]
    assert any(node.paths == [2] and node.status != "pruned" for node in tree.nodes)  # sampled only
    for node in tree.nodes[1:]:
        tables = Shown(server, node=node.key, **asked).of(Table)
        chosen = [
            row
            for table in tables
            for row in table.rows
            if getattr(row[0], "chips", None) and row[0].chips[-1].style == "chosen"
        ]
        assert chosen and all(node.tip.endswith(row[2]) for row in chosen)
        assert node.status != "finished" or any("÷" in str(row[3].text) for row in chosen)
