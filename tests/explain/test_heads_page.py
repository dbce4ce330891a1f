"""The Heads tab's replies, without a browser."""

import numpy as np
import pytest

from tests.lessons.claims import Shown
from tests.models import tiny
from tests.ui.test_router import ask, errors, everything, server  # noqa: F401
from viz_transformer.models import catalog
from viz_transformer.ui.components.blocks import Figure, Paragraph
from viz_transformer.ui.server import quotas

TAB = {"page": "explain", "view": "heads"}


def figures(server, **address):  # noqa: F811
    return {figure.name: figure for figure in Shown(server, TAB | address).all(Figure)}


def texts(reply):
    return " ".join(str(block.get("text", "")) for block in everything(reply["blocks"]))


@pytest.mark.parametrize("name", catalog.shipped_names())
def test_every_shipped_model_opens_on_both_pictures(server, name):  # noqa: F811
    assert list(figures(server, model=name)) == ["contributions", "patching"]


def test_the_pictures_hold_the_apis_numbers(server, translator):  # noqa: F811
    clean, corrupt = "她把她的书给了我。", "他把她的书给了我。"
    shown = figures(server, text=clean, ablation="zero", over="mlp", stack="encoder")
    options = {"answer": "She", "against": "He", "stack": "encoder"}
    expected = {
        "ablation": translator.ablate_heads(clean, replacement="zero", **options),
        "patching": translator.patch(clean, corrupt, over="mlp", **options),
    }
    for name, result in expected.items():
        np.testing.assert_allclose(shown[name].picture.values, result.scores, atol=1e-5)


def test_a_cell_opens_attention_on_the_same_tokens(server, tmp_path):  # noqa: F811
    tiny.save(tmp_path, "gpt2")
    address = {"model": str(tmp_path), "text": "the cat sat", "start_token": "1", "over": "mlp"}
    for figure in figures(server, **address).values():
        change = {**figure.clicks[0], **dict(zip(figure.picks, (1, 2), strict=True))}
        opened = {name: str(v) for name, v in (TAB | address | change).items() if v is not None}
        pictures = {each.name: each.picture for each in Shown(server, opened).all(Figure)}
        assert pictures["attention"].columns.labels == ["</s>", "the", "cat", "sat"]
        assert pictures["attention"].source.layer == 1


def test_a_corrupt_text_of_another_length_costs_only_its_own_picture(server):  # noqa: F811
    address = {"model": "shakespeare", "text": "my lord", "corrupt": "my good lord"}
    page = Shown(server, TAB | address)
    assert [figure.name for figure in page.all(Figure)] == ["contributions"]
    assert "position 3" in "".join(str(paragraph.text) for paragraph in page.all(Paragraph))
    assert "".join(chip.text for chip in page.chips if chip.style == "marked") == "good␣"


def test_a_wrong_answer_stays_in_its_field(server):  # noqa: F811
    reply = ask(server, **TAB, model="intent-zh", against="<b>rain")
    assert reply["wrong_field"] == "against" and "<b>rain" in errors(reply)[0]


def test_where_it_does_not_apply_it_says_so(server, tmp_path):  # noqa: F811
    tiny.save(tmp_path, "bloom")
    assert "only its attention weights" in texts(ask(server, **TAB, model=str(tmp_path)))
    assert "to texts" in texts(ask(server, **TAB, model="google/vit-base-patch16-224"))


def test_a_visitors_sweep_is_capped(server):  # noqa: F811
    text = "my lord " * quotas.SWEEP_TOKENS
    address = {"model": "shakespeare", "text": text[:80], "corrupt": f"My{text[2:80]}"}
    reply = ask(server, is_owner=False, **TAB, **address, ablation="mean")
    assert texts(reply).count(f"allows it {quotas.SWEEP_TOKENS} tokens") == 2


def test_the_shared_python_runs_and_the_numbers_download(server, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    figures(server, stack="decoder")  # so that the work is done
    reply = ask(server, "download patching", **TAB, stack="decoder")
    assert reply["download"]["name"] == "patching.csv"
    _, program = (b["text"] for b in everything(reply) if b.get("kind") == "copyable")
    exec(program, {})
    assert {path.name for path in tmp_path.iterdir()} == {"contributions.svg", "patching.svg"}
