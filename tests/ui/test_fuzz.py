"""Seeded tours of the pages that show a model: with odd addresses, and by their own controls."""

import random

import pytest

from tests.models import tiny
from viz_transformer.errors import InputError
from viz_transformer.ui import parameters
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import (
    Button,
    Chips,
    Choice,
    Figure,
    Paragraph,
    Slider,
    TextField,
    Toggle,
    iter_blocks,
)
from viz_transformer.ui.context import PageRequest, RequestContext
from viz_transformer.ui.pages.steps import STEP_VIEWS
from viz_transformer.ui.router import handle_request, render_page
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState
from viz_transformer.views.export.serialization import JsonSerializer
from viz_transformer.views.specs.base import Axis

PAGES = parameters.PAGES[:5]
SHIPPED = ("zh-en", "intent-zh", "ner-zh", "shakespeare")
HUB = {
    "bert": ("bert", None),
    "answers": ("distilbert", "QuestionAnswering"),
    "tags": ("roberta", "TokenClassification"),
    "gpt2": ("gpt2", None),
    "llama": ("llama", None),
    "t5": ("t5", None),
    "bart": ("bart", None),
    "bloom": ("bloom", None),
    "score": ("bert", "SequenceClassification"),
}
TEXTS = (
    "a",
    "。",
    "我",
    "我喜欢猫。 I like cats",
    "the [MASK] sat",
    "שלום עולם abc",
    "مرحبا بالعالم",
    "👨‍👩‍👧 🙂🙂",
    "e\u0301 नमस्ते ไทย",
    "a\n\tb  c\r\n",
    "<script>$$ {{x}} </b>",
    "</s><s>[SEP]",
    "龘𠀀",
)
ODD = (
    "",
    " ",
    "\u200b",
    "\0",
    "-1",
    "0",
    "1",
    "2",
    "99",
    "1e9",
    "nan",
    "1.5",
    "mean",
    "²",
    "9" * 30,
)
VALUES = {
    "stack": ("encoder", "decoder", "cross"),
    "hide": ("special", "first"),
    "sort": ("previous", "induction", "entropy", "effect", "distance"),
    "off": ("encoder.0.0", "decoder.1.1,cross.0.0", "cross.9.9"),
    "strokes": ("0.0-0.99", "0.0-99.99", "1.1", "3.3-0.0"),
    "node": ("1.0", "2.1", "99.0", "0.0"),
    "forced": ("2", "5.6.7", "2.2"),
    "chosen": ("0,1", "0, 999", "3-1"),
    "mask": ("padding", "look_ahead", "combined", "cross"),
    "start": ("open", "prefix", "window", "global", "block"),
    "scheme": ("learned", "rotary", "alibi"),
    "example": ("blackboard",),
    **dict.fromkeys(["text", "pair", "target", "text_b", "others", "word"], TEXTS),
    **dict.fromkeys(["prefix", "reference"], TEXTS),
}
VIEWS = {
    "attention": ("heatmap", "lines", "text"),
    "positions": ("encoding", "similarity", "compare", "model", "shuffle"),
    "masks": ("batch", "patterns", "paint", "padding", "future"),
}
# A click can lead here, since the text may not suit the model or the page. Never elsewhere.
FAIR_MISTAKES = ("text", "pair", "target", "prefix", "width", "hide")
NAMES = {
    "attention": "stack query key words hide renormalise rollout sort off text_b",
    "steps": "query key column unscaled by_d_model smoothing label example seed",
    "positions": "scheme length width base heads bias_head chosen seed",
    "masks": "mask others sentence edit word pads stack start strokes length causal",
    "decoding": "beams length_penalty no_repeat_ngram prefix forced reference step node seed "
    "temperature top_k top_p sample",
}
EFFICIENCY = {
    "lengths": "longest span n keys leaders by_bucket method",
    "cache": "tokens",
    "prune": "remove point data run name",
    "quantise": "activations matrix data name",
    "distil": "layers width labelled weight temperature steps data",
}


@pytest.fixture(scope="module")
def server():
    return ServerState(Access(public=False))


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, (family, head) in HUB.items():
        changes = {"num_labels": 1, "problem_type": "regression"} if name == "score" else {}
        tiny.save(folder / name, family, head, **changes)
    return {name: name for name in SHIPPED} | {name: str(folder / name) for name in HUB}


def show(server, address):
    """The blocks of a page, and the mistake that cut it short. Any other exception is a fault."""
    short = {"max_new_tokens": "4"} if address.get("page") == "decoding" else {}
    context = RequestContext(server, PageRequest(address | short, visitor="tester"), is_owner=True)
    blocks, mistake = [], None
    try:
        blocks.extend(render_page(context))
    except InputError as error:
        mistake = error
        assert error.message.render("zh") != error.message.render("en")
    blocks.append(bar.masthead(context, None))
    JsonSerializer(context.language, server.blobs.put).encode(blocks)
    return blocks, mistake


def clicks(blocks, chance):
    """The changes that the pointer can make, in one list for each control."""
    for block in iter_blocks(blocks):
        if isinstance(block, Button) and not block.disabled and not block.action:
            if not block.change.keys() & {"model", "model_b", "present"}:
                yield [block.change]
        elif isinstance(block, Choice) and block.name not in ("theme", "lang"):
            values = PAGES * 3 if block.name == "page" else block.options
            yield [{**block.also, block.name: value} for value in values]
        elif isinstance(block, Toggle):
            yield [{**block.also, block.name: not block.value}]
        elif isinstance(block, Slider):
            yield [
                {**block.also, block.name: value}
                for value in (block.low, block.value, min(block.high, block.low + 7))
            ]
        elif isinstance(block, Chips):
            yield [chip.change for chip in block.chips if chip.change]
        elif isinstance(block, Figure):
            yield list(filter(None, block.clicks or block.choices))
            if block.picks and hasattr(block.picture, "values"):
                cell = map(chance.randrange, block.picture.values.shape)
                axes = block.picture.rows, block.picture.columns
                positions = map(Axis.position, axes, cell)
                yield [dict(zip(block.picks, positions, strict=True))]
        elif isinstance(block, TextField) and block.name in VALUES:
            yield [{**block.also, block.name: value} for value in VALUES[block.name]]


def changed(address, change):
    if "page" in change:  # as ui/static/session.js opens a page for the first time
        address = {name: value for name, value in address.items() if name in parameters.INPUT}
    merged = address | dict(change)
    return {
        n: str(int(v) if isinstance(v, bool) else v) for n, v in merged.items() if v is not None
    }


@pytest.mark.parametrize("model", [*SHIPPED, *HUB])
def test_an_odd_address_gives_a_page_or_a_message(server, names, model):
    chance = random.Random(model)
    for page in PAGES * 8:
        address = {"model": names[model], "page": page, "text": chance.choice(TEXTS)}
        if page in VIEWS:
            address["view"] = chance.choice(VIEWS[page])
        elif page == "steps":
            address["step"] = chance.choice(list(STEP_VIEWS))
        for name in chance.sample([*NAMES[page].split(), "layer", "head", "pair", "target"], 2):
            usual = VALUES.get(name, ("0", "1", "2"))
            address[name] = chance.choice(usual if chance.random() < 0.7 else ODD)
        blocks, mistake = show(server, address)
        assert mistake or len(blocks) > 2, address


@pytest.mark.parametrize("model", [*SHIPPED, *HUB])
def test_no_click_leads_to_a_place_that_does_not_exist(server, names, model):
    chance = random.Random(model)
    address = start = {"model": names[model]}
    for _ in range(60):
        blocks, mistake = show(server, address)
        assert not mistake or mistake.field in FAIR_MISTAKES, (address, str(mistake))
        *controls, tabs = filter(None, clicks(blocks, chance))
        control = tabs if not controls or chance.random() < 0.25 else chance.choice(controls)
        address = start if mistake else changed(address, chance.choice(control))


@pytest.mark.parametrize("model", ["intent-zh", "shakespeare", *HUB])
def test_an_odd_address_of_the_efficiency_page_gives_a_page_or_a_message(server, names, model):
    chance = random.Random(model)
    for view, options in list(EFFICIENCY.items()) * 4:
        address = {"model": names[model], "page": "efficiency", "view": view}
        for name in chance.sample([*options.split(), "text"], 2):
            usual = VALUES.get(name, ("1", "2", "8"))
            address[name] = chance.choice(usual if chance.random() < 0.7 else ODD)
        blocks, mistake = show(server, address)
        assert mistake or len(blocks) > 2, address


@pytest.mark.parametrize("page", ["attention", "steps", "masks", "decoding"])
def test_a_place_in_the_larger_stack_is_carried_to_the_smaller(server, names, page):
    address = {"model": names["bart"], "page": page, "text": "the cat"}
    for stack in ("encoder", "cross"):  # 2 layers of 4 heads, and 3 layers of 2
        assert not show(server, address | {"stack": stack, "layer": "2", "head": "3"})[1]


def test_a_step_of_the_blackboard_that_the_model_lacks_gives_way(server, names):
    assert not show(server, {"model": names["bert"], "page": "steps", "step": "decoder.add"})[1]


def test_a_regression_shows_its_number_also_while_heads_are_switched(server, names):
    score = server.models.get(names["score"]).trace("the cat").answer.text
    address = {"model": names["score"], "text": "the cat", "click": "switch"}
    blocks, mistake = show(server, address)
    assert not mistake and Paragraph(score, "large") in list(iter_blocks(blocks))


def test_a_comparison_with_a_missing_model_can_be_left(server, monkeypatch):
    monkeypatch.setattr("viz_transformer.ui.context.needs_download", lambda name: "/" in name)
    reply = handle_request(server, PageRequest({"model_b": "not/here"}), is_owner=True)
    assert "'model_b': None" in str(reply["blocks"][-2]) and "download" in str(reply["blocks"][-1])


def test_a_question_without_its_passage_offers_an_example(server, names):
    reply = handle_request(
        server, PageRequest({"model": names["answers"], "text": "Who?"}), is_owner=True
    )
    assert reply["blocks"][-1]["children"][-1]["change"] == dict.fromkeys(
        ["text", *parameters.HEAD]
    )
