"""The Words tab, without a browser."""

import csv

import numpy as np
import pytest

import viz_transformer as vt
from tests.lessons.claims import Shown
from tests.models import tiny
from tests.ui.test_router import ask, errors, server, text_of  # noqa: F401
from viz_transformer.models import catalog
from viz_transformer.ui.components.blocks import Figure
from viz_transformer.ui.server import quotas
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState

TEXT = "我昨天在车站遇见了我的老师。"


def finished(server, is_owner=True, **address):  # noqa: F811
    address["page"] = "explain"
    while '"kind": "progress"' in text_of(reply := ask(server, "", is_owner, **address)):
        pass
    return reply


def figures(server, **address):  # noqa: F811
    return {each.name: each for each in Shown(server, {"page": "explain"} | address).all(Figure)}


@pytest.mark.parametrize("name", catalog.shipped_names())
def test_every_shipped_model_opens_on_scores_methods_and_curves(server, name):  # noqa: F811
    assert {"words", "methods", "faithfulness"} <= set(figures(server, model=name))


def test_the_pictures_hold_the_apis_numbers(server, translator):  # noqa: F811
    shown = figures(server, text=TEXT, method="occlusion", output="3")
    why = translator.attribute(TEXT, "occlusion", output=3, compare=True)
    np.testing.assert_allclose(shown["words"].picture.values[0], why.scores[3], atol=1e-4)
    np.testing.assert_allclose(shown["matrix"].picture.values, why.scores, atol=1e-4)
    curves = [curve.y for curve in shown["faithfulness"].picture.curves]
    np.testing.assert_allclose(curves, list(why.comparison.curves.values()), atol=1e-4)


def test_a_click_removes_the_whole_word_and_runs_again(server, translator):  # noqa: F811
    address = {"text": TEXT}
    for position in (2, 3):  # 天 of 昨天, and then 站 of 车站
        address |= figures(server, **address)["words"].choices[position]
    expected = translator.attribute("我在遇见了我的老师。")
    picture = figures(server, **address)["words"].picture
    assert list(picture.tokens.labels) == expected.inputs
    np.testing.assert_allclose(picture.values[0], expected.scores[0], atol=1e-4)


def test_a_mask_and_the_last_word_cannot_be_removed(server, tmp_path):  # noqa: F811
    tiny.save(tmp_path, "bert", "MaskedLM")
    choices = figures(server, model=str(tmp_path), text="the [MASK]")["words"].choices
    assert [bool(choice) for choice in choices] == [False, True, False, False]
    assert not any(figures(server, model="intent-zh", text="灯")["words"].choices)


@pytest.mark.parametrize(
    "wrong", [{"method": "shap"}, {"answer": "<b>"}, {"against": "alarm_set"}, {"without": "99"}]
)
def test_a_wrong_value_names_its_field(server, wrong):  # noqa: F811
    reply = finished(server, model="intent-zh", text="明天早上七点叫醒我", **wrong)
    assert errors(reply) and reply["wrong_field"] in wrong


def test_a_visitor_is_refused_too_much_work(monkeypatch):
    monkeypatch.setattr(quotas, "ATTRIBUTION_OPERATIONS", 1)
    public = ServerState(Access(True))
    assert errors(finished(public, False, model="intent-zh"))
    assert not errors(finished(public, True, model="intent-zh", method="occlusion"))


def test_a_link_saves_its_figures(tmp_path):
    link = "?page=explain&model=intent-zh&text=明天早上七点叫醒我"
    for name in ("words", "methods", "faithfulness"):
        assert vt.save_view(link, name, tmp_path / f"{name}.svg").stat().st_size


def test_the_csv_has_a_row_for_each_score(translator, tmp_path):
    why = translator.attribute("我喜欢猫。")
    with why.save(tmp_path / "why.csv").open(encoding="utf-8-sig", newline="") as file:
        scores = [float(row["score"]) for row in csv.DictReader(file)]
    np.testing.assert_allclose(scores, why.scores.ravel(), rtol=1e-4)


@pytest.mark.slow
def test_the_lion_is_found_by_its_face(server, hub_model):  # noqa: F811
    hub_model(name := "google/vit-base-patch16-224")
    scores = figures(server, model=name)["words"].picture.values
    rows, columns = np.unravel_index(scores.argsort(None)[-5:], scores.shape)
    assert set(rows) <= set(range(2, 8)) and set(columns) <= set(range(4, 9))
