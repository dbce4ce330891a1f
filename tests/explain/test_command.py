"""`viz-transformer explain`"""

import csv
import shlex

import numpy as np
import pytest

from tests.models import tiny, tiny_media
from viz_transformer.cli import main

CLEAN, CORRUPT = "我喜欢猫。", "我喜欢狗。"


def explain(line, *more):
    return main(["explain", *shlex.split(line), *map(str, more)])


@pytest.mark.parametrize(
    ("options", "call"),
    [
        ("", lambda model: model.attribute(CLEAN).scores),
        (
            "--method occlusion --decision 2 --against dogs",
            lambda model: model.attribute(CLEAN, "occlusion", output=2, against="dogs").scores,
        ),
        (f"--corrupt {CORRUPT}", lambda model: model.patch(CLEAN, CORRUPT).scores),
        (
            f"--corrupt {CORRUPT} --over mlp --stack encoder",
            lambda model: model.patch(CLEAN, CORRUPT, over="mlp", stack="encoder").scores,
        ),
        (
            "--kind ablation --replacement zero --answer cats",
            lambda model: model.ablate_heads(CLEAN, replacement="zero", answer="cats").scores,
        ),
    ],
)
def test_it_saves_the_apis_numbers(options, call, translator, tmp_path):
    path = tmp_path / "scores.csv"
    assert explain(f"{CLEAN} {options} -o", path) == 0
    with path.open(encoding="utf-8-sig", newline="") as file:
        saved = [float(row[-1]) for row in list(csv.reader(file))[1:]]
    np.testing.assert_allclose(saved, call(translator).ravel(), atol=1e-3)


def test_it_prints_the_largest_terms_first(translator, capsys):
    assert explain(f"{CLEAN} --kind contributions --answer cats --against dogs") == 0
    printed = capsys.readouterr().out
    values = [float(line.split()[-1]) for line in printed.splitlines()[-10:]]
    terms = translator.contributions(CLEAN, answer="cats", against="dogs")
    assert values == sorted(values, key=abs, reverse=True)
    assert round(float(terms.cross_heads.max()), 3) in values
    assert "logit of “cats” − logit of “dogs”" in printed


def test_the_lens_follows_the_answer(translator, capsys):
    assert explain(f"{CLEAN} --kind lens --position 2 --answer dogs") == 0
    _, best, _, rank, _ = capsys.readouterr().out.splitlines()[-1].split()
    expected = translator.lens(CLEAN, position=2, token="dogs").chosen.ranks[-1]
    assert (best, int(rank)) == ("cats", expected)


def test_a_pair_and_an_image(tmp_path, capsys):
    tiny.save(bert := tmp_path / "bert", "bert", "SequenceClassification")
    assert explain("'the cat' --pair 'a dog' --kind contributions --model", bert) == 0
    assert "the cat a dog" in capsys.readouterr().out
    tiny_media.saved("vit", vit := tmp_path / "vit")
    tiny_media.photo().save(photo := tmp_path / "cat.jpg")
    assert explain("--image", photo, "--model", vit, "-o", tmp_path / "why.png") == 0
    assert (tmp_path / "why.png").stat().st_size


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Give a text"),
        ("hi --kind patching", "needs --corrupt"),
        ("hi --kind lens --against x", "--against does not apply to lens"),
        ("hi --corrupt ho --method occlusion", "--method does not apply to patching"),
        ("hi --method shap", "shap"),
        ("hi -o why.gif", "gif"),
    ],
)
def test_a_mistake_is_named_before_the_model_is_looked_for(line, cause, capsys):
    assert explain(f"{line} --model ./nowhere") == 2
    assert cause in capsys.readouterr().err
